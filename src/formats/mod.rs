//! A file a format. Readers take bytes and know nothing of stages.

pub mod archive;
mod atoms;
pub mod csv;
mod fields;
mod mat;
mod parquet;
mod rows;
mod sdf;
mod sheet;
mod smi;
pub mod text;
mod xlsx;
mod xyz;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::listing::{MAX_BYTES, MAX_MEMBERS};
pub use sheet::{Place, Rejection, Sheet};

/// The most columns in a table.
const MAX_COLUMNS: usize = 100_000;

pub const COMPRESSIONS: [&str; 4] = ["gz", "bz2", "zst", "zstd"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Format {
    Xyz,
    Extxyz,
    Sdf,
    Smi,
    Csv,
    Tsv,
    Xlsx,
    Parquet,
    Mat,
}

pub const EXTENSIONS: [(&str, Format); 15] = [
    ("xyz", Format::Xyz),
    ("extxyz", Format::Xyz),
    ("sdf", Format::Sdf),
    ("sd", Format::Sdf),
    ("mol", Format::Sdf),
    ("smi", Format::Smi),
    ("smiles", Format::Smi),
    ("cxsmiles", Format::Smi),
    ("csv", Format::Csv),
    ("tsv", Format::Csv),
    ("xlsx", Format::Xlsx),
    ("xlsm", Format::Xlsx),
    ("parquet", Format::Parquet),
    ("pq", Format::Parquet),
    ("mat", Format::Mat),
];

/// What a reader of tables may need to be told.
#[derive(Clone, Copy, Default)]
pub struct Layout<'a> {
    /// The worksheet of a workbook.
    pub sheet: Option<&'a str>,
    /// The names of the columns, for a file with no header.
    pub columns: Option<&'a [String]>,
}

/// A file's name without its extension, and the extension, both behind any compression suffix.
pub fn split_name(name: &str) -> (&str, &str) {
    match name.rsplit_once('.').filter(|(_, extension)| !extension.contains(['/', '\\'])) {
        Some((rest, extension)) if COMPRESSIONS.contains(&extension.to_lowercase().as_str()) => {
            split_name(rest)
        }
        Some(parts) => parts,
        None => (name, ""),
    }
}

impl Format {
    /// The format that a file's name states.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let extension = split_name(name).1;
        EXTENSIONS.iter().find(|known| known.0.eq_ignore_ascii_case(extension)).map(|known| known.1)
    }

    /// One of the names that share a reader.
    pub(crate) fn canonical(self) -> Self {
        match self {
            Self::Extxyz => Self::Xyz,
            Self::Tsv => Self::Csv,
            other => other,
        }
    }

    pub(crate) fn is_table(self) -> bool {
        matches!(self.canonical(), Self::Csv | Self::Xlsx | Self::Parquet)
    }

    /// Takes bytes that are not compressed.
    pub(crate) fn read(self, bytes: Bytes, layout: Layout) -> Result<Sheet, FormatError> {
        match self {
            Self::Xyz | Self::Extxyz => xyz::read(&text::lines(&bytes)?),
            Self::Sdf => sdf::read(&text::lines(&bytes)?),
            Self::Csv | Self::Tsv => csv::read(&text::lines(&bytes)?, layout.columns),
            Self::Smi => smi::read(&text::lines(&bytes)?),
            Self::Xlsx => xlsx::read(bytes, layout),
            Self::Parquet => parquet::read(bytes),
            Self::Mat => mat::read(&bytes),
        }
    }
}

/// Why a whole file cannot be read. A bad record among good ones is a [`Rejection`].
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it cannot be unpacked ({0}); it may be cut short, so copy or download it again")]
    Compression(std::io::Error),
    #[error("it unpacks to more than {} GiB, the most that one input may hold; split it", MAX_BYTES >> 30)]
    TooLarge,
    #[error("it holds more than {MAX_MEMBERS} files; split it")]
    TooManyMembers,
    #[error(
        "it has more than {MAX_COLUMNS} columns, or so many that most cells are empty; leave some out"
    )]
    TooWide,
    #[error("{0}; split it, or leave columns out")]
    Memory(#[from] crate::system::TooLarge),
    #[error("line {line} is not UTF-8 text; save the file as UTF-8")]
    Encoding { line: usize },
    #[error("line {line} is longer than {} MiB, the most that a line may be; check `format`", text::MAX_LINE >> 20)]
    LongLine { line: usize },
    #[error("line {line}: {cause}; {remedy}")]
    Header { line: usize, cause: String, remedy: &'static str },
    #[error("it is not a readable Parquet file ({0}); write it again, or set `format`")]
    Parquet(#[from] crate::table::parquet::ParquetError),
    #[error("it is not a readable workbook ({0}); save it again as .xlsx, or as CSV")]
    Workbook(String),
    #[error("{0}; name one with `sheet`")]
    Worksheet(String),
    #[error(
        "{0}; moldag reads MATLAB files up to version 7 that hold Z (molecules x atoms) and R (molecules x atoms x 3)"
    )]
    Matlab(String),
}
