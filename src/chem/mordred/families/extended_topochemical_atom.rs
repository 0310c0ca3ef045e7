//! Roy and Ghosh's extended topochemical atom indices (2003), on a Kekulé structure.
//!
//! Several compare the molecule with a reference: the alkane of the same skeleton.

use super::{Analysis, count, numbered, with_means};
use crate::chem::graph::{Atom, Bond, Graph, Order};
use crate::chem::{constants, perception};

pub fn names() -> Vec<String> {
    let both = |names: &'static str| {
        names.split(' ').flat_map(|name| [format!("ETA_{name}"), format!("AETA_{name}")])
    };
    let one = |names: &'static str| names.split(' ').map(|name| format!("ETA_{name}"));
    both("alpha")
        .chain(one("shape_p shape_y shape_x"))
        .chain(both(
            "beta beta_s beta_ns beta_ns_d eta eta_L eta_R eta_RL eta_F eta_FL eta_B eta_BR",
        ))
        .chain(one("dAlpha_A dAlpha_B"))
        .chain(numbered("ETA_epsilon_", 1..6))
        .chain(one("dEpsilon_A dEpsilon_B dEpsilon_C dEpsilon_D"))
        .chain(both("dBeta"))
        .chain(one("psi_1 dPsi_A dPsi_B"))
        .collect()
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    if !molecule.is_connected() {
        return;
    }
    let (atoms, size) = (|| 0..molecule.size(), molecule.size() as f64);
    let cores: Vec<f64> = molecule.atoms.iter().map(|atom| core(atom.number)).collect();
    let epsilons: Vec<f64> = molecule.atoms.iter().map(|atom| epsilon(atom.number)).collect();
    let alpha: f64 = cores.iter().sum();
    let shapes = [1, 3, 4].map(|degree| {
        let alike = atoms().filter(|&atom| molecule.degree(atom) == degree);
        alike.map(|atom| cores[atom]).sum::<f64>() / alpha
    });

    let betas: Vec<[f64; 3]> =
        atoms().map(|atom| mobile_electrons(molecule, &epsilons, atom)).collect();
    let [sigma, pi, lone] = [0, 1, 2].map(|kind| betas.iter().map(|beta| beta[kind]).sum::<f64>());
    let (sigma, non_sigma) = (sigma / 2.0, pi / 2.0 + lone);

    let is_heavy = |atom: usize| molecule.atoms[atom].number != 1;
    let skeleton = count(atoms().filter(|&atom| is_heavy(atom)));
    // No alkane has the skeleton if an atom has more than four bonds.
    let referable = if atoms().all(|atom| molecule.degree(atom) <= 4) { 1.0 } else { f64::NAN };
    let own = composite(molecule, |atom| cores[atom] / betas[atom].iter().sum::<f64>());
    let reference = composite(molecule, |atom| {
        if is_heavy(atom) { 1.0 / molecule.heavy_degree(atom).max(1) as f64 } else { 0.0 }
    })
    .map(|sum| sum * referable);
    let unbranched = match molecule.size() {
        1 => f64::NAN,
        2 => 1.0,
        _ => std::f64::consts::SQRT_2 + 0.5 * (size - 3.0),
    };
    let branching = unbranched - reference[1];
    let with_rings = branching + 0.086 * molecule.rings.len() as f64;

    let means = mean_epsilons(molecule, &epsilons);
    let psi = alpha / (size * means[1]);

    // In the order of `names`.
    let mut rest = row;
    let mut next = |cells: usize| rest.split_off_mut(..cells).expect("a cell a name");
    with_means(next(2), [alpha], size);
    next(3).copy_from_slice(&shapes);
    with_means(next(8), [sigma + non_sigma, sigma, non_sigma, lone], size);
    with_means(next(4), own, size);
    with_means(next(4), reference, skeleton);
    with_means(next(4), [reference[0] - own[0], reference[1] - own[1]], size);
    with_means(next(4), [branching, with_rings], size);
    next(2).copy_from_slice(&parts((alpha - 0.5 * skeleton * referable) / size));
    next(5).copy_from_slice(&means);
    next(4).copy_from_slice(&[(0, 2), (0, 3), (2, 3), (1, 4)].map(|(a, b)| means[a] - means[b]));
    with_means(next(2), [non_sigma - sigma], size);
    next(1)[0] = psi;
    next(2).copy_from_slice(&parts(0.714 - psi));
}

/// The positive and the negative part.
fn parts(value: f64) -> [f64; 2] {
    [value, -value].map(|part| if part < 0.0 { 0.0 } else { part })
}

/// Alpha, a measure of size.
fn core(number: u8) -> f64 {
    let outer = constants::of(number).outer_electrons;
    if number == 1 {
        0.0
    } else {
        (f64::from(number) - outer) / (outer * (constants::period(number) - 1.0))
    }
}

