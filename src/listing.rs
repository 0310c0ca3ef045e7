//! Which files a path stands for: itself, those in a folder, or those that match a pattern.

use std::io;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use walkdir::{DirEntry, WalkDir};

/// The most bytes that one input may hold, packed or unpacked.
pub const MAX_BYTES: u64 = 2 << 30;
/// The most files in one folder or archive.
pub const MAX_MEMBERS: usize = 2_000_000;

pub struct Listing {
    /// A file, or the folder that holds the `members`.
    pub root: PathBuf,
    pub members: Option<Vec<String>>,
}

impl Listing {
    /// Of a folder it takes the files that match one of `members`.
    pub fn of(path: &Path, members: &[String]) -> io::Result<Self> {
        let (root, wanted, depth) = match path.metadata() {
            Ok(file) if file.is_file() => return Ok(Self { root: path.into(), members: None }),
            Ok(file) if !file.is_dir() => {
                return Err(io::Error::other("it is neither a file nor a folder"));
            }
            Ok(_) => (path, Patterns::anywhere(members), usize::MAX),
            Err(error) => {
                let (root, pattern) = split_pattern(path).ok_or(error)?;
                let depth =
                    if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
                (root, Patterns::new([pattern]), depth)
            }
        };
        let wanted = wanted.map_err(io::Error::other)?;
        let is_cache = |entry: &DirEntry| {
            entry.file_type().is_dir() && entry.path().join(crate::cache::MARKER).exists()
        };
        let walk = WalkDir::new(root).min_depth(1).max_depth(depth).follow_links(true).into_iter();
        let mut names = Vec::new();
        for entry in walk.filter_entry(|entry| {
            !is_hidden(&entry.file_name().to_string_lossy()) && !is_cache(entry)
        }) {
            let entry = entry?;
            let name = with_slashes(entry.path().strip_prefix(root).unwrap_or(entry.path()));
            names.extend((entry.file_type().is_file() && wanted.matches(&name)).then_some(name));
            if names.len() > MAX_MEMBERS {
                return Err(io::Error::other(format!("it holds more than {MAX_MEMBERS} files")));
            }
        }
        if names.is_empty() {
            return Err(io::Error::other("no file there matches"));
        }
        names.sort_unstable();
        Ok(Self { root: root.into(), members: Some(names) })
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        match &self.members {
            None => vec![self.root.clone()],
            Some(names) => names.iter().map(|name| self.root.join(name)).collect(),
        }
    }
}

/// The deepest folder of a pattern that exists, and the rest. `None` if the path is no pattern.
pub fn split_pattern(path: &Path) -> Option<(&Path, String)> {
    let root = path.ancestors().find(|folder| folder.is_dir() || folder.as_os_str().is_empty())?;
    let pattern = with_slashes(path.strip_prefix(root).ok()?);
    let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
    pattern.contains(['*', '?', '[', '{']).then_some((root, pattern))
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Whether it is one of the files that systems and editors leave beside people's own.
pub fn is_hidden(name: &str) -> bool {
    name.split('/').any(|part| {
        part != "." && (part.starts_with('.') || part.starts_with("~$") || part == "__MACOSX")
    })
}

/// Shell patterns, in any case. `*` stays within one folder, and `**` does not.
pub struct Patterns(GlobSet);

impl Patterns {
    fn new(patterns: impl IntoIterator<Item = String>) -> Result<Self, globset::Error> {
        let glob = |pattern: String| {
            GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build()
        };
        GlobSet::new(patterns.into_iter().map(glob).collect::<Result<Vec<_>, _>>()?).map(Self)
    }

    /// Each may start in any folder.
    pub fn anywhere(patterns: &[String]) -> Result<Self, globset::Error> {
        Self::new(patterns.iter().map(|pattern| format!("**/{}", pattern.trim_start_matches("./"))))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}
