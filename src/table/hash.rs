//! Content hashes: of names, types and values, never of how they are laid out in memory or a file.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, RecordBatch, downcast_primitive_array};
use arrow_schema::DataType;
use blake3::{Hash, Hasher};
use rayon::prelude::*;

use super::numbers::has_nan;
use super::{float_values, named_columns};

/// Numbers are hashed in segments of this many, counted from the top of the column. A segment of
/// one repeated value, as most of a sparse or undefined descriptor is, then costs almost nothing.
const SEGMENT: usize = 2048;

/// Equal for tables with the same names, types and values.
pub fn content_hash(table: &RecordBatch) -> Hash {
    let digests: Vec<Hash> = table.columns().par_iter().map(|column| column_hash(column)).collect();
    table_hash(table.num_rows(), named_columns(table).map(|(name, _)| name).zip(digests))
}

/// Gives the [`content_hash`] of features that arrive in blocks of rows, however they are cut.
pub struct FeatureHasher {
    rows: usize,
    columns: Vec<FloatHasher>,
}

impl FeatureHasher {
    pub fn new(width: usize) -> Self {
        Self { rows: 0, columns: vec![FloatHasher::default(); width] }
    }

    pub fn update(&mut self, block: &RecordBatch) {
        self.rows += block.num_rows();
        let columns = self.columns.par_iter_mut().zip(block.columns());
        columns.for_each(|(hasher, column)| hasher.update(float_values(column), false));
    }

    /// Takes the last block. Its tail is hashed in place, where `update` would have to copy it.
    pub fn finish(self, block: &RecordBatch) -> Hash {
        let columns = self.columns.into_par_iter().zip(block.columns());
        let digests: Vec<Hash> =
            columns.map(|(hasher, column)| hasher.finish(float_values(column))).collect();
        let names = named_columns(block).map(|(name, _)| name);
        table_hash(self.rows + block.num_rows(), names.zip(digests))
    }
}

fn table_hash<'a>(rows: usize, columns: impl Iterator<Item = (&'a str, Hash)>) -> Hash {
    let mut hasher = Hasher::new();
    hasher.update(&(rows as u64).to_le_bytes());
    for (name, digest) in columns {
        hasher
            .update(&(name.len() as u64).to_le_bytes())
            .update(name.as_bytes())
            .update(digest.as_bytes());
    }
    hasher.finalize()
}

fn column_hash(column: &dyn Array) -> Hash {
    let mut hasher = Hasher::new();
    let (kind, values) = match column.data_type() {
        DataType::Float64 => {
            return FloatHasher::default().finish(column.as_primitive::<Float64Type>().values());
        }
        DataType::LargeList(_) => {
            let list = column.as_list::<i64>();
            let lengths: Vec<u64> = list.offsets().lengths().map(|length| length as u64).collect();
            hasher.update(bytemuck::cast_slice(&lengths));
            let (first, end) = (list.offsets()[0] as usize, list.offsets()[list.len()] as usize);
            ("list".into(), column_hash(&list.values().slice(first, end - first)))
        }
        other if column.null_count() == 0 && other.is_primitive() => {
            let bytes =
                downcast_primitive_array!(column => column.values().inner().as_slice(), _ => &[]);
            (other.to_string(), blake3::hash(bytes))
        }
        other => (other.to_string(), text_hash(column)),
    };
    hasher.update(values.as_bytes()).update(kind.as_bytes()).finalize()
}

#[derive(Clone, Default)]
struct FloatHasher {
    /// The hash of the segments so far, which is the key for the next.
    chain: [u8; blake3::KEY_LEN],
    /// The start of a segment that the next block goes on with.
    pending: Vec<f64>,
}

impl FloatHasher {
    fn update(&mut self, mut values: &[f64], is_last: bool) {
        if !self.pending.is_empty() {
            let (head, rest) = values.split_at(values.len().min(SEGMENT - self.pending.len()));
            let segment = [&std::mem::take(&mut self.pending), head].concat();
            self.update(&segment, is_last);
            values = rest;
        }
        for segment in values.chunks(SEGMENT) {
            if segment.len() == SEGMENT || is_last {
                self.chain = *segment_hash(&self.chain, segment).as_bytes();
            } else {
                self.pending = segment.to_vec();
            }
        }
    }

    fn finish(mut self, values: &[f64]) -> Hash {
        self.update(values, true);
        self.chain.into()
    }
}

