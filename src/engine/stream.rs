//! Features that are hashed and stored as they are made, a block of rows at a time. On a cluster each
//! block is a shard: a piece of work with a record of its own.

use std::io;
use std::ops::Range;

use super::call::Call;
use super::frame::{Extent, Frame};
use super::key::Description;
use super::record::{Record, Stored, StoredView};
use super::{Engine, RunError};
use crate::pipeline::NodeId;
use crate::stages::contract::{Block, FeatureSink, MakeBlock, Role, StageError};
use crate::table::{FeatureHasher, Features, RecordBatch, parquet};

/// Features of up to this many bytes are made as one block, which stays in memory for the next stage.
const KEPT_BYTES: usize = 1 << 30;

pub struct Streamed<'a> {
    engine: &'a Engine<'a>,
    /// If there are any, they hold all the blocks.
    shards: Vec<Record>,
    pub stored: Option<Stored>,
    /// What went wrong in the engine, of which the stage's error is only an echo.
    pub failure: Option<RunError>,
}

/// Keeps the block of one range, and passes over the others.
struct Shard {
    rows: Range<usize>,
    made: Option<(RecordBatch, Vec<u8>)>,
}

fn make_block(
    names: &[String],
    rows: Range<usize>,
    make: MakeBlock,
) -> Result<(RecordBatch, Vec<u8>), StageError> {
    StageError::check_memory(
        || format!("{} rows of {} features", rows.len(), names.len()),
        8.0 * rows.len() as f64 * names.len() as f64,
        "drop the largest molecules or take a sample with a `filter` stage",
    )?;
    let Block { rows, columns, findings } = make(rows)?;
    Ok((Features::new(rows, names.iter().zip(columns)).into_batch(), findings))
}

impl FeatureSink for Shard {
    fn write(
        &mut self,
        names: &[String],
        rows: usize,
        make: MakeBlock,
    ) -> Result<Vec<Vec<u8>>, StageError> {
        self.made =
            Some(make_block(names, self.rows.start.min(rows)..self.rows.end.min(rows), make)?);
        Ok(Vec::new())
    }
}

impl Engine<'_> {
    /// The shards of a streaming node that is not cached, if the gate has it cut into several.
    pub(super) fn shards(
        &self,
        node: NodeId,
        frame: &Frame,
        whole: &Description,
    ) -> Result<Vec<Record>, RunError> {
        let stage = &self.pipeline.node(node).stage;
        let (Role::Stream(stream), Some(step)) = (stage.role(), self.gate.shard_rows()) else {
            return Ok(Vec::new());
        };
        if frame.rows <= step || stage.is_quick() || self.lookup(whole).is_some() {
            return Ok(Vec::new());
        }
        let shard = |start: usize| {
            let (description, sized) = (
                whole.clone().with("shard", vec![start, start + step]),
                Frame { rows: step, ..frame.clone() },
            );
            self.cached_for(node, None, (&sized, &description), || {
                let mut shard = Shard { rows: start..start + step, made: None };
                self.call(Call::new(node, frame, &description), |input| {
                    stream.run(input, &mut shard)
                })?;
                let (table, findings) = shard.made.expect("a stream writes once");
                let main =
                    StoredView { features: Some(self.store_part(table)?), ..StoredView::default() };
                Ok(Record {
                    main,
                    state: Some(self.cache.store_state(&findings)?),
                    ..Record::default()
                })
            })
        };
        // The gate is to hear of them all. Of several errors, that of the earliest rows is told.
        let mut shards: Vec<_> = (0..frame.rows).step_by(step).map(shard).collect();
        shards.sort_by_key(|shard| matches!(shard, Err(RunError::NotCached)));
        shards.into_iter().collect()
    }

    fn read_shard(&self, shard: &Record) -> Result<(RecordBatch, Vec<u8>), RunError> {
        let (table, findings) = shard
            .main
            .features
            .and_then(|features| features.blob)
            .zip(shard.state)
            .ok_or(RunError::NotCached)?;
        Ok((self.cache.table(&table)?, self.cache.bytes(&findings)?))
    }
}

impl<'a> Streamed<'a> {
    pub fn new(engine: &'a Engine<'a>, shards: Vec<Record>) -> Self {
        Self { engine, shards, stored: None, failure: None }
    }
}

impl FeatureSink for Streamed<'_> {
    fn write(
        &mut self,
        names: &[String],
        rows: usize,
        make: MakeBlock,
    ) -> Result<Vec<Vec<u8>>, StageError> {
        let width = names.len();
        let step = if rows.saturating_mul(width) <= KEPT_BYTES / 8 {
            rows
        } else {
            parquet::group_rows(width).min(rows)
        }
        .max(1);
        let count =
            if self.shards.is_empty() { rows.div_ceil(step).max(1) } else { self.shards.len() };
        let (mut hasher, mut findings, mut kept) = (Some(FeatureHasher::new(width)), Vec::new(), 0);
        let (mut content, mut whole, mut failure) = (None, None, None);
        let blocks = (0..count).map(|index| {
            let made = match self.shards.get(index) {
                Some(shard) => {
                    self.engine.read_shard(shard).map_err(|error| self.failure = Some(error))
                }
                None => make_block(names, index * step..rows.min((index + 1) * step), make)
                    .map_err(|error| failure = Some(error)),
            };
            let (block, found) = made.map_err(|()| io::Error::other("a block is missing"))?;
            findings.push(found);
            kept += block.num_rows();
            if index + 1 < count {
                hasher.iter_mut().for_each(|hasher| hasher.update(&block));
            } else {
                content = hasher.take().map(|hasher| hasher.finish(&block));
                whole = (count == 1).then(|| block.clone());
            }
            Ok(block)
        });
        let blob = self.engine.cache.store_table(blocks);
        let blob =
            blob.map_err(|error| failure.unwrap_or(StageError::Unstored(error.to_string())))?;
        if let Some(table) = whole {
            self.engine.remember(&self.engine.stored, blob.digest, || Ok(table)).ok();
        }
        let extent = Extent { rows: kept, width, bytes: 8 * kept * width };
        self.stored =
            content.map(|content| Stored { content, blob: Some(blob), column: None, extent });
        Ok(findings)
    }
}
