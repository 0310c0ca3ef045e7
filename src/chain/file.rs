//! A chain as one zip file: `model.json`, and `N.state` for each step that is a stage.

use std::io::{self, Cursor, Read, Seek, Write};
use std::path::Path;

use serde_json::Value;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{Chain, ChainError};

pub const FORMAT: u32 = 1;
const MANIFEST: &str = "model.json";

impl Chain {
    /// Writes the file that [`Chain::open`] reads.
    pub fn write(&self, sink: impl Write + Seek) -> io::Result<()> {
        let mut archive = ZipWriter::new(sink);
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        archive.start_file(MANIFEST, options)?;
        serde_json::to_writer_pretty(&mut archive, self)?;
        for (index, stage) in self
            .steps
            .iter()
            .enumerate()
            .filter_map(|(index, step)| Some((index, step.stage.as_ref()?)))
        {
            archive.start_file(
                format!("{index}.state"),
                options.large_file(stage.state.len() >= u32::MAX as usize),
            )?;
            archive.write_all(&stage.state)?;
        }
        archive.finish()?.flush()
    }

    /// Reads a file that `moldag save` or [`Chain::write`] wrote.
    pub fn open(path: &Path) -> Result<Self, ChainError> {
        let refuse = |reason: String| ChainError::Unreadable { path: path.into(), reason };
        let damaged = |error: &dyn std::error::Error| {
            refuse(format!("{error}; it must be a whole file from `moldag save`"))
        };
        let bytes = std::fs::read(path).map_err(|error| damaged(&error))?;
        let mut archive = ZipArchive::new(Cursor::new(&bytes)).map_err(|error| damaged(&error))?;
        let mut read = |name: &str| -> Result<Vec<u8>, ChainError> {
            let mut part = Vec::new();
            // Nothing in it is compressed, so no part is longer than the file.
            let member = archive.by_name(name).map_err(|error| damaged(&error))?;
            member
                .take(bytes.len() as u64)
                .read_to_end(&mut part)
                .map_err(|error| damaged(&error))?;
            Ok(part)
        };
        let manifest: Value =
            serde_json::from_slice(&read(MANIFEST)?).map_err(|error| damaged(&error))?;
        if manifest["format"].as_u64().is_some_and(|format| format > FORMAT.into()) {
            return Err(refuse(format!(
                "it has format {}, and this moldag knows formats up to {FORMAT}; upgrade moldag",
                manifest["format"]
            )));
        }
        let mut chain: Self = serde_json::from_value(manifest).map_err(|error| damaged(&error))?;
        for (index, step) in chain.steps.iter_mut().enumerate() {
            if step.inputs.iter().any(|input| input.1 >= index) {
                return Err(damaged(&io::Error::other("its steps are out of order")));
            }
            if let Some(stage) = &mut step.stage {
                stage.state = read(&format!("{index}.state"))?;
            }
        }
        Ok(chain)
    }
}
