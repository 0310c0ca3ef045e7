//! The numbers of carbons, by hybridization and by how many other carbons they bear.

use super::{Analysis, listed};
use crate::chem::graph::Hybridization;

pub fn names() -> Vec<String> {
    listed("C1SP1 C2SP1 C1SP2 C2SP2 C3SP2 C1SP3 C2SP3 C3SP3 C4SP3 HybRatio FCSP3")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let mut table = [[0.0; 6]; 4];
    let (mut carbons, mut saturated) = (0.0f64, 0.0);
    for (index, atom) in molecule.atoms.iter().enumerate().filter(|(_, atom)| atom.number == 6) {
        let hybridization = match atom.hybridization {
            Hybridization::Other => 0,
            Hybridization::Sp => 1,
            Hybridization::Sp2 => 2,
            Hybridization::Sp3 | Hybridization::Expanded => 3,
        };
        table[hybridization]
            [molecule.neighbors(index).filter(|other| other.number == 6).count().min(5)] += 1.0;
        carbons += 1.0;
        saturated += f64::from(molecule.connections(index) == 4);
    }
    row[..2].copy_from_slice(&table[1][1..3]);
    row[2..5].copy_from_slice(&table[2][1..4]);
    row[5..9].copy_from_slice(&table[3][1..5]);
    let [_, _, sp2, sp3] = table.map(|counts| counts.iter().sum::<f64>());
    row[9..].copy_from_slice(&[sp3 / (sp2 + sp3), saturated / carbons.max(1.0)]);
}
