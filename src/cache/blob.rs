//! Tables and fitted states, stored once under the digest of their bytes.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use blake3::{Hash, Hasher};
use serde::{Deserialize, Serialize};

use super::digest::{self, Digesting};
use super::{Cache, CacheError, finish};
use crate::file_reader::FileReader;
use crate::table::RecordBatch;
use crate::table::parquet::{self, ReadError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    #[serde(with = "crate::hex")]
    pub digest: Hash,
    pub(super) size: u64,
    pub(super) encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    Parquet,
    State,
}

impl Cache {
    /// Stores a table that comes as blocks of rows. An error among them stores nothing.
    pub fn store_table(
        &self,
        blocks: impl Iterator<Item = io::Result<RecordBatch>> + Send,
    ) -> Result<Blob, CacheError> {
        self.store(Encoding::Parquet, |sink| parquet::write_blocks(blocks, sink))
    }

    pub fn store_state(&self, state: &[u8]) -> Result<Blob, CacheError> {
        self.store_bytes(|sink| sink.write_all(state))
    }

    /// Stores what `write` writes, unless it fails.
    pub fn store_bytes(
        &self,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<Blob, CacheError> {
        self.store(Encoding::State, write)
    }

    pub fn table(&self, blob: &Blob) -> Result<RecordBatch, CacheError> {
        let is_intact =
            |file: &FileReader| digest::of_file(file).is_ok_and(|found| found == blob.digest);
        let file =
            fs::File::open(self.blob_path(blob)).and_then(FileReader::new).ok().filter(is_intact);
        parquet::read_file(&file.ok_or_else(|| self.discard(blob))?).map_err(|error| match error {
            ReadError::Parquet(_) => self.discard(blob),
            ReadError::TooLarge(cause) => {
                CacheError::TooLarge { path: self.blob_path(blob), cause }
            }
        })
    }

    /// The blob's bytes, checked against their digest.
    pub fn bytes(&self, blob: &Blob) -> Result<Vec<u8>, CacheError> {
        let bytes =
            fs::read(self.blob_path(blob)).ok().filter(|bytes| blake3::hash(bytes) == blob.digest);
        bytes.ok_or_else(|| self.discard(blob))
    }

    /// Whether the blob is there at its full size, which costs no reading.
    pub(super) fn is_present(&self, blob: &Blob) -> bool {
        fs::metadata(self.blob_path(blob)).is_ok_and(|file| file.len() == blob.size)
    }

    /// The same, for a blob that ought to be there. Its loss is reported, once.
    pub fn holds(&self, blob: &Blob) -> bool {
        let whole = self.is_present(blob);
        if !whole && self.missed.insert(&blob.digest) {
            tracing::warn!(
                "the cached file {} is damaged or gone, and will be rebuilt",
                self.blob_path(blob).display()
            );
        }
        whole
    }

    fn discard(&self, blob: &Blob) -> CacheError {
        let path = self.blob_path(blob);
        fs::remove_file(&path).ok();
        CacheError::Damaged { path }
    }

    pub(super) fn store(
        &self,
        encoding: Encoding,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> Result<Blob, CacheError> {
        let store = || {
            let digesting = Digesting { sink: self.unfinished()?, hasher: Hasher::new() };
            let mut buffered = BufWriter::with_capacity(digest::PIECE, digesting);
            write(&mut buffered)?;
            let Digesting { sink, hasher } = buffered.into_inner()?;
            let blob = Blob { digest: hasher.finalize(), size: hasher.count(), encoding };
            finish(sink, &self.blob_path(&blob))?;
            Ok(blob)
        };
        store().map_err(|source| self.unwritable(source))
    }

    pub(super) fn blob_path(&self, blob: &Blob) -> PathBuf {
        self.path("blobs", &blob.digest).with_extension(match blob.encoding {
            Encoding::Parquet => "parquet",
            Encoding::State => "state",
        })
    }
}
