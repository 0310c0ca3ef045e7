//! Bytes to text.

use std::io::Read;

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::FormatError;

/// The most that one file may unpack to.
pub const MAX_BYTES: u64 = 1 << 30;

pub(super) fn decompress(bytes: Bytes) -> Result<Bytes, FormatError> {
    let packed = &bytes[..];
    let reader: Box<dyn Read> = match packed {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
            Box::new(bzip2::bufread::MultiBzDecoder::new(packed))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Box::new(zstd::Decoder::with_buffer(packed).map_err(FormatError::Compression)?)
        }
        _ => return within_limit(bytes),
    };
    let mut unpacked = Vec::new();
    reader.take(MAX_BYTES + 1).read_to_end(&mut unpacked).map_err(FormatError::Compression)?;
    within_limit(unpacked.into())
}

fn within_limit(bytes: Bytes) -> Result<Bytes, FormatError> {
    if bytes.len() as u64 > MAX_BYTES { Err(FormatError::TooLarge) } else { Ok(bytes) }
}

/// UTF-8, or what a byte-order mark states.
pub fn decode(bytes: &[u8]) -> Result<String, FormatError> {
    let mut decoded = Vec::with_capacity(bytes.len());
    let mut reader =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    reader.read_to_end(&mut decoded).map_err(|_| FormatError::Encoding { line: 1 })?;
    String::from_utf8(decoded).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        FormatError::Encoding { line: 1 + valid.iter().filter(|&&byte| byte == b'\n').count() }
    })
}
