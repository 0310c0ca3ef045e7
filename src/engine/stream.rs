//! Features that are hashed and stored as they are made, a block of rows at a time.

use std::io;

use super::Engine;
use super::record::Stored;
use crate::stages::contract::{FeatureSink, MakeBlock, StageError};
use crate::table::{FeatureHasher, Features, parquet};

/// Features of up to this many bytes are made as one block, which stays in memory for the next stage.
const KEPT_BYTES: usize = 1 << 30;

pub struct Streamed<'a> {
    engine: &'a Engine<'a>,
    pub stored: Option<Stored>,
}

impl<'a> Streamed<'a> {
    pub fn new(engine: &'a Engine<'a>) -> Self {
        Self { engine, stored: None }
    }
}

impl FeatureSink for Streamed<'_> {
    fn write(&mut self, names: &[String], rows: usize, make: MakeBlock) -> Result<(), StageError> {
        let width = names.len();
        let is_kept = rows.saturating_mul(width) <= KEPT_BYTES / 8;
        let step = if is_kept { rows } else { parquet::group_rows(width).min(rows) }.max(1);
        StageError::check_memory(
            || format!("{step} rows of {width} features"),
            8.0 * step as f64 * width as f64,
            "drop the largest molecules or take a sample with a `filter` stage",
        )?;
        let mut hasher = Some(FeatureHasher::new(width));
        let (mut content, mut whole, mut failure) = (None, None, None);
        let blocks = (0..rows.max(1)).step_by(step).map(|start| {
            let end = rows.min(start + step);
            let (kept, columns) = make(start..end).map_err(|error| {
                failure = Some(error);
                io::Error::other("the stage failed")
            })?;
            let block = Features::new(kept, names.iter().zip(columns)).into_batch();
            if end < rows {
                hasher.iter_mut().for_each(|hasher| hasher.update(&block));
            } else {
                content = hasher.take().map(|hasher| hasher.finish(&block));
                whole = (start == 0).then(|| block.clone());
            }
            Ok(block)
        });
        let blob = self.engine.cache.store_table(blocks);
        let blob =
            blob.map_err(|error| failure.unwrap_or(StageError::Unstored(error.to_string())))?;
        if let Some(table) = whole {
            self.engine.remember(&self.engine.stored, blob.digest, || Ok(table)).ok();
        }
        self.stored = content.map(|content| Stored { content, blob: Some(blob), column: None });
        Ok(())
    }
}
