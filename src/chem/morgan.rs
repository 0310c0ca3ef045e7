//! Morgan's circular fingerprint (Rogers and Hahn 2010), with RDKit's bits.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::graph::Graph;
use super::preparation::Fragments;
use super::{Descriptor, Gaps, Molecule, MoleculeError, constants, perception};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Morgan {
    /// The radius of the largest environment, in bonds; 2 is ECFP4.
    #[schemars(range(max = 10))]
    pub radius: u32,
    /// The number of columns.
    #[schemars(range(min = 1, max = 65_536))]
    pub bits: u32,
    /// Whether a column counts its environments, instead of being 0 or 1.
    pub counts: bool,
    /// Whether a salt or mixture is described whole, or by its largest fragment.
    pub fragments: Fragments,
}

impl Default for Morgan {
    fn default() -> Self {
        Self { radius: 2, bits: 2048, counts: false, fragments: Fragments::All }
    }
}

impl Descriptor for Morgan {
    type Params = Self;

    fn check(_: &Self, molecule: &Molecule) -> Result<(), MoleculeError> {
        perception::read_skeleton(molecule.smiles()?).map(drop)
    }

    fn fixed_layout(params: &Self) -> Option<Self> {
        Some(params.clone())
    }

    fn layout(params: &Self, _: &[Molecule]) -> Self {
        params.clone()
    }

    fn names(&self) -> Vec<String> {
        (0..self.bits).map(|bit| format!("morgan_{bit}")).collect()
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        let graph = self.fragments.keep(perception::read_skeleton(molecule.smiles()?)?);
        for environment in environments(&graph, self.radius) {
            let cell = &mut row[(environment % self.bits) as usize];
            *cell = if self.counts { *cell + 1.0 } else { 1.0 };
        }
        Ok(Gaps::new())
    }
}

/// The code of each atom, and of each distinct set of bonds within `radius` of one.
fn environments(graph: &Graph, radius: u32) -> Vec<u32> {
    let mut codes: Vec<u32> = (0..graph.size()).map(|atom| atom_code(graph, atom)).collect();
    let mut found = codes.clone();
    // Each atom's bonds so far, a bit a bond, for every radius.
    let words = graph.bonds.len().div_ceil(64).max(1);
    let mut reach = vec![0u64; (radius as usize + 1) * graph.size() * words];
    let mut layers = reach.chunks_exact_mut((graph.size() * words).max(1));
    let mut inner: &[u64] = layers.next().map_or(&[], |layer| layer);
    let mut growing: Vec<usize> = (0..graph.size()).filter(|&a| graph.degree(a) > 0).collect();
    let (mut seen, mut around) = (HashSet::with_capacity(2 * graph.size()), Vec::new());
    for (step, outer) in (0..).zip(layers) {
        outer.copy_from_slice(inner);
        // An atom that has stopped growing shows its neighbours the code 0.
        let mut next = vec![0; graph.size()];
        for &atom in &growing {
            let bonds = &mut outer[atom * words..][..words];
            around.clear();
            for link in graph.links(atom) {
                bonds[link.bond / 64] |= 1 << (link.bond % 64);
                bonds
                    .iter_mut()
                    .zip(&inner[link.atom * words..])
                    .for_each(|(to, from)| *to |= from);
                around.push([link.order.code(), codes[link.atom]]);
            }
            around.sort_unstable();
            let pairs = around.iter().map(|pair| combine(0, *pair));
            next[atom] = combine(combine(step, [codes[atom]]), pairs);
        }
        (codes, inner) = (next, outer);
        // Of atoms with the same bonds, the one with the lowest code goes on.
        growing.sort_unstable_by_key(|&atom| (codes[atom], atom));
        growing.retain(|&atom| seen.insert(&inner[atom * words..][..words]));
        found.extend(growing.iter().map(|&atom| codes[atom]));
    }
    found
}

fn atom_code(graph: &Graph, index: usize) -> u32 {
    let atom = &graph.atoms[index];
    let extra_mass = (atom.mass() - constants::of(atom.number).weight) as i32;
    let invariants = [
        atom.number.into(),
        graph.connections(index) as u32,
        atom.all_hydrogens.into(),
        i32::from(atom.charge) as u32,
        extra_mass as u32,
    ];
    combine(0, invariants.into_iter().chain(atom.in_ring.then_some(1)))
}

/// Boost's 32-bit `hash_combine`, on which RDKit's bits rest.
fn combine(seed: u32, values: impl IntoIterator<Item = u32>) -> u32 {
    values.into_iter().fold(seed, |seed, value| {
        seed ^ value.wrapping_add(0x9e37_79b9).wrapping_add(seed << 6).wrapping_add(seed >> 2)
    })
}
