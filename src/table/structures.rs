//! Geometries and SMILES, a row a molecule.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, UInt8Type};
use arrow_array::{
    Array, ArrayRef, Float64Array, LargeListArray, RecordBatch, StringArray, UInt8Array,
    new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};

use super::batch;
use crate::chem::{Flaw, Geometry, Molecule};

/// Geometries as a reader collects them. A record that has none has no atoms.
#[derive(Default)]
pub struct GeometryList {
    atom_counts: Vec<usize>,
    atomic_numbers: Vec<u8>,
    positions: Vec<[f64; 3]>,
    flaws: Vec<u8>,
}

impl GeometryList {
    pub fn none(rows: usize) -> Self {
        Self { atom_counts: vec![0; rows], flaws: vec![0; rows], ..Self::default() }
    }

    pub fn push(&mut self, geometry: Geometry) {
        self.atom_counts.push(geometry.atomic_numbers.len());
        self.atomic_numbers.extend(geometry.atomic_numbers);
        self.positions.extend(geometry.positions);
        self.flaws.push(geometry.flaw.map_or(0, |flaw| flaw as u8));
    }

    pub fn append(&mut self, more: Self) {
        self.atom_counts.extend(more.atom_counts);
        self.atomic_numbers.extend(more.atomic_numbers);
        self.positions.extend(more.positions);
        self.flaws.extend(more.flaws);
    }

    pub fn scale(&mut self, factor: f64) {
        self.positions.as_flattened_mut().iter_mut().for_each(|coordinate| *coordinate *= factor);
    }

    /// Marks those that cannot be whole molecules, and are not marked yet.
    pub fn find_flaws(&mut self, smiles: Option<&StringArray>) {
        let mut start = 0;
        for (row, (&atoms, flaw)) in self.atom_counts.iter().zip(&mut self.flaws).enumerate() {
            let (atomic_numbers, positions) =
                (&self.atomic_numbers[start..][..atoms], &self.positions[start..][..atoms]);
            let smiles =
                smiles.filter(|smiles| smiles.is_valid(row)).map(|smiles| smiles.value(row));
            if *flaw == 0 && atoms > 0 {
                *flaw = Flaw::find(&Geometry { atomic_numbers, positions, flaw: None }, smiles)
                    .map_or(0, |flaw| flaw as u8);
            }
            start += atoms;
        }
    }
}

/// What is known of each molecule's structure: a geometry in ångström, a SMILES, both or neither.
#[derive(Clone, Debug)]
pub struct Structures(RecordBatch);

const ATOMIC_NUMBERS: usize = 0;
const POSITIONS: usize = 1;
const FLAW: usize = 2;
const SMILES: usize = 3;

impl Structures {
    pub(crate) fn new(
        rows: usize,
        geometries: Option<GeometryList>,
        smiles: Option<ArrayRef>,
    ) -> Self {
        let GeometryList { atom_counts, atomic_numbers, positions, flaws } =
            geometries.unwrap_or_else(|| GeometryList::none(rows));
        let list = |values: ArrayRef, per_atom: usize| -> ArrayRef {
            let item = Arc::new(Field::new_list_field(values.data_type().clone(), false));
            let offsets =
                OffsetBuffer::from_lengths(atom_counts.iter().map(|atoms| atoms * per_atom));
            Arc::new(LargeListArray::new(item, offsets, values, None))
        };
        let columns = [
            ("atomic_numbers", list(Arc::new(UInt8Array::from(atomic_numbers)), 1)),
            ("positions", list(Arc::new(Float64Array::from(positions.into_flattened())), 3)),
            ("flaw", Arc::new(UInt8Array::from(flaws))),
            ("smiles", smiles.unwrap_or_else(|| new_null_array(&DataType::Utf8, rows))),
        ];
        Self(batch(rows, columns))
    }

    /// Takes back what [`Structures::into_batch`] gave.
    pub(crate) fn from_batch(batch: RecordBatch) -> Self {
        Self(batch)
    }

    pub(crate) fn into_batch(self) -> RecordBatch {
        self.0
    }

    /// The SMILES and the geometries, each only if some row has one.
    pub(crate) fn known(&self) -> RecordBatch {
        let has_smiles = (0..self.rows()).any(|row| self.smiles(row).is_some());
        let has_atoms = (0..self.rows()).any(|row| self.geometry(row).is_some());
        let known = [(SMILES, has_smiles), (ATOMIC_NUMBERS, has_atoms), (POSITIONS, has_atoms)]
            .into_iter()
            .filter(|column| column.1);
        self.0.project(&known.map(|column| column.0).collect::<Vec<_>>()).expect("its own columns")
    }

    /// The number of molecules.
    pub fn rows(&self) -> usize {
        self.0.num_rows()
    }

    /// That of one row, if it has one.
    pub fn geometry(&self, row: usize) -> Option<Geometry<'_>> {
        let list = |column: usize| {
            let list = self.0.column(column).as_list::<i64>();
            (list.values(), list.offsets()[row] as usize..list.offsets()[row + 1] as usize)
        };
        let ((numbers, atoms), (positions, coordinates)) = (list(ATOMIC_NUMBERS), list(POSITIONS));
        (!atoms.is_empty()).then(|| Geometry {
            atomic_numbers: &numbers.as_primitive::<UInt8Type>().values()[atoms],
            positions: positions.as_primitive::<Float64Type>().values()[coordinates].as_chunks().0,
            flaw: Flaw::from_code(self.0.column(FLAW).as_primitive::<UInt8Type>().value(row)),
        })
    }

    /// All that is known of one row.
    pub fn molecule(&self, row: usize) -> Molecule<'_> {
        Molecule::new(self.geometry(row), self.smiles(row))
    }

    /// That of one row, if it has one.
    pub fn smiles(&self, row: usize) -> Option<&str> {
        let smiles = self.0.column(SMILES).as_string::<i32>();
        smiles.is_valid(row).then(|| smiles.value(row))
    }
}
