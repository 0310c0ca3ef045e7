//! Compressed files and archives, read in memory and within a limit. Nothing is unpacked onto disk.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;

use super::FormatError;
use crate::listing::{MAX_BYTES, MAX_MEMBERS, is_hidden};
use crate::system::check_memory;

/// What unpacks to more than this is measured before it is kept, so a bomb never fills the memory.
const KEPT_UNMEASURED: u64 = 480 << 20;

/// Counts what one input has unpacked to, in all its members.
#[derive(Default)]
pub struct Unpacker(AtomicU64);

impl Unpacker {
    /// The bytes as they are, or without their gzip, bzip2 or zstd.
    pub fn decompress(&self, bytes: Bytes) -> Result<Bytes, FormatError> {
        let packed = &bytes[..];
        match packed {
            [0x1f, 0x8b, ..] => self.read(|| Ok(flate2::bufread::MultiGzDecoder::new(packed))),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                self.read(|| Ok(bzip2::bufread::MultiBzDecoder::new(packed)))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] => self.read(|| zstd::Decoder::with_buffer(packed)),
            _ => Ok(bytes),
        }
    }

    pub(super) fn read<R: Read>(
        &self,
        open: impl Fn() -> io::Result<R>,
    ) -> Result<Bytes, FormatError> {
        let (mut reader, mut unpacked) = (open().map_err(FormatError::Compression)?, Vec::new());
        let room = KEPT_UNMEASURED.saturating_sub(self.0.load(Ordering::Relaxed));
        // Whatever stops this read, the memory or a fault in the data, the measuring tells which.
        let is_whole = reader
            .by_ref()
            .take(room)
            .read_to_end(&mut unpacked)
            .is_ok_and(|length| (length as u64) < room);
        if is_whole {
            self.count(unpacked.len() as u64)?;
            return Ok(unpacked.into());
        }
        drop(unpacked);
        let length = self.measure(open().map_err(FormatError::Compression)?)?;
        check_memory(|| "the unpacked file".into(), 3.0 * length as f64)?;
        let mut unpacked = Vec::with_capacity(length as usize);
        open()
            .and_then(|mut reader| reader.read_to_end(&mut unpacked))
            .map_err(FormatError::Compression)?;
        Ok(unpacked.into())
    }

    pub(super) fn measure(&self, reader: impl Read) -> Result<u64, FormatError> {
        let length = io::copy(&mut reader.take(MAX_BYTES + 1), &mut io::sink())
            .map_err(FormatError::Compression)?;
        self.count(length).map(|()| length)
    }

    fn count(&self, bytes: u64) -> Result<(), FormatError> {
        if self.0.fetch_add(bytes, Ordering::Relaxed) + bytes > MAX_BYTES {
            Err(FormatError::TooLarge)
        } else {
            Ok(())
        }
    }

    /// The `wanted` files of a tar or zip archive, or `None` if it is neither. A workbook is no archive.
    pub fn members(
        &self,
        bytes: &Bytes,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Vec<(String, Bytes)>>, FormatError> {
        let wanted = |name: &str| !is_hidden(name) && wanted(name);
        if bytes.get(257..262) == Some(b"ustar") {
            return self.tar_members(bytes, wanted).map(Some);
        }
        if !bytes.starts_with(b"PK\x03\x04") {
            return Ok(None);
        }
        let mut archive = open_zip(bytes)?;
        if archive.index_for_name("xl/workbook.xml").is_some() {
            return Ok(None);
        }
        let mut chosen = Vec::new();
        for index in 0..archive.len() {
            let file = archive.by_index_raw(index).map_err(unreadable)?;
            let name = String::from_utf8_lossy(file.name_raw()).replace('\\', "/");
            if file.is_file() && wanted(&name) {
                self.count(file.size())?;
                chosen.push((index, name, file.size()));
            }
        }
        check_memory(|| "the unpacked files".into(), 3.0 * self.0.load(Ordering::Relaxed) as f64)?;
        let member = |(index, name, size): (usize, String, u64)| {
            let mut unpacked = Vec::new();
            let file = archive.by_index(index).map_err(unreadable)?;
            file.take(size + 1).read_to_end(&mut unpacked).map_err(FormatError::Compression)?;
            if unpacked.len() as u64 != size {
                return Err(unreadable(format!("{name} does not have its stated size")));
            }
            Ok((name, unpacked.into()))
        };
        chosen.into_iter().map(member).collect::<Result<_, _>>().map(Some)
    }

    fn tar_members(
        &self,
        bytes: &Bytes,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Bytes)>, FormatError> {
        let Tar { mut files, mut links } = Tar::read(bytes)?;
        links.retain(|(name, _)| wanted(name));
        let mut linked = Vec::new();
        if !links.is_empty() {
            let by_name: HashMap<_, _> = files.iter().map(|(name, bytes)| (name, bytes)).collect();
            for (name, target) in links {
                let lacking =
                    || unreadable(format!("{name} is a link to {target}, which it lacks"));
                let &bytes = by_name.get(&target).ok_or_else(lacking)?;
                // A link takes no room in the archive, but as much as a copy once it is parsed.
                self.count(bytes.len() as u64)?;
                linked.push((name, bytes.clone()));
            }
            check_memory(
                || "the unpacked files".into(),
                3.0 * self.0.load(Ordering::Relaxed) as f64,
            )?;
        }
        files.retain(|(name, _)| wanted(name));
        files.extend(linked);
        Ok(files)
    }
}

