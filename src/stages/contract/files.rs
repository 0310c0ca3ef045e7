//! The files that a stage reads. The engine finds, fetches and hashes them.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

/// Where some files are, as a stage declares them in its `reads`.
#[derive(Clone, Debug, PartialEq)]
pub enum Files {
    /// On this machine.
    Local {
        /// A file, a pattern, or a folder.
        path: PathBuf,
        /// Of a folder, only the files that match these patterns are read.
        members: Vec<String>,
    },
    /// Fetched once, and kept in the cache.
    Remote {
        /// Where it is fetched from.
        url: String,
        /// What the download is checked against.
        checksum: Option<String>,
        /// The parameter that takes a copy instead.
        local_key: &'static str,
    },
}

impl Files {
    /// A local path, with no `members`.
    pub fn at(path: &Path) -> Self {
        Self::Local { path: path.into(), members: Vec::new() }
    }

    /// The path, if they are local.
    pub fn path(&self) -> Option<&Path> {
        if let Self::Local { path, .. } = self { Some(path) } else { None }
    }
}

impl fmt::Display for Files {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Local { path, .. } => path.display().fmt(f),
            Self::Remote { url, .. } => f.write_str(&crate::download::without_secrets(url)),
        }
    }
}

/// Exactly the bytes on which the node is keyed.
#[derive(Clone)]
pub enum Contents {
    /// A single file.
    File(Bytes),
    /// Each file with its name within the folder.
    Folder(Vec<(String, Bytes)>),
}
