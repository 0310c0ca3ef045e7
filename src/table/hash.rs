//! Content hashes: of names, types and values, never of how they are laid out in memory or a file.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, RecordBatch, downcast_primitive_array};
use arrow_schema::DataType;
use blake3::{Hash, Hasher};
use rayon::prelude::*;

use super::named_columns;
use super::numbers::has_nan;

pub fn content_hash(table: &RecordBatch) -> Hash {
    let digests: Vec<Hash> = table.columns().par_iter().map(|column| column_hash(column)).collect();
    let mut hasher = Hasher::new();
    hasher.update(&(table.num_rows() as u64).to_le_bytes());
    for ((name, _), digest) in named_columns(table).zip(digests) {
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
            ("float".into(), float_hash(column.as_primitive::<Float64Type>().values()))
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

fn float_hash(values: &[f64]) -> Hash {
    if !has_nan(values) {
        return blake3::hash(bytemuck::cast_slice(values));
    }
    // NaN has many bit patterns, and a file keeps none of them.
    let uniform: Vec<f64> =
        values.iter().map(|&value| if value.is_nan() { f64::NAN } else { value }).collect();
    blake3::hash(bytemuck::cast_slice(&uniform))
}

fn text_hash(column: &dyn Array) -> Hash {
    let text = arrow_cast::cast(column, &DataType::Utf8)
        .expect("a column of a type that can be written as text");
    let mut bytes = Vec::new();
    for cell in text.as_string::<i32>() {
        bytes.extend(cell.map_or(u32::MAX, |cell| cell.len() as u32).to_le_bytes());
        bytes.extend(cell.unwrap_or_default().as_bytes());
    }
    blake3::hash(&bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{batch, counts, floats, texts};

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
