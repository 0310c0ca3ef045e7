//! The share of all atoms, hydrogens included, that are in rings or link them (Bemis and Murcko 1996).

use super::{Analysis, count, listed};
use crate::chem::graph::{Graph, Order};

pub fn names() -> Vec<String> {
    listed("fMF")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let mut in_framework: Vec<bool> = molecule.atoms.iter().map(|atom| atom.in_ring).collect();
    if molecule.rings.len() > 1 {
        mark_linkers(molecule, &mut in_framework);
    }
    row[0] = count(in_framework.iter().filter(|&&holds| holds)) / molecule.all_atoms;
}

/// Marks a shortest path between every two rings. An atom stands for the last ring that holds it.
fn mark_linkers(graph: &Graph, marked: &mut [bool]) {
    const UNSEEN: usize = usize::MAX;
    let mut owners = vec![None; graph.size()];
    for (index, ring) in graph.rings.iter().enumerate() {
        ring.atoms.iter().for_each(|&atom| owners[atom] = Some(index));
    }
    let members = |ring: usize| {
        graph.rings[ring].atoms.iter().copied().filter({
            let owners = &owners;
            move |&atom| owners[atom] == Some(ring)
        })
    };
    // Without dative bonds a linker lies on no cycle, so one search from each fragment finds all.
    let has_loops = graph.bonds.iter().any(|bond| bond.order == Order::Dative);
    let (mut sources, mut queue) = (vec![UNSEEN; graph.size()], Vec::with_capacity(graph.size()));
    for start in 0..graph.rings.len() {
        if has_loops {
            sources.fill(UNSEEN);
        }
        queue.clear();
        queue.extend(members(start).filter(|&atom| sources[atom] == UNSEEN));
        queue.iter().for_each(|&atom| sources[atom] = atom);
        let mut next = 0;
        while let Some(&atom) = queue.get(next) {
            next += 1;
            for link in graph.links(atom) {
                match owners[link.atom] {
                    _ if sources[link.atom] != UNSEEN => {}
                    None => {
                        sources[link.atom] = atom;
                        queue.push(link.atom);
                    }
                    Some(ring) => {
                        members(ring).for_each(|member| sources[member] = atom);
                        queue.extend(members(ring));
                        let mut back = atom;
                        while owners[back].is_none() {
                            (marked[back], back) = (true, sources[back]);
                        }
                    }
                }
            }
        }
    }
}
