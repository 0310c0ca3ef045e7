//! A file that threads read at positions of their own. Clones of a `File` would share one.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

#[derive(Clone)]
pub struct FileReader {
    file: Arc<File>,
    length: u64,
    position: u64,
}

impl FileReader {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: Arc::new(file), position: 0 })
    }

    /// That of the whole file.
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let length = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.position)?;
        #[cfg(windows)]
        let length = std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}
