//! The entropy of classes of atoms that see the same paths up to some length (Basak et al. 1984).
//!
//! All atoms count, hydrogens included, on a Kekulé structure. Mordred's walk skips atoms that an
//! earlier branch has passed, so from order 2 on its classes depend on the order of the bonds.

use super::{Analysis, numbered};
use crate::chem::constants;
use crate::chem::graph::{Graph, Order};
use crate::chem::labels::extend;
use crate::chem::mordred::budget::Budget;

const GAP: &str = "it has too many short paths to list, so InformationContent is missing";
const ORDERS: usize = 6;
/// The bits of a label that give way to a member's place, so that both sort as one number.
const PLACE: u64 = (2 * crate::chem::perception::MAX_ATOMS as u64).next_power_of_two() - 1;

/// An atom, or the hydrogens on one.
struct Member {
    labels: [u64; ORDERS],
    atoms: f64,
    mass: f64,
    number: u8,
}

pub fn names() -> Vec<String> {
    ["IC", "TIC", "SIC", "BIC", "CIC", "MIC", "ZMIC"]
        .iter()
        .flat_map(|kind| numbered(kind, 0..ORDERS))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let Some(views) = molecule.search(GAP, |budget| views(molecule, budget)) else {
        return;
    };
    let members = members(molecule, &views);
    let (atoms, log_atoms) = (molecule.all_atoms, molecule.all_atoms.log2());
    let orders: f64 = molecule.bonds.iter().map(|bond| bond.kekule.value()).sum();
    let log_bonds = (orders + molecule.hydrogens() as f64).log2();
    let mut sorted = Vec::with_capacity(members.len());
    for order in 0..ORDERS {
        sorted.clear();
        sorted.extend(
            members
                .iter()
                .enumerate()
                .map(|(index, member)| (member.labels[order] & !PLACE) | index as u64),
        );
        sorted.sort_unstable();
        let member = |key: &u64| &members[(key & PLACE) as usize];
        let [mut entropy, mut complement, mut by_mass, mut by_number] = [0.0; 4];
        for class in sorted.chunk_by(|a, b| a & !PLACE == b & !PLACE) {
            let size: f64 = class.iter().map(|key| member(key).atoms).sum();
            let log_size = if size == 1.0 { 0.0 } else { size.log2() };
            let term = size / atoms * (log_atoms - log_size);
            // Isotopes share a class, which takes the mass of its last atom.
            let last = member(&class[class.len() - 1]);
            entropy += term;
            complement += size / atoms * log_size;
            by_mass += last.mass * term;
            by_number += size * f64::from(last.number) * term;
        }
        let by_bonds = if log_bonds.is_finite() { entropy / log_bonds } else { f64::NAN };
        let values = [
            entropy,
            atoms * entropy,
            entropy / log_atoms,
            by_bonds,
            complement,
            by_mass,
            by_number,
        ];
        row[order..].iter_mut().step_by(ORDERS).zip(values).for_each(|(cell, value)| *cell = value);
    }
}

fn members(graph: &Graph, views: &[[u64; ORDERS]]) -> Vec<Member> {
    let labels = |number: u8, view: [u64; ORDERS]| {
        std::array::from_fn(|order| if order == 0 { extend(number.into(), 0) } else { view[order] })
    };
    // A hydrogen sees what its atom sees, one step later.
    let on = |atom: usize| {
        labels(1, std::array::from_fn(|order| extend(views[atom][order.saturating_sub(1)], 1)))
    };
    let mut members = Vec::with_capacity(2 * graph.size());
    members.extend(graph.atoms.iter().enumerate().map(|(index, atom)| {
        let labels = match (atom.number, graph.connections(index), graph.links(index)) {
            (1, 1, []) => on(index),
            (1, 1, [link]) if link.order == Order::Single => on(link.atom),
            _ => labels(atom.number, views[index]),
        };
        Member { labels, atoms: 1.0, mass: atom.mass(), number: atom.number }
    }));
    let bearers = graph.atoms.iter().enumerate().filter(|(_, atom)| atom.hydrogens > 0);
    let mass = constants::of(1).weight;
    members.extend(bearers.map(|(index, atom)| Member {
        labels: on(index),
        atoms: atom.hydrogens.into(),
        mass,
        number: 1,
    }));
    members
}

/// For each atom and order, a label for the paths that lead from it to the tips of its tree.
fn views(graph: &Graph, budget: &mut Budget) -> Option<Vec<[u64; ORDERS]>> {
    let kind = |number: u8, connections: usize| u64::from(number) | (connections as u64) << 8;
    let kinds: Vec<u64> = (0..graph.size())
        .map(|atom| kind(graph.atoms[atom].number, graph.connections(atom)))
        .collect();
    let step = |path, order: Order, kind: u64| extend(path, kind | (order as u64) << 32);
    let mut passed_by = vec![usize::MAX; graph.size()];
    let (mut tips, mut next) = (Vec::with_capacity(32), Vec::with_capacity(32));
    let mut views = Vec::with_capacity(graph.size());
    for root in 0..graph.size() {
        tips.clear();
        tips.push((root, extend(kinds[root], 0)));
        let mut view = [tips[0].1; ORDERS];
        let mut ended = 0u64;
        for label in &mut view[1..] {
            let mut growing = 0u64;
            for &(atom, path) in &tips {
                budget.spend(graph.degree(atom))?;
                passed_by[atom] = root;
                let (before, hydrogens) = (next.len(), u64::from(graph.atoms[atom].hydrogens));
                for link in graph.links(atom).iter().filter(|link| passed_by[link.atom] != root) {
                    let longer = step(path, graph.bonds[link.bond].kekule, kinds[link.atom]);
                    growing = growing.wrapping_add(longer);
                    next.push((link.atom, longer));
                }
                let is_end = next.len() == before && hydrogens == 0;
                let ends = if is_end {
                    path
                } else {
                    step(path, Order::Single, kind(1, 1)).wrapping_mul(hydrogens)
                };
                ended = ended.wrapping_add(ends);
            }
            *label = ended.wrapping_add(growing);
            std::mem::swap(&mut tips, &mut next);
            next.clear();
        }
        views.push(view);
    }
    Some(views)
}
