//! Tables to and from Parquet, with columns encoded and decoded in parallel.

mod doubles;
mod read;
mod write;

pub use parquet::errors::ParquetError;
pub(crate) use read::read_file;
pub use read::{ReadError, read};
pub use write::write;
pub(crate) use write::{group_rows, write_blocks};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chem::Geometry;
    use crate::learn::Seed;
    use crate::table::{GeometryList, Structures, batch, content_hash, counts, floats, texts};

    /// The decoder is the library's, so it is a witness for our encoder.
    #[test]
    fn every_kind_of_number_column_reads_back_from_blocks() {
        for seed in 0..12 {
            let mut rng = Seed::new(seed).rng();
            let rows = if seed == 0 { 140_000 } else { rng.usize(1..3000) };
            let mut columns = vec![("id".to_string(), counts(0..rows))];
            for distinct in [1, 2, 3, 200, 1000, 30_000, u32::MAX] {
                for (usual, share) in [(0.0, 0.0), (0.0, 0.99), (f64::NAN, 0.01), (f64::NAN, 0.99)]
                {
                    let mut draw = |row: usize| {
                        let range =
                            distinct.min(if row < 600 { distinct / 999 + 9 } else { distinct });
                        if rng.f64() < share { usual } else { f64::from(rng.u32(..range)) / -7.0 }
                    };
                    columns.push((format!("c{}", columns.len()), floats((0..rows).map(&mut draw))));
                }
            }
            columns.push(("dense".into(), floats((0..rows).map(|_| rng.f64()))));
            columns.push(("missing".into(), floats(vec![f64::NAN; rows])));
            let (table, cut) = (batch(rows, columns), rng.usize(..=rows.min(2000)));
            let blocks = [table.slice(0, cut), table.slice(0, 0), table.slice(cut, rows - cut)];
            let mut bytes = Vec::new();
            write_blocks(blocks.into_iter().map(Ok), &mut bytes).unwrap();
            assert_eq!(content_hash(&read(bytes.into()).unwrap()), content_hash(&table));
        }
    }

    #[test]
    fn a_table_reads_back_with_the_same_content() {
        let mut geometries = GeometryList::default();
        geometries.push(Geometry {
            atomic_numbers: &[1, 8],
            positions: &[[0.0; 3], [1.0, 2.0, 3.0]],
            flaw: Some(crate::chem::Flaw::Periodic),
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
