//! The number of atoms of each element.

use std::collections::BTreeSet;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Descriptor, Gaps, Molecule, MoleculeError, element};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CompositionParams {
    /// The elements to count, such as ["C", "H", "O"]; by default those in the data, as formulas order them.
    pub elements: Option<Vec<String>>,
}

impl CompositionParams {
    /// The first entry that is not an element, or that repeats one.
    pub fn bad_element(&self) -> Option<&str> {
        let mut seen = BTreeSet::new();
        let mut symbols = self.elements.iter().flatten().map(String::as_str);
        symbols.find(|symbol| !element::parse(symbol).is_some_and(|number| seen.insert(number)))
    }

    fn fixed(&self) -> Option<Composition> {
        let symbols = self.elements.as_ref()?;
        Some(Composition {
            elements: symbols.iter().filter_map(|symbol| element::parse(symbol)).collect(),
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Composition {
    elements: Vec<u8>,
}

impl Descriptor for Composition {
    type Params = CompositionParams;

    fn fixed_layout(params: &CompositionParams) -> Option<Self> {
        params.fixed()
    }

    fn check(params: &CompositionParams, molecule: &Molecule) -> Result<(), MoleculeError> {
        match params.fixed() {
            Some(fixed) => fixed.describe(molecule, &mut vec![0.0; fixed.elements.len()]).map(drop),
            None => molecule.atomic_numbers().map(drop),
        }
    }

    fn layout(_: &CompositionParams, molecules: &[Molecule]) -> Self {
        let add = |mut present: BTreeSet<u8>, molecule: &Molecule| {
            present.extend(molecule.atomic_numbers().unwrap_or_default().iter());
            present
        };
        let present =
            molecules.par_iter().fold(BTreeSet::new, add).reduce(BTreeSet::new, |a, b| &a | &b);
        let mut elements: Vec<u8> = present.into_iter().collect();
        elements.sort_by_key(|&number| element::hill_order(number));
        Self { elements }
    }

    fn names(&self) -> Vec<String> {
        self.elements.iter().map(|&number| format!("n_{}", element::symbol(number))).collect()
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        for &number in molecule.atomic_numbers()?.iter() {
            let column = self.elements.iter().position(|&known| known == number);
            row[column.ok_or_else(|| MoleculeError::NoColumn {
                what: element::symbol(number).into(),
            })?] += 1.0;
        }
        Ok(Gaps::new())
    }
}
