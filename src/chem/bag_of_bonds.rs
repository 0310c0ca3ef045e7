//! The bag of bonds (Hansen et al. 2015): the Coulomb matrix's entries, grouped by their elements.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::coulomb::CoulombMatrix;
use super::{Descriptor, Gaps, Molecule, MoleculeError, element};

/// Two elements, the heavier first, or one for the diagonal.
type Bag = (u8, Option<u8>);

/// Each bag's entries by falling size, padded with zeros to the most that any molecule has.
#[derive(Debug, Serialize, Deserialize)]
pub struct BagOfBonds {
    /// The first column and the size of each bag.
    bags: BTreeMap<Bag, (usize, usize)>,
}

impl Descriptor for BagOfBonds {
    type Params = ();

    fn check((): &(), molecule: &Molecule) -> Result<(), MoleculeError> {
        molecule.geometry()?.check()
    }

    fn layout((): &(), molecules: &[Molecule]) -> Self {
        let mut sizes: BTreeMap<Bag, usize> = BTreeMap::new();
        let mut grow = |bag: Bag, size: usize| {
            let known = sizes.entry(bag).or_default();
            *known = size.max(*known);
        };
        for counts in
            molecules.iter().filter_map(|molecule| Some(molecule.geometry?.element_counts()))
        {
            for (&heavier, &count) in &counts {
                grow((heavier, None), count);
                grow((heavier, Some(heavier)), count * (count - 1) / 2);
                counts
                    .range(..heavier)
                    .for_each(|(&lighter, &others)| grow((heavier, Some(lighter)), count * others));
            }
        }
        let mut end = 0;
        let place = |(bag, size): (Bag, usize)| {
            end += size;
            (bag, (end - size, size))
        };
        Self { bags: sizes.into_iter().map(place).collect() }
    }

    fn names(&self) -> Vec<String> {
        let names = |(&bag, &(_, size)): (&Bag, &(usize, usize))| {
            (1..=size).map(move |rank| format!("bob_{}_{rank}", label(bag)))
        };
        self.bags.iter().flat_map(names).collect()
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        let geometry = molecule.geometry()?;
        let (matrix, numbers) = (CoulombMatrix::of(&geometry), geometry.atomic_numbers);
        let mut entries: Vec<(Bag, f64)> =
            Vec::with_capacity(numbers.len() * (numbers.len() + 1) / 2);
        for (i, &own) in numbers.iter().enumerate() {
            entries.push(((own, None), matrix.at(i, i)));
            entries.extend(
                (0..i).map(|j| ((own.max(numbers[j]), Some(own.min(numbers[j]))), matrix.at(i, j))),
            );
        }
        // The entries are positive, so their bits sort as they do.
        entries.sort_unstable_by_key(|&(bag, value)| (bag, !value.to_bits()));
        for entries in entries.chunk_by(|a, b| a.0 == b.0) {
            let bag = entries[0].0;
            let place = self.bags.get(&bag).filter(|&&(_, size)| entries.len() <= size);
            let &(start, _) = place.ok_or_else(|| MoleculeError::NoColumn {
                what: format!("{} entries for {}", entries.len(), label(bag)),
            })?;
            row[start..].iter_mut().zip(entries).for_each(|(cell, entry)| *cell = entry.1);
        }
        Ok(Gaps::new())
    }
}

fn label((heavier, lighter): Bag) -> String {
    element::joined([heavier].into_iter().chain(lighter))
}
