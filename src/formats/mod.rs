//! A file a format. Readers take bytes and know nothing of stages.

pub mod csv;
mod parquet;
mod sheet;
mod smi;
pub mod text;
mod xyz;

use std::path::Path;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use sheet::{Place, Rejection, Sheet};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Xyz,
    Extxyz,
    Csv,
    Smi,
    Parquet,
}

impl Format {
    /// The format that a file's name states, behind any compression suffix.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.rsplit('.').find(|suffix| !["gz", "bz2", "zst", "zstd"].contains(suffix))? {
            "xyz" | "extxyz" => Some(Self::Xyz),
            "csv" | "tsv" => Some(Self::Csv),
            "smi" | "smiles" | "cxsmiles" => Some(Self::Smi),
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }

    pub fn read(self, bytes: Bytes) -> Result<Sheet, FormatError> {
        let bytes = text::decompress(bytes)?;
        match self {
            Self::Xyz | Self::Extxyz => Ok(xyz::read(&text::decode(&bytes)?)),
            Self::Csv => csv::read(&text::decode(&bytes)?),
            Self::Smi => Ok(smi::read(&text::decode(&bytes)?)),
            Self::Parquet => parquet::read(bytes),
        }
    }
}

/// Why a whole file cannot be read. A bad record among good ones is a [`Rejection`].
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it cannot be unpacked ({0}); it may be cut short, so copy or download it again")]
    Compression(std::io::Error),
    #[error("it unpacks to more than {} MiB, the most that one file may hold; split it", text::MAX_BYTES >> 20)]
    TooLarge,
    #[error("{0}; split it, or leave columns out")]
    Memory(crate::system::TooLarge),
    #[error("line {line} is not UTF-8 text; save the file as UTF-8")]
    Encoding { line: usize },
    #[error("line {line}: {cause}; {remedy}")]
    Header { line: usize, cause: String, remedy: &'static str },
    #[error("it is not a readable Parquet file ({0}); write it again, or set `format`")]
    Parquet(#[from] crate::table::parquet::ParquetError),
}
