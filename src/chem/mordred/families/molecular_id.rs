//! Randić's identification numbers (1984): sums over all simple paths, each weighted by its atoms' degrees.

use super::{Analysis, with_means};
use crate::chem::constants;
use crate::chem::graph::Graph;
use crate::chem::mordred::budget::Budget;

const GAP: &str = "its rings have too many paths to search, so MolecularId is missing";
/// Mordred extends no path that weighs this little.
const NEGLIGIBLE: f64 = 1e-10;

pub fn names() -> Vec<String> {
    ["", "_h", "_C", "_N", "_O", "_X"]
        .iter()
        .flat_map(|atoms| [format!("MID{atoms}"), format!("AMID{atoms}")])
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let search = || molecule.search(GAP, |budget| atom_ids(molecule, budget));
    let Some(ids) = molecule.is_connected().then(search).flatten() else {
        return;
    };
    let mut sums = [0.0; 6];
    for (id, atom) in ids.iter().zip(&molecule.atoms) {
        let number = atom.number;
        let member = [
            true,
            number != 1 && number != 6,
            number == 6,
            number == 7,
            number == 8,
            constants::is_halogen(number),
        ];
        sums.iter_mut()
            .zip(member)
            .for_each(|(sum, member)| *sum += if member { *id } else { 0.0 });
    }
    with_means(row, sums, molecule.size() as f64);
}

fn atom_ids(graph: &Graph, budget: &mut Budget) -> Option<Vec<f64>> {
    let roots: Vec<f64> =
        (0..graph.size()).map(|atom| 1.0 / (graph.degree(atom) as f64).sqrt()).collect();
    let mut search = Search { graph, roots, budget };
    (0..graph.size()).map(|atom| Some(1.0 + search.extend(atom, 1.0)? / 2.0)).collect()
}

struct Search<'a> {
    graph: &'a Graph,
    /// One over the root of each atom's degree, or 0 while it is on the path.
    roots: Vec<f64>,
    budget: &'a mut Budget,
}

impl Search<'_> {
    /// The weight of all longer paths that start with the one that ends here.
    fn extend(&mut self, atom: usize, weight: f64) -> Option<f64> {
        self.budget.spend(self.graph.degree(atom))?;
        let root = std::mem::take(&mut self.roots[atom]);
        let mut sum = 0.0;
        for link in self.graph.links(atom) {
            let onward = self.roots[link.atom];
            let longer = weight * root * onward;
            sum += longer;
            // A root of 1 is the end of a chain.
            if longer > NEGLIGIBLE && onward < 1.0 {
                sum += self.extend(link.atom, longer)?;
            }
        }
        self.roots[atom] = root;
        Some(sum)
    }
}