/// A measure of electronegativity.
fn epsilon(number: u8) -> f64 {
    0.3 * constants::of(number).outer_electrons - core(number)
}

/// Beta: of its sigma bonds, of its other bonds, and of a lone pair beside an aromatic ring.
fn mobile_electrons(graph: &Graph, epsilons: &[f64], index: usize) -> [f64; 3] {
    let (mut sigma, mut pi) = (0.0, 0.0);
    for link in graph.links(index).iter().filter(|link| graph.atoms[link.atom].number != 1) {
        let (bond, polarity) =
            (&graph.bonds[link.bond], (epsilons[link.atom] - epsilons[index]).abs());
        sigma += if polarity <= 0.3 { 0.5 } else { 0.75 };
        let each = match polarity > 0.3 {
            _ if bond.aromatic => 2.0,
            true => 1.5,
            false => 1.0,
        };
        pi += match bond.kekule {
            Order::Single => 0.0,
            Order::Triple => 2.0 * each,
            _ => each,
        };
    }
    let atom = &graph.atoms[index];
    let resonates = !atom.in_ring
        && constants::of(atom.number).outer_electrons > f64::from(atom.valence)
        && graph.neighbors(index).any(|other| other.aromatic);
    [sigma, pi, if resonates { 0.5 } else { 0.0 }]
}

/// Eta: the sum of sqrt(gamma gamma) / distance over all pairs, and over bonded ones.
fn composite(molecule: &Analysis, gamma: impl Fn(usize) -> f64) -> [f64; 2] {
    let roots: Vec<f64> = (0..molecule.size()).map(|atom| gamma(atom).sqrt()).collect();
    let product = |a: usize, b: usize| roots[a] * roots[b];
    let all = molecule.distances().pairs().map(|(a, b, distance)| product(a, b) / distance as f64);
    [all.sum(), molecule.bonds.iter().map(|bond| product(bond.ends[0], bond.ends[1])).sum()]
}

/// Over: all atoms with hydrogens; the graph's atoms; the reference; the molecule with its carbon-carbon
/// bonds saturated; and all atoms but the hydrogens on carbon.
fn mean_epsilons(graph: &Graph, epsilons: &[f64]) -> [f64; 5] {
    let atoms = || graph.atoms.iter().enumerate();
    let heavy = || atoms().filter(|(_, atom)| atom.number != 1).map(|(index, _)| index);
    let (skeleton, heavy_sum) = (count(heavy()), heavy().map(|atom| epsilons[atom]).sum::<f64>());
    let mean = |sum: f64, hydrogens: f64| (sum + hydrogens * epsilon(1)) / (skeleton + hydrogens);
    let in_graph = graph.size() as f64 - skeleton;
    let hydrogens = in_graph + graph.hydrogens() as f64;
    let on_carbon: f64 = graph
        .atoms
        .iter()
        .filter(|atom| atom.number == 6)
        .map(|atom| f64::from(atom.all_hydrogens))
        .sum();
    let in_reference = match atoms().all(|(index, _)| graph.connections(index) <= 4) {
        true => heavy().map(|atom| 4.0 - graph.heavy_degree(atom) as f64).sum(),
        false => f64::NAN,
    };
    // A lone hydrogen atom is neither on carbon nor on another element.
    let off_carbon =
        if hydrogens == 1.0 && skeleton == 0.0 { f64::NAN } else { hydrogens - on_carbon };
    [
        mean(heavy_sum, hydrogens),
        mean(heavy_sum, in_graph),
        mean(skeleton * epsilon(6), in_reference),
        mean(
            heavy_sum,
            hydrogens_when_saturated(graph).map_or(f64::NAN, |hydrogens| hydrogens as f64),
        ),
        mean(heavy_sum, off_carbon),
    ]
}

fn hydrogens_when_saturated(graph: &Graph) -> Option<usize> {
    let joins_carbons = |bond: &Bond| bond.ends.iter().all(|&end| graph.atoms[end].number == 6);
    let has_octet = |atom: &Atom| {
        let like = i16::from(atom.number) - i16::from(atom.charge);
        match atom.number {
            6..=9 => (6..=9).contains(&like) && i16::from(atom.valence) == 10 - like,
            17 | 35 => atom.charge == 0 && atom.valence == 1,
            _ => false,
        }
    };
    // With a full shell on every atom, only the opened bonds take hydrogens.
    if graph.atoms.iter().all(has_octet) {
        let opened = graph
            .bonds
            .iter()
            .filter(|bond| joins_carbons(bond))
            .map(|bond| bond.kekule.value() as usize - 1);
        return Some(graph.hydrogens() + 2 * opened.sum::<usize>());
    }
    perception::filling_hydrogens(graph, |bond| {
        if joins_carbons(bond) { Order::Single } else { bond.kekule }
    })
}
