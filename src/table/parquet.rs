//! Tables to and from Parquet, with columns encoded and decoded in parallel.

use std::io::Write;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, RecordBatch, new_empty_array};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::arrow_writer::compute_leaves;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
pub use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use rayon::prelude::*;

use super::numbers::{nan_to_null, null_to_nan};
use super::{batch, named_columns};

/// A row group holds about this many cells, which bounds the encoded bytes held in memory.
const GROUP_CELLS: usize = 1 << 25;
const MIN_GROUP_ROWS: usize = 8192;
/// Columns that one task decodes.
const COLUMNS_A_TASK: usize = 32;

/// Writes a table whose columns each have one leaf, as all of moldag's do.
pub fn write(table: &RecordBatch, sink: impl Write + Send) -> Result<(), ParquetError> {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false);
    let repetitive: Vec<bool> = table.columns().par_iter().map(has_few_values).collect();
    for ((name, _), _) in named_columns(table).zip(repetitive).filter(|(_, repetitive)| *repetitive)
    {
        properties = properties.set_column_dictionary_enabled(name.into(), true);
    }
    let (mut file, groups) = ArrowWriter::try_new(sink, table.schema(), Some(properties.build()))?
        .into_serialized_writer()?;
    let group_rows = (GROUP_CELLS / table.num_columns().max(1)).max(MIN_GROUP_ROWS);
    for (index, start) in (0..table.num_rows()).step_by(group_rows).enumerate() {
        let rows = group_rows.min(table.num_rows() - start);
        let writers = groups.create_column_writers(index)?.into_par_iter().enumerate();
        let chunks = writers.map(|(column, mut writer)| {
            let values = nan_to_null(&table.column(column).slice(start, rows));
            for leaf in compute_leaves(table.schema_ref().field(column), &values)? {
                writer.write(&leaf)?;
            }
            writer.close()
        });
        let chunks = chunks.collect::<Result<Vec<_>, _>>()?;
        let mut group = file.next_row_group()?;
        for chunk in chunks {
            chunk.append_to_row_group(&mut group)?;
        }
        group.close()?;
    }
    file.close().map(drop)
}

/// Whether a sample repeats itself so much that a dictionary will be smaller and no slower.
fn has_few_values(column: &ArrayRef) -> bool {
    const SAMPLE: usize = 256;
    let Some(numbers) = column.as_primitive_opt::<Float64Type>() else {
        return column.data_type().is_integer();
    };
    let stride = numbers.len().div_ceil(SAMPLE).max(1);
    // Runs of zeros compress well and fast without one, so they are no reason for it.
    let sample = numbers.values().iter().step_by(stride).filter(|&&value| value != 0.0);
    let mut sample: Vec<u64> = sample.map(|value| value.to_bits()).collect();
    let drawn = sample.len();
    sample.sort_unstable();
    sample.dedup();
    sample.len() * 4 < drawn
}

pub fn read(bytes: Bytes) -> Result<RecordBatch, ParquetError> {
    let metadata = ArrowReaderMetadata::load(&bytes, ArrowReaderOptions::new())?;
    let rows = usize::try_from(metadata.metadata().file_metadata().num_rows())?;
    let fields = metadata.schema().fields();
    let indices: Vec<usize> = (0..fields.len()).collect();
    let decoded = indices.par_chunks(COLUMNS_A_TASK).map(|indices| {
        let mut reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(bytes.clone(), metadata.clone())
                .with_projection(ProjectionMask::roots(
                    metadata.parquet_schema(),
                    indices.iter().copied(),
                ))
                .with_batch_size(rows.max(1))
                .build()?;
        let columns: Vec<ArrayRef> = match reader.next().transpose()? {
            Some(piece) => piece.columns().iter().cloned().map(null_to_nan).collect(),
            None => {
                indices.iter().map(|&index| new_empty_array(fields[index].data_type())).collect()
            }
        };
        if columns.iter().any(|column| column.len() != rows) {
            return Err(ParquetError::General(
                "the columns do not have the stated number of rows".into(),
            ));
        }
        Ok(columns)
    });
    let columns = decoded.collect::<Result<Vec<_>, ParquetError>>()?;
    Ok(batch(rows, fields.iter().map(|field| field.name()).zip(columns.into_iter().flatten())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chem::Geometry;
    use crate::table::{GeometryList, Structures, content_hash, counts, floats, texts};

    #[test]
    fn a_table_reads_back_with_the_same_content() {
        let mut geometries = GeometryList::default();
        geometries.push(Geometry {
            atomic_numbers: &[1, 8],
            positions: &[[0.0; 3], [1.0, 2.0, 3.0]],
            periodic: true,
        });
        let wide = (0..70).map(|column| {
            (format!("c{column}"), floats((0..99).map(|row| f64::from(row % (column + 1)))))
        });
        let tables = [
            batch(
                2,
                [("x", floats([f64::NAN, -0.0])), ("n", counts([1, 2])), ("t", texts(["", "é"]))],
            ),
            batch(0, [("x", floats([]))]),
            batch(99, wide),
            Structures::new(1, Some(geometries), None).into_batch(),
        ];
        for table in tables {
            let mut bytes = Vec::new();
            write(&table, &mut bytes).unwrap();
            assert_eq!(content_hash(&read(bytes.into()).unwrap()), content_hash(&table));
        }
    }
}
