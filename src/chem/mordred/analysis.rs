//! What several families need of one molecule, each part computed once and only when asked for.

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;

use super::budget::Budget;
use super::charges::{self, Charge};
use super::crippen::{self, Contribution};
use super::families::{Family, estate};
use super::matrices::Spectra;
use super::weights::{self, Weights};
use crate::chem::Gaps;
use crate::chem::graph::{APART, Distances, Graph};

pub struct Analysis<'a> {
    graph: &'a Graph,
    families: &'a [Family],
    /// The number of atoms, every hydrogen included.
    pub all_atoms: f64,
    /// The number of bonds, those to every hydrogen included.
    pub all_bonds: f64,
    distances: OnceCell<Distances>,
    charges: OnceCell<Vec<Charge>>,
    weights: OnceCell<Vec<Weights>>,
    crippen: OnceCell<(Vec<Contribution>, Contribution)>,
    estate: OnceCell<Vec<f64>>,
    spectra: OnceCell<Spectra>,
    gaps: RefCell<Gaps>,
}

impl Deref for Analysis<'_> {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        self.graph
    }
}

impl<'a> Analysis<'a> {
    pub fn new(graph: &'a Graph, families: &'a [Family]) -> Self {
        let hydrogens = graph.hydrogens();
        Self {
            graph,
            families,
            all_atoms: (graph.size() + hydrogens) as f64,
            all_bonds: (graph.bonds.len() + hydrogens) as f64,
            distances: OnceCell::new(),
            charges: OnceCell::new(),
            weights: OnceCell::new(),
            crippen: OnceCell::new(),
            estate: OnceCell::new(),
            spectra: OnceCell::new(),
            gaps: RefCell::default(),
        }
    }

    pub fn wants(&self, family: Family) -> bool {
        self.families.contains(&family)
    }

    /// In bonds.
    pub fn distances(&self) -> &Distances {
        self.distances.get_or_init(|| self.graph.distances(|_| 1))
    }

    pub fn is_connected(&self) -> bool {
        !self.distances().from(0).contains(&APART)
    }

    /// Each atom's distance to the farthest other, which a molecule in fragments does not have.
    pub fn eccentricities(&self) -> Option<impl Iterator<Item = f64>> {
        let farthest = |atom| self.distances().from(atom).iter().fold(0, |far, &d| d.max(far));
        self.is_connected().then(|| (0..self.size()).map(move |atom| f64::from(farthest(atom))))
    }

    pub fn charges(&self) -> &[Charge] {
        self.charges.get_or_init(|| charges::gasteiger(self))
    }

    pub fn weights(&self) -> &[Weights] {
        self.weights.get_or_init(|| weights::of_atoms(self))
    }

    /// Each atom's share of logP and molar refractivity, and the molecule's with its hydrogens.
    pub fn crippen(&self) -> &(Vec<Contribution>, Contribution) {
        self.crippen.get_or_init(|| crippen::contributions(self))
    }

    pub fn estate(&self) -> &[f64] {
        self.estate.get_or_init(|| estate::indices(self))
    }

    pub fn spectra(&self) -> &Spectra {
        self.spectra.get_or_init(|| Spectra::new(self))
    }

    /// The sum of a property of the elements over all atoms, every hydrogen included.
    pub fn sum_over_elements(&self, property: impl Fn(u8) -> f64) -> f64 {
        let hydrogens = (self.all_atoms - self.size() as f64) * property(1);
        self.atoms.iter().map(|atom| property(atom.number)).sum::<f64>() + hydrogens
    }

    /// Runs a search, and reports `reason` if it spends its budget.
    pub fn search<T>(
        &self,
        reason: &'static str,
        search: impl FnOnce(&mut Budget) -> Option<T>,
    ) -> Option<T> {
        let found = search(&mut Budget::new());
        self.gaps.borrow_mut().extend(found.is_none().then_some(reason));
        found
    }

    pub fn into_gaps(self) -> Gaps {
        self.gaps.into_inner()
    }
}
