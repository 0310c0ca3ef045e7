//! What each cluster holds: its size, its molecules' atoms, and their properties.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::chem::element;
use crate::stages::contract::Input;
use crate::table::{ArrayRef, RecordBatch, as_floats, batch, counts, float_values, floats, texts};

/// With more different numbers of atoms than this, a column counts a range of them.
const MOST_SIZE_COLUMNS: usize = 50;

/// The number of atoms of each element.
type Formula = Vec<(u8, u32)>;

pub fn table(input: &Input, labels: &[u32], sizes: &[usize], leaders: &[u32]) -> RecordBatch {
    let mut columns = vec![
        ("cluster".to_string(), counts(0..sizes.len())),
        ("size".into(), counts(sizes.iter().copied())),
        ("leader".into(), texts(leaders.iter().map(|&row| input.ids().value(row as usize)))),
    ];
    let clusters = Clusters { labels, count: sizes.len() };
    let numeric: Vec<_> =
        input.properties().filter(|(_, values)| values.data_type().is_numeric()).collect();
    let moments = numeric.into_par_iter().filter_map(|(name, values)| {
        let [means, deviations] = clusters.moments(float_values(&as_floats(values).ok()?));
        Some([(format!("{name}_mean"), means), (format!("{name}_sd"), deviations)])
    });
    columns.par_extend(moments.flatten_iter());
    if input.has_structures() {
        columns.extend(clusters.atoms(&formulas(input)));
    }
    batch(sizes.len(), columns)
}

/// Reading every SMILES takes longer than clustering does, so the result is kept.
fn formulas(input: &Input) -> std::sync::Arc<Vec<Option<Formula>>> {
    let formula = |row| {
        let mut numbers = input.molecule(row).atomic_numbers().ok()?.into_owned();
        numbers.sort_unstable();
        Some(numbers.chunk_by(|a, b| a == b).map(|like| (like[0], like.len() as u32)).collect())
    };
    input
        .host
        .of_structures()
        .kept("formulas", || (0..input.rows()).into_par_iter().map(formula).collect())
}

struct Clusters<'a> {
    labels: &'a [u32],
    count: usize,
}

impl Clusters<'_> {
    /// Each cluster's mean and standard deviation (with n - 1), over the values that are not missing.
    fn moments(&self, values: &[f64]) -> [ArrayRef; 2] {
        let mut running = vec![(0.0, 0.0, 0.0); self.count];
        for (&label, &value) in self.labels.iter().zip(values).filter(|(_, value)| !value.is_nan())
        {
            let (count, mean, squares) = &mut running[label as usize];
            let step = value - *mean;
            *count += 1.0;
            *mean += step / *count;
            *squares += step * (value - *mean);
        }
        let above =
            |least: f64, count: f64, value: f64| if count > least { value } else { f64::NAN };
        [
            floats(running.iter().map(|&(count, mean, _)| above(0.0, count, mean))),
            floats(
                running.iter().map(|&(count, _, squares)| {
                    above(1.0, count, (squares / (count - 1.0)).sqrt())
                }),
            ),
        ]
    }

    /// The number of atoms of each element in each cluster, and of its molecules of each size.
    fn atoms(&self, formulas: &[Option<Formula>]) -> Vec<(String, ArrayRef)> {
        let known = || {
            formulas
                .iter()
                .zip(self.labels)
                .filter_map(|(formula, &label)| Some((formula.as_ref()?, label as usize)))
        };
        let size =
            |formula: &Formula| formula.iter().map(|&(_, atoms)| atoms as usize).sum::<usize>();
        let sizes: BTreeSet<usize> = known().map(|(formula, _)| size(formula)).collect();
        let span = match sizes.last() {
            Some(largest) if sizes.len() > MOST_SIZE_COLUMNS => {
                (largest + 1).div_ceil(MOST_SIZE_COLUMNS)
            }
            _ => 1,
        };
        let (mut by_element, mut by_size) = (BTreeMap::new(), BTreeMap::new());
        for (formula, label) in known() {
            by_size.entry(size(formula) / span * span).or_insert_with(|| vec![0; self.count])
                [label] += 1;
            for &(number, atoms) in formula {
                by_element.entry(number).or_insert_with(|| vec![0; self.count])[label] +=
                    atoms as usize;
            }
        }
        let mut by_element: Vec<_> = by_element.into_iter().collect();
        by_element.sort_by_key(|&(number, _)| element::hill_order(number));
        let elements = by_element
            .into_iter()
            .map(|(number, atoms)| (format!("n_{}", element::symbol(number)), counts(atoms)));
        let name = |least: usize| {
            if span == 1 {
                format!("atoms_{least}")
            } else {
                format!("atoms_{least}_{}", least + span - 1)
            }
        };
        elements
            .chain(by_size.into_iter().map(|(least, molecules)| (name(least), counts(molecules))))
            .collect()
    }
}