pub(super) fn open_zip(bytes: &Bytes) -> Result<zip::ZipArchive<Cursor<Bytes>>, FormatError> {
    let archive = zip::ZipArchive::new(Cursor::new(bytes.clone())).map_err(unreadable)?;
    if archive.len() > MAX_MEMBERS { Err(FormatError::TooManyMembers) } else { Ok(archive) }
}

pub(super) fn unreadable(cause: impl ToString) -> FormatError {
    FormatError::Compression(io::Error::other(cause.to_string()))
}

#[derive(Default)]
struct Tar {
    files: Vec<(String, Bytes)>,
    /// Hard links, each with the name of its file.
    links: Vec<(String, String)>,
}

impl Tar {
    fn read(bytes: &Bytes) -> Result<Self, FormatError> {
        let (mut archive, mut tar) = (tar::Archive::new(Cursor::new(&bytes[..])), Self::default());
        let plain =
            |path: &[u8]| String::from_utf8_lossy(path).trim_start_matches("./").to_string();
        for (index, entry) in archive.entries_with_seek().map_err(unreadable)?.enumerate() {
            if index == MAX_MEMBERS {
                return Err(FormatError::TooManyMembers);
            }
            let entry = entry.map_err(unreadable)?;
            let name = plain(&entry.path_bytes());
            let start = entry.raw_file_position() as usize;
            let end = start.saturating_add(entry.size() as usize);
            if end > bytes.len() {
                return Err(unreadable(format!("it ends within {name}")));
            }
            let kind = entry.header().entry_type();
            if kind.is_file() {
                tar.files.push((name, bytes.slice(start..end)));
            } else if kind.is_hard_link() {
                tar.links.push((name, plain(&entry.link_name_bytes().unwrap_or_default())));
            }
        }
        Ok(tar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hard_link_reads_as_its_file_even_if_that_is_not_wanted() {
        let members = |target: &str| {
            let (mut archive, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
            header.set_size(3);
            archive.append_data(&mut header, "a.txt", &b"CCO"[..]).unwrap();
            header.set_size(0);
            header.set_entry_type(tar::EntryType::Link);
            archive.append_link(&mut header, "b.smi", target).unwrap();
            Unpacker::default()
                .members(&archive.into_inner().unwrap().into(), |name| name.ends_with(".smi"))
        };
        assert_eq!(members("a.txt").unwrap().unwrap(), [("b.smi".to_string(), Bytes::from("CCO"))]);
        assert!(members("c.txt").unwrap_err().to_string().contains("link to c.txt"));
    }
}
