//! Electrotopological states (Kier and Hall 1990), gathered by atom type (Hall and Kier 1995).

use std::sync::LazyLock;

use super::Analysis;
use crate::chem::graph::{Graph, Order};
use crate::chem::mordred::weights;
use crate::chem::{constants, element};

/// A name lists an atom's bonds (single, double, triple, aromatic), its element and its hydrogens.
const TYPES: &str = "sLi ssBe ssssBe ssBH sssB ssssB sCH3 dCH2 ssCH2 tCH dsCH aaCH sssCH ddC tsC dssC aasC aaaC \
    ssssC sNH3 sNH2 ssNH2 dNH ssNH aaNH tN sssNH dsN aaN sssN ddsN aasN ssssN sOH dO ssO aaO sF \
    sSiH3 ssSiH2 sssSiH ssssSi sPH2 ssPH sssP dsssP sssssP sSH dS ssS aaS dssS ddssS sCl sGeH3 \
    ssGeH2 sssGeH ssssGe sAsH2 ssAsH sssAs sssdAs sssssAs sSeH dSe ssSe aaSe dssSe ddssSe sBr \
    sSnH3 ssSnH2 sssSnH ssssSn sI sPbH3 ssPbH2 sssPbH ssssPb";

static BY_ELEMENT: LazyLock<Vec<Vec<AtomType>>> = LazyLock::new(|| {
    let mut by_element: Vec<Vec<AtomType>> = (0..=u8::MAX).map(|_| Vec::new()).collect();
    for (column, name) in TYPES.split(' ').enumerate() {
        let (bonds, atom) = name.split_at(name.find(char::is_uppercase).expect("an element"));
        let (symbol, hydrogens) = match atom.split_once('H') {
            Some((symbol, number)) => (symbol, Some(number.parse().unwrap_or(1))),
            // These match with any number of hydrogens.
            None if ["Li", "Be", "B", "F", "Cl", "Br", "I"].contains(&atom) => (atom, None),
            None => (atom, Some(0)),
        };
        let order = |letter| match letter {
            's' => Order::Single,
            'd' => Order::Double,
            't' => Order::Triple,
            _ => Order::Aromatic,
        };
        let bonds = bonds.chars().map(order).map(tally).sum();
        let number = element::parse(symbol).expect("an element");
        by_element[usize::from(number)].push(AtomType { name, column, bonds, hydrogens });
    }
    by_element
});

struct AtomType {
    name: &'static str,
    column: usize,
    bonds: u32,
    hydrogens: Option<u8>,
}

pub fn names() -> Vec<String> {
    ["N", "S", "MAX", "MIN"]
        .iter()
        .flat_map(|kind| TYPES.split(' ').map(move |name| format!("{kind}{name}")))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let types = row.len() / 4;
    row[..2 * types].fill(0.0);
    for (index, (atom, &state)) in molecule.atoms.iter().zip(molecule.estate()).enumerate() {
        let bonds = molecule
            .links(index)
            .iter()
            .fold(0, |bonds: u32, link| bonds.saturating_add(tally(link.order)));
        for kind in BY_ELEMENT[usize::from(atom.number)]
            .iter()
            .filter(|kind| kind.fits(molecule, index, bonds))
        {
            let column = kind.column;
            row[column] += 1.0;
            row[types + column] += state;
            row[2 * types + column] = state.max(row[2 * types + column]);
            row[3 * types + column] = state.min(row[3 * types + column]);
        }
    }
}

/// The electrotopological state of each atom: its intrinsic state, shifted by those of the others.
pub fn indices(molecule: &Analysis) -> Vec<f64> {
    let intrinsic = |index| {
        let (atom, degree) = (&molecule.atoms[index], molecule.degree(index));
        let electrons = constants::of(atom.number).outer_electrons - f64::from(atom.hydrogens);
        if degree == 0 { 0.0 } else { weights::intrinsic_state(atom.number, electrons, degree) }
    };
    let intrinsic: Vec<f64> = (0..molecule.size()).map(intrinsic).collect();
    let mut states = vec![0.0; molecule.size()];
    molecule.distances().pairs().for_each(|(a, b, distance)| {
        let shift = (intrinsic[a] - intrinsic[b]) / (distance + 1).pow(2) as f64;
        states[a] += shift;
        states[b] -= shift;
    });
    states.iter_mut().zip(intrinsic).for_each(|(state, intrinsic)| *state += intrinsic);
    states
}

/// Sums of these count an atom's bonds of each order, in four bits each.
fn tally(order: Order) -> u32 {
    1 << (4 * order as u32)
}

impl AtomType {
    fn fits(&self, graph: &Graph, index: usize, bonds: u32) -> bool {
        let atom = &graph.atoms[index];
        let is_oxide =
            |other: usize| graph.atoms[other].is_aliphatic(&[8]) && graph.connections(other) == 1;
        // Two bare oxygens on bonds of any order, and beside them so many single bonds.
        let is_dioxide = |singles: usize| {
            let links = graph.links(index);
            let others = || links.iter().filter(|link| !is_oxide(link.atom));
            !atom.aromatic
                && links.len() == 2 + singles
                && others().count() <= singles
                && others().all(|link| link.order == Order::Single)
                && graph.bonded(index, Order::Single).count() >= singles
        };
        self.hydrogens.is_none_or(|hydrogens| hydrogens == atom.all_hydrogens)
            && match self.name {
                "ddsN" => is_dioxide(1),
                "ddssS" => is_dioxide(2),
                "aasN" => bonds == self.bonds || bonds == 3 * tally(Order::Aromatic),
                _ => bonds == self.bonds,
            }
    }
}
