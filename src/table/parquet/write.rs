//! Tables to Parquet, a row group at a time.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};

use parquet::column::writer::ColumnCloseResult;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;
use rayon::prelude::*;

use super::{ParquetError, doubles};
use crate::table::float_values;

/// The rows in a row group of this many columns: up to 256 MiB of numbers. Smaller groups would not
/// save memory, as the footer holds most of a kilobyte for each column of each group until the end.
pub fn group_rows(width: usize) -> usize {
    1 << ((1 << 25) / width.max(1)).clamp(1 << 13, 1 << 20).ilog2()
}

/// Writes a table whose columns each have one leaf, as all of moldag's do.
pub fn write(table: &RecordBatch, sink: impl Write + Send) -> io::Result<()> {
    write_blocks([Ok(table.clone())].into_iter(), sink)
}

/// Writes a table that is given as one or more blocks of rows. A block is let go before the next is
/// asked for, and each row group is written out while the next is being made.
pub fn write_blocks(
    mut blocks: impl Iterator<Item = io::Result<RecordBatch>> + Send,
    sink: impl Write + Send,
) -> io::Result<()> {
    let first = blocks.next().ok_or_else(|| io::Error::other("a table needs a block"))??;
    let mut properties = WriterProperties::builder()
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false);
    // Counts and labels repeat. Row numbers, which are unsigned, mostly do not.
    for field in
        first.schema_ref().fields().iter().filter(|field| field.data_type().is_signed_integer())
    {
        properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), true);
    }
    let (mut file, writers) = ArrowWriter::try_new(sink, first.schema(), Some(properties.build()))?
        .into_serialized_writer()?;
    let schema = file.schema_descr().clone();
    let (mut rest, mut ready) = (first, None);
    for index in 0.. {
        let make = || -> io::Result<Option<Vec<Chunk>>> {
            while rest.num_rows() == 0 {
                // Even an empty slice would hold on to the whole block.
                rest = RecordBatch::new_empty(rest.schema());
                let Some(block) = blocks.next() else { return Ok(None) };
                rest = block?;
            }
            let rows = group_rows(rest.num_columns()).min(rest.num_rows());
            let group = rest.slice(0, rows);
            rest = rest.slice(rows, rest.num_rows() - rows);
            Ok(Some(encode(&group, index, &schema, &writers)?))
        };
        let (made, written) =
            rayon::join(make, || ready.take().map_or(Ok(()), |chunks| append(chunks, &mut file)));
        written?;
        ready = made?;
        if ready.is_none() {
            break;
        }
    }
    file.close()?;
    Ok(())
}

enum Chunk {
    Doubles(Bytes, ColumnCloseResult),
    Other(ArrowColumnChunk),
}

fn encode(
    group: &RecordBatch,
    index: usize,
    schema: &SchemaDescriptor,
    writers: &ArrowRowGroupWriterFactory,
) -> Result<Vec<Chunk>, ParquetError> {
    let fields = group.schema_ref().fields();
    let is_doubles = |field: &Field| *field.data_type() == DataType::Float64 && field.is_nullable();
    let doubles = |column: usize| {
        doubles::encode(float_values(group.column(column)), schema.column(column))
            .map(|(bytes, summary)| Chunk::Doubles(bytes, summary))
    };
    if fields.iter().all(|field| is_doubles(field)) {
        return (0..fields.len()).into_par_iter().with_max_len(8).map(doubles).collect();
    }
    let writers = writers.create_column_writers(index)?.into_par_iter().enumerate();
    let chunks = writers.map(|(column, mut writer)| {
        if is_doubles(&fields[column]) {
            return doubles(column);
        }
        for leaf in compute_leaves(&fields[column], group.column(column))? {
            writer.write(&leaf)?;
        }
        writer.close().map(Chunk::Other)
    });
    chunks.collect()
}

fn append<W: Write + Send>(
    chunks: Vec<Chunk>,
    file: &mut SerializedFileWriter<W>,
) -> Result<(), ParquetError> {
    let mut group = file.next_row_group()?;
    for chunk in chunks {
        match chunk {
            Chunk::Doubles(bytes, summary) => group.append_column(&bytes, summary)?,
            Chunk::Other(chunk) => chunk.append_to_row_group(&mut group)?,
        }
    }
    group.close().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::parquet::read;
    use crate::table::{batch, floats};

    #[test]
    fn a_table_that_no_memory_holds_is_refused_before_it_is_read() {
        let (schema, mut bytes) = (batch(0, [("x", floats([]))]).schema(), Vec::new());
        let writer = ArrowWriter::try_new(&mut bytes, schema, None).unwrap();
        let (mut file, _) = writer.into_serialized_writer().unwrap();
        let (chunk, summary) = doubles::encode(&[0.0], file.schema_descr().column(0)).unwrap();
        let summary = ColumnCloseResult { rows_written: 1 << 50, ..summary };
        append(vec![Chunk::Doubles(chunk, summary)], &mut file).unwrap();
        file.close().unwrap();
        let error = read(bytes.into()).unwrap_err().to_string();
        assert!(error.contains("would need 8388608.00 GiB"), "{error}");
    }
}
