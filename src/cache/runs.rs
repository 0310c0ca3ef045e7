//! Where the history of runs is kept. `gc` never removes it.

use std::fs;
use std::io::{self, ErrorKind, Write};

use blake3::Hash;

use super::{Cache, CacheError};

impl Cache {
    /// The runs' numbers, ascending.
    pub fn runs(&self) -> Vec<u32> {
        let entries = fs::read_dir(self.store.join("runs")).into_iter().flatten().flatten();
        let mut numbers: Vec<u32> =
            entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }

    pub fn run(&self, number: u32) -> Option<Vec<u8>> {
        fs::read(self.store.join("runs").join(number.to_string())).ok()
    }

    /// Takes the next free number. Overlapping runs cannot get the same one.
    pub fn add_run(&self, summary: &[u8]) -> Result<u32, CacheError> {
        let add = || -> io::Result<u32> {
            let (mut file, mut number) =
                (self.unfinished()?, self.runs().last().map_or(1, |last| last + 1));
            file.write_all(summary)?;
            loop {
                match file.persist_noclobber(self.store.join("runs").join(number.to_string())) {
                    Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => {
                        (file, number) = (refused.file, number + 1)
                    }
                    other => return Ok(other.map(|_| number)?),
                }
            }
        };
        add().map_err(|source| self.unwritable(source))
    }

    pub fn run_details(&self, digest: &Hash) -> Option<Vec<u8>> {
        zstd::decode_all(&self.read_sealed("history", digest)?[..]).ok()
    }

    pub fn add_run_details(&self, details: &[u8]) -> Result<Hash, CacheError> {
        let digest = blake3::hash(details);
        if !self.path("history", &digest).exists() {
            self.write_sealed(
                "history",
                &digest,
                &zstd::encode_all(details, 1).map_err(|source| self.unwritable(source))?,
            )?;
        }
        Ok(digest)
    }
}