fn segment_hash(key: &[u8; blake3::KEY_LEN], values: &[f64]) -> Hash {
    // NaN has many bit patterns, and a file keeps none of them.
    let bits = |value: &f64| if value.is_nan() { f64::NAN } else { *value }.to_bits();
    let first = bits(&values[0]);
    let differs =
        |piece: &[f64]| piece.iter().fold(0, |any, value| any | (bits(value) ^ first)) != 0;
    if !values.chunks(64).any(differs) {
        // Ten bytes, which no list of numbers is.
        let run = [&first.to_le_bytes()[..], &(values.len() as u16).to_le_bytes()].concat();
        blake3::keyed_hash(key, &run)
    } else if has_nan(values) {
        blake3::keyed_hash(key, bytemuck::cast_slice(&values.iter().map(bits).collect::<Vec<_>>()))
    } else {
        blake3::keyed_hash(key, bytemuck::cast_slice(values))
    }
}

fn text_hash(column: &dyn Array) -> Hash {
    let text = arrow_cast::cast(column, &DataType::Utf8)
        .expect("a column of a type that can be written as text");
    let cells = text.as_string::<i32>();
    let mut bytes = Vec::with_capacity(4 * cells.len() + cells.value_data().len());
    for cell in cells {
        bytes.extend(cell.map_or(u32::MAX, |cell| cell.len() as u32).to_le_bytes());
        bytes.extend(cell.unwrap_or_default().as_bytes());
    }
    blake3::hash(&bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;
    use crate::table::{batch, counts, floats, texts};

    /// The definition, one value at a time.
    fn plain_hash(values: &[f64]) -> Hash {
        let mut chain = [0; 32];
        for segment in values.chunks(SEGMENT) {
            let mut cells = Vec::new();
            for &value in segment {
                cells.push(if value.is_nan() { f64::NAN } else { value }.to_le_bytes());
            }
            let bytes = if cells.iter().all(|cell| *cell == cells[0]) {
                [&cells[0][..], &(cells.len() as u16).to_le_bytes()].concat()
            } else {
                cells.concat()
            };
            chain = *blake3::keyed_hash(&chain, &bytes).as_bytes();
        }
        chain.into()
    }

    #[test]
    fn blocks_hash_like_the_whole_and_like_a_plain_loop() {
        for seed in 0..40 {
            let mut rng = Seed::new(seed).rng();
            let rows = if seed < 4 { seed as usize * SEGMENT } else { rng.usize(..4 * SEGMENT) };
            let columns = [(0.0, 1.0), (0.0, 3e-4), (-f64::NAN, 3e-4), (f64::NAN, 0.5)].map(
                |(usual, share)| -> Vec<f64> {
                    (0..rows).map(|_| if rng.f64() < share { rng.f64() } else { usual }).collect()
                },
            );
            let names = ["a", "b", "c", "d"];
            let table = batch(rows, names.into_iter().zip(columns.clone().map(floats)));
            let expected =
                table_hash(rows, names.into_iter().zip(columns.iter().map(|c| plain_hash(c))));
            assert_eq!(content_hash(&table), expected);
            let (mut hasher, mut done) = (FeatureHasher::new(4), 0);
            for _ in 0..rng.usize(..8) {
                let length =
                    [0, 1, SEGMENT, rng.usize(..2 * SEGMENT)][rng.usize(..4)].min(rows - done);
                hasher.update(&table.slice(done, length));
                done += length;
            }
            assert_eq!(hasher.finish(&table.slice(done, rows - done)), expected);
        }
    }

    #[test]
    fn names_types_values_and_cell_borders_all_count() {
        let tables = [
            batch(2, [("a", floats([0.0, 0.0]))]),
            batch(2, [("b", floats([0.0, 0.0]))]),
            batch(2, [("a", counts([0, 0]))]),
            batch(2, [("a", floats([0.0, f64::NAN]))]),
            batch(2, [("a", texts(["xy", ""]))]),
            batch(2, [("a", texts(["x", "y"]))]),
        ];
        let hashes: std::collections::HashSet<_> = tables.iter().map(content_hash).collect();
        assert_eq!(hashes.len(), tables.len());
    }

    #[test]
    fn memory_layout_does_not_count() {
        let whole = batch(3, [("a", floats([1.0, -f64::NAN, 3.0])), ("b", texts(["x", "y", "z"]))]);
        let tail = batch(2, [("a", floats([f64::NAN, 3.0])), ("b", texts(["y", "z"]))]);
        assert_eq!(content_hash(&whole.slice(1, 2)), content_hash(&tail));
    }
}
