//! A column of numbers as one Parquet column chunk.
//!
//! Features are nearly all that a cache holds, and the library's general encoder would cost a good
//! share of the time that describing a molecule takes. This one writes a single uncompressed page:
//! indices into a dictionary where values repeat, and plain doubles where they do not.

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::ParquetError;
use crate::table::numbers::has_nan;

/// The most entries in a dictionary.
const MAX_ENTRIES: usize = 1 << 15;
/// If three quarters of this many first values are distinct, no dictionary is tried on the rest.
const TRIAL: usize = 512;
/// Small numbers are written in pieces of this many, each either part of a run or packed.
const PIECE: usize = 64;

/// NaN becomes null, so the column must be optional.
pub fn encode(
    values: &[f64],
    column: ColumnDescPtr,
) -> Result<(Bytes, ColumnCloseResult), ParquetError> {
    let (mut body, present) = presence(values);
    let present = present.as_deref().unwrap_or(values);
    let mut encodings = vec![Encoding::PLAIN, Encoding::RLE];
    let mut pages = Vec::new();
    let encoding = if let Some((entries, indices)) = dictionary(present) {
        let width = (entries.len() - 1).max(1).ilog2() as usize + 1;
        body.push(width as u8);
        put_hybrid(&indices, width, &mut body);
        let mut plain = Vec::new();
        put_plain(&entries, &mut plain);
        pages.push(Page::DictionaryPage {
            buf: plain.into(),
            num_values: entries.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        });
        encodings.push(Encoding::RLE_DICTIONARY);
        Encoding::RLE_DICTIONARY
    } else {
        put_plain(present, &mut body);
        Encoding::PLAIN
    };
    pages.push(Page::DataPage {
        buf: body.into(),
        num_values: values.len() as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    });

    let dictionary_offset = (pages.len() > 1).then_some(0);
    let room = pages.iter().map(|page| page.buffer().len() + 32).sum();
    let (mut sink, mut data_offset) = (TrackedWrite::new(Vec::with_capacity(room)), 0);
    for page in pages {
        let size = page.buffer().len();
        let mut writer = SerializedPageWriter::new(&mut sink);
        data_offset = writer.write_page(CompressedPage::new(page, size))?.offset;
    }
    let bytes = sink.into_inner()?;
    let metadata = ColumnChunkMetaData::builder(column)
        .set_encodings(encodings)
        .set_num_values(values.len() as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(bytes.len() as i64)
        .set_dictionary_page_offset(dictionary_offset)
        .set_data_page_offset(data_offset as i64)
        .build()?;
    let summary = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: values.len() as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((bytes.into(), summary))
}

/// The definition levels that start a page, and the values less the missing ones if there are any.
fn presence(values: &[f64]) -> (Vec<u8>, Option<Vec<f64>>) {
    let mut levels = vec![0; 4];
    let present = if has_nan(values) {
        let flags: Vec<u16> = values.iter().map(|value| u16::from(!value.is_nan())).collect();
        put_hybrid(&flags, 1, &mut levels);
        let mut present = Vec::with_capacity(values.len());
        for (piece, flags) in values.chunks(PIECE).zip(flags.chunks(PIECE)) {
            match repeated(flags) {
                Some(0) => {}
                Some(_) => present.extend_from_slice(piece),
                None => present.extend(piece.iter().filter(|value| !value.is_nan())),
            }
        }
        Some(present)
    } else {
        put_run(1, values.len(), 1, &mut levels);
        None
    };
    let length = (levels.len() - 4) as u32;
    levels[..4].copy_from_slice(&length.to_le_bytes());
    (levels, present)
}

/// The distinct values and each value's place among them, unless over half are distinct.
fn dictionary(values: &[f64]) -> Option<(Vec<f64>, Vec<u16>)> {
    let limit = (values.len() / 2).min(MAX_ENTRIES);
    if limit == 0 {
        return None;
    }
    // Open addressing; a slot holds an entry's place plus one.
    let mut slots = vec![0u16; (4 * limit).next_power_of_two()];
    let (shift, mask) = (64 - slots.len().ilog2(), slots.len() - 1);
    let mut entries: Vec<f64> = Vec::with_capacity(limit + PIECE);
    let mut place = |bits: u64, entries: &mut Vec<f64>| {
        let mut slot =
            ((bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift) as usize;
        loop {
            match slots[slot] {
                0 => {
                    entries.push(f64::from_bits(bits));
                    slots[slot] = entries.len() as u16;
                    return slots[slot] - 1;
                }
                held if entries[usize::from(held - 1)].to_bits() == bits => return held - 1,
                _ => slot = (slot + 1) & mask,
            }
        }
    };
    let mut indices = vec![0; values.len()];
    let pieces = bytemuck::cast_slice::<f64, u64>(values).chunks(PIECE);
    for (done, (piece, indices)) in (1..).zip(pieces.zip(indices.chunks_mut(PIECE))) {
        match repeated(piece) {
            Some(bits) => indices.fill(place(bits, &mut entries)),
            None => {
                for (index, &bits) in indices.iter_mut().zip(piece) {
                    *index = place(bits, &mut entries);
                }
            }
        }
        if entries.len() > limit || (done * PIECE == TRIAL && 4 * entries.len() > 3 * TRIAL) {
            return None;
        }
    }
    Some((entries, indices))
}

/// The value that fills a piece, if one does. No early exit, so that the loop is vectorised.
fn repeated<T: Copy + PartialEq>(piece: &[T]) -> Option<T> {
    let first = piece[0];
    (first == piece[piece.len() - 1]
        && piece.iter().fold(true, |all, &value| all & (value == first)))
    .then_some(first)
}

fn put_plain(values: &[f64], out: &mut Vec<u8>) {
    out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
}

/// Parquet's hybrid of runs and bit-packing, for numbers of `width` bits.
fn put_hybrid(numbers: &[u16], width: usize, out: &mut Vec<u8>) {
    let mut pieces = numbers.chunks(PIECE).map(|piece| (piece, repeated(piece))).peekable();
    while let Some((piece, value)) = pieces.next() {
        let Some(value) = value else {
            put_packed(piece, width, out);
            continue;
        };
        let mut length = piece.len();
        while let Some((more, _)) = pieces.next_if(|next| next.1 == Some(value)) {
            length += more.len();
        }
        put_run(value, length, width, out);
    }
}

fn put_run(value: u16, length: usize, width: usize, out: &mut Vec<u8>) {
    let mut header = length << 1;
    while header >= 0x80 {
        out.push(header as u8 | 0x80);
        header >>= 7;
    }
    out.push(header as u8);
    out.extend(&value.to_le_bytes()[..width.div_ceil(8)]);
}

/// Eight numbers fill `width` bytes. Only the last piece can be short, and it is padded with zeros.
fn put_packed(piece: &[u16], width: usize, out: &mut Vec<u8>) {
    let mut padded = [0; PIECE];
    padded[..piece.len()].copy_from_slice(piece);
    let mut bytes = [0; 2 * PIECE];
    for (index, eight) in padded.as_chunks::<8>().0.iter().enumerate() {
        let pack = |four: &[u16]| {
            u128::from(four.iter().rfold(0, |word, &number| (word << width) | u64::from(number)))
        };
        let word = pack(&eight[..4]) | (pack(&eight[4..]) << (4 * width));
        bytes[index * width..][..16].copy_from_slice(&word.to_le_bytes());
    }
    let eights = piece.len().div_ceil(8);
    out.push(((eights << 1) | 1) as u8);
    out.extend_from_slice(&bytes[..eights * width]);
}
