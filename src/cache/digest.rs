//! The digest of a file's bytes, taken as it is written and, on all threads, before it is read.

use std::io::{self, Read, Write};
use std::ops::Range;

use blake3::hazmat::{
    ChainingValue, HasherExt, Mode, left_subtree_len, merge_subtrees_non_root, merge_subtrees_root,
};
use blake3::{Hash, Hasher};

use crate::file_reader::FileReader;

/// Fewer bytes are not worth another thread.
pub const PIECE: usize = 1 << 19;

/// Hashes what passes through it.
pub struct Digesting<W> {
    pub sink: W,
    pub hasher: Hasher,
}

impl<W: Write + Send> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Self { sink, hasher } = self;
        if bytes.len() < PIECE / 2 {
            sink.write_all(bytes)?;
            hasher.update(bytes);
        } else {
            rayon::join(|| sink.write_all(bytes), || hasher.update(bytes)).0?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// The same as `blake3::hash` of the whole file. The hash is a tree, so its branches need not wait.
pub fn of_file(file: &FileReader) -> io::Result<Hash> {
    if file.length() <= PIECE as u64 {
        return Ok(Hasher::new().update_reader(file.at(0))?.finalize());
    }
    let (left, right) = branches(file, 0..file.length())?;
    Ok(merge_subtrees_root(&left, &right, Mode::Hash))
}

fn branches(file: &FileReader, bytes: Range<u64>) -> io::Result<(ChainingValue, ChainingValue)> {
    let middle = bytes.start + left_subtree_len(bytes.end - bytes.start);
    let (left, right) =
        rayon::join(|| branch(file, bytes.start..middle), || branch(file, middle..bytes.end));
    Ok((left?, right?))
}

fn branch(file: &FileReader, bytes: Range<u64>) -> io::Result<ChainingValue> {
    let length = bytes.end - bytes.start;
    if length > PIECE as u64 {
        let (left, right) = branches(file, bytes)?;
        return Ok(merge_subtrees_non_root(&left, &right, Mode::Hash));
    }
    let mut hasher = Hasher::new();
    hasher.set_input_offset(bytes.start).update_reader(file.at(bytes.start).take(length))?;
    if hasher.count() < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(hasher.finalize_non_root())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ways_give_the_plain_hash() {
        for length in [0, 1, PIECE, PIECE + 1, 2 * PIECE, 5 * PIECE + 1025] {
            let bytes: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
            let mut written =
                Digesting { sink: tempfile::tempfile().unwrap(), hasher: Hasher::new() };
            written.write_all(&bytes).unwrap();
            assert_eq!(written.hasher.finalize(), blake3::hash(&bytes));
            let file = FileReader::new(written.sink).unwrap();
            assert_eq!(of_file(&file).unwrap(), blake3::hash(&bytes));
        }
    }
}
