//! Rotatable bonds, by RDKit's strict definition, and their share of the bonds.

use super::{Analysis, count, listed};
use crate::chem::graph::{Atom, Graph, Order};

pub fn names() -> Vec<String> {
    listed("nRot RotRatio")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let rotatable = molecule.bonds.iter().filter(|bond| {
        !bond.in_ring
            && matches!(bond.order, Order::Single | Order::Aromatic)
            && bond.ends.iter().all(|&end| can_turn(molecule, end))
            && !bond.ends.iter().all(|&end| is_in_amide(molecule, end))
    });
    row[0] = count(rotatable);
    row[1] = row[0] / molecule.bonds.len() as f64;
}

/// Not if turning it would change nothing: at a chain's end, a triple bond, or three like groups.
fn can_turn(graph: &Graph, index: usize) -> bool {
    let is_methyl = |atom: &Atom| atom.is_aliphatic(&[6]) && atom.all_hydrogens == 3;
    let thrice = |test: &dyn Fn(&Atom) -> bool| {
        graph.bonded(index, Order::Single).filter(|(_, other)| test(other)).count() > 2
    };
    let is_symmetric = || {
        thrice(&is_methyl)
            || [9, 17, 35].iter().any(|&halogen| thrice(&|other| other.number == halogen))
    };
    graph.degree(index) > 1
        && graph.bonded(index, Order::Triple).next().is_none()
        && !is_methyl(&graph.atoms[index])
        && !(graph.degree(index) > 3 && graph.atoms[index].is_aliphatic(&[6]) && is_symmetric())
}

/// Whether it ends a bond outside rings between an acyl carbon and N, O or S, as in an amide or ester.
fn is_in_amide(graph: &Graph, index: usize) -> bool {
    let is_acyl = |atom: usize| {
        graph.atoms[atom].is_aliphatic(&[6])
            && graph.degree(atom) == 3
            && graph.has_bond(atom, Order::Double, &[7, 8, 16])
    };
    let is_donor = |index: usize| {
        let atom = &graph.atoms[index];
        atom.number == 7
            || atom.is_aliphatic(&[8])
            || (atom.is_aliphatic(&[16]) && graph.degree(index) > 1)
    };
    let mut links = graph
        .links(index)
        .iter()
        .filter(|link| link.order == Order::Single && !graph.bonds[link.bond].in_ring);
    links.any(|link| {
        (is_acyl(index) && is_donor(link.atom)) || (is_donor(index) && is_acyl(link.atom))
    })
}
