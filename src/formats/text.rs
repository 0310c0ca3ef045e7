//! Bytes to text.

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::Read;

use super::FormatError;

/// The most bytes in a line.
pub const MAX_LINE: usize = 16 << 20;

/// A text that is read line by line.
pub fn lines(bytes: &Bytes) -> Result<String, FormatError> {
    // A line that is too long fills one of these blocks, and most are passed after a few bytes.
    let is_break = |byte: &u8| b"\r\n".contains(byte);
    let is_unbroken = |block: &[u8]| !block.iter().any(is_break);
    for (start, _) in (0..)
        .step_by(MAX_LINE / 2)
        .zip(bytes.chunks_exact(MAX_LINE / 2))
        .filter(|(_, block)| is_unbroken(block))
    {
        let first = bytes[..start].iter().rposition(is_break).map_or(0, |end| end + 1);
        if bytes.get(first..=first + MAX_LINE).is_some_and(is_unbroken) {
            return Err(FormatError::LongLine { line: line_after(&bytes[..first]) });
        }
    }
    // Excel on a Mac ends lines with a carriage return alone.
    decode(bytes).map(|text| if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

fn line_after(bytes: &[u8]) -> usize {
    1 + bytes.iter().filter(|&&byte| byte == b'\n').count()
}

/// UTF-8, or what a byte-order mark states.
pub fn decode(bytes: &[u8]) -> Result<String, FormatError> {
    let mut decoded = Vec::with_capacity(bytes.len());
    let mut reader =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    reader.read_to_end(&mut decoded).map_err(|_| FormatError::Encoding { line: 1 })?;
    String::from_utf8(decoded).map_err(|error| FormatError::Encoding {
        line: line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]),
    })
}
