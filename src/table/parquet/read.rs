//! Parquet to tables, in little more memory than the table itself.

use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, new_empty_array};
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;

use super::ParquetError;
use crate::file_reader::FileReader;
use crate::system::{TooLarge, check_memory};
use crate::table::batch;
use crate::table::numbers::extend_with_nan;
use crate::wording::count;

/// The most columns that one task decodes, and the cells that are worth a task.
const COLUMNS_A_TASK: usize = 32;
const CELLS_A_TASK: usize = 1 << 16;
/// Rows that it decodes at a time, so that they are copied to their place from the processor's cache.
const ROWS_A_STEP: usize = 8192;

/// Why a file gives no table.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It is damaged, or not Parquet.
    #[error(transparent)]
    Parquet(#[from] ParquetError),
    /// The table would not fit in memory.
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
}

/// The table in the bytes of a file. A null among floats becomes NaN.
pub fn read(bytes: Bytes) -> Result<RecordBatch, ReadError> {
    read_from(&bytes)
}

/// Reads page by page, and never holds the file's bytes.
pub(crate) fn read_file(file: &FileReader) -> Result<RecordBatch, ReadError> {
    read_from(file)
}

fn read_from(source: &(impl ChunkReader + Clone + 'static)) -> Result<RecordBatch, ReadError> {
    let metadata = ArrowReaderMetadata::load(source, ArrowReaderOptions::new())?;
    let rows = metadata.metadata().file_metadata().num_rows();
    let rows = usize::try_from(rows).map_err(ParquetError::from)?;
    let fields = metadata.schema().fields();
    check_memory(
        || format!("a table of {} and {}", count(rows, "row"), count(fields.len(), "column")),
        8.0 * rows as f64 * fields.len() as f64,
    )?;
    let indices: Vec<usize> = (0..fields.len()).collect();
    let together = (CELLS_A_TASK / rows.max(1)).max(fields.len() / 64).clamp(1, COLUMNS_A_TASK);
    let decoded = indices.par_chunks(together).with_max_len(1).map(|indices| {
        let reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(source.clone(), metadata.clone())
                .with_projection(ProjectionMask::roots(
                    metadata.parquet_schema(),
                    indices.iter().copied(),
                ))
                .with_batch_size(ROWS_A_STEP)
                .build()?;
        let mut columns: Vec<Growing> =
            indices.iter().map(|&index| Growing::new(fields[index].data_type(), rows)).collect();
        for step in reader {
            columns.iter_mut().zip(step?.columns()).for_each(|(column, piece)| column.push(piece));
        }
        columns.into_iter().map(|column| column.finish(rows)).collect::<Result<Vec<_>, _>>()
    });
    let columns = decoded.collect::<Result<Vec<_>, ParquetError>>()?;
    Ok(batch(rows, fields.iter().map(|field| field.name()).zip(columns.into_iter().flatten())))
}

enum Growing {
    Numbers(Vec<f64>),
    Pieces(Vec<ArrayRef>),
}

impl Growing {
    fn new(kind: &DataType, rows: usize) -> Self {
        match kind {
            DataType::Float64 => Self::Numbers(Vec::with_capacity(rows)),
            _ => Self::Pieces(vec![new_empty_array(kind)]),
        }
    }

    fn push(&mut self, piece: &ArrayRef) {
        match self {
            Self::Numbers(values) => extend_with_nan(values, piece.as_primitive::<Float64Type>()),
            Self::Pieces(pieces) => pieces.push(piece.clone()),
        }
    }

    fn finish(self, rows: usize) -> Result<ArrayRef, ParquetError> {
        let column: ArrayRef = match self {
            Self::Numbers(values) => Arc::new(Float64Array::from(values)),
            Self::Pieces(pieces) => {
                arrow_select::concat::concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?
            }
        };
        if column.len() != rows {
            let cause = "the columns do not have the stated number of rows";
            return Err(ParquetError::General(cause.into()));
        }
        Ok(column)
    }
}

impl Length for FileReader {
    fn len(&self) -> u64 {
        self.length()
    }
}

impl ChunkReader for FileReader {
    type T = BufReader<Self>;

    /// Only headers are read this way, so the buffer is small.
    fn get_read(&self, position: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(256, self.at(position)))
    }

    fn get_bytes(&self, position: u64, length: usize) -> Result<Bytes, ParquetError> {
        let mut bytes = vec![0; length];
        self.at(position).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
