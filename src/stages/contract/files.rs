//! The files that a stage reads. The engine finds, fetches and hashes them.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

#[derive(Clone, Debug, PartialEq)]
pub enum Files {
    /// A file, a pattern, or a folder. Of a folder only the files that match `members` are read.
    Local { path: PathBuf, members: Vec<String> },
    /// Fetched once, and kept in the cache. `local_key` is the parameter that takes a copy instead.
    Remote { url: String, checksum: Option<String>, local_key: &'static str },
}

impl Files {
    pub fn at(path: &Path) -> Self {
        Self::Local { path: path.into(), members: Vec::new() }
    }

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
    File(Bytes),
    /// Each file with its name within the folder.
    Folder(Vec<(String, Bytes)>),
}
