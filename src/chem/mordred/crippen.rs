//! Atomic contributions to logP and molar refractivity (Wildman and Crippen 1999), typed as in RDKit.
//!
//! An atom takes the first type that fits. The comments give the paper's names of the types.

use crate::chem::graph::{Atom, Graph, Order};

/// logP and molar refractivity.
pub type Contribution = [f64; 2];

const HETERO: &[u8] = &[7, 8, 9, 15, 16, 17, 35, 53];

/// Each atom's, and the sum with every hydrogen's.
pub fn contributions(graph: &Graph) -> (Vec<Contribution>, Contribution) {
    let each: Vec<Contribution> = (0..graph.size()).map(|atom| of_atom(graph, atom)).collect();
    let mut total = [0.0; 2];
    for (index, (own, atom)) in each.iter().zip(&graph.atoms).enumerate() {
        let on_it = if atom.hydrogens > 0 { hydrogen(graph, index, None) } else { [0.0; 2] };
        total = [0, 1].map(|i| total[i] + own[i] + f64::from(atom.hydrogens) * on_it[i]);
    }
    (each, total)
}

/// Counts of the neighbours that single or aromatic bonds lead to, hydrogen left out.
#[derive(Default)]
struct Around {
    aliphatic: u8,
    aliphatic_carbons: u8,
    aliphatic_hetero: u8,
    aromatic: u8,
    aromatic_carbons: u8,
}

impl Around {
    fn of(graph: &Graph, atom: usize) -> Self {
        let mut around = Self::default();
        for (_, other) in plainly_bonded(graph, atom).filter(|(_, other)| other.number != 1) {
            let add = |count: &mut u8, holds: bool| *count = count.saturating_add(holds.into());
            add(&mut around.aliphatic, !other.aromatic);
            add(&mut around.aliphatic_carbons, other.is_aliphatic(&[6]));
            add(&mut around.aliphatic_hetero, other.is_aliphatic(HETERO));
            add(&mut around.aromatic, other.aromatic);
            add(&mut around.aromatic_carbons, other.aromatic && other.number == 6);
        }
        around
    }

    fn heavy(&self) -> u8 {
        self.aliphatic.saturating_add(self.aromatic)
    }
}

fn plainly_bonded(graph: &Graph, atom: usize) -> impl Iterator<Item = (usize, &Atom)> {
    let is_plain = |order| matches!(order, Order::Single | Order::Aromatic);
    let links = graph.links(atom).iter().filter(move |link| is_plain(link.order));
    links.map(|link| (link.atom, &graph.atoms[link.atom]))
}

fn has(graph: &Graph, atom: usize, order: Order, test: impl Fn(&Atom) -> bool) -> bool {
    graph.bonded(atom, order).any(|(_, other)| test(other))
}

fn is_heavy_aliphatic(atom: &Atom) -> bool {
    !atom.aromatic && atom.number != 1
}

fn of_atom(graph: &Graph, index: usize) -> Contribution {
    let atom = &graph.atoms[index];
    match (atom.number, atom.charge) {
        (1, _) => match plainly_bonded(graph, index).next() {
            Some((on, _)) => hydrogen(graph, on, Some(index)),
            None if atom.hydrogens > 0 => hydrogen(graph, index, None),
            None => [0.1125, 1.112],
        },
        (6, _) if atom.aromatic => aromatic_carbon(graph, index),
        (6, _) => aliphatic_carbon(graph, index),
        (7, _) => nitrogen(graph, index),
        (8, _) => oxygen(graph, index),
        (9, 0) => [0.4202, 1.108],
        (17, 0) => [0.6895, 5.853],
        (35, 0) => [0.8456, 8.927],
        (53, 0) => [0.8857, 14.02],
        (9 | 17 | 35 | 53, -1) | (53, 1..=3) | (3 | 11 | 19 | 37 | 55, 1) => [-2.996, 0.0],
        (15, _) => [0.8612, 6.92],
        (16, _) if atom.aromatic => [0.6237, 6.691],
        (16, -4..=-1 | 1..=3 | 5 | 6) => [-0.0024, 7.365],
        (16, 0) if graph.has_bond(index, Order::Double, &[7, 8, 15, 16]) => [-0.0024, 7.365],
        (16, _) => [0.6482, 7.591],
        (3..=5 | 11..=14 | 19 | 20 | 31..=34 | 37 | 38 | 49..=52 | 55 | 56 | 81..=84, _) => {
            [-0.3808, 5.754]
        }
        (21..=30 | 39..=48 | 72..=80, _) => [-0.0025, 0.0],
        _ => [0.0; 2],
    }
}

fn aliphatic_carbon(graph: &Graph, index: usize) -> Contribution {
    let (hydrogens, around) = (graph.atoms[index].all_hydrogens, Around::of(graph, index));
    let saturated = graph.connections(index) == 4;
    let doubles = graph.bonded(index, Order::Double).filter(|(_, c)| c.is_aliphatic(&[6])).count();
    let is_unusual = |atom: &Atom| is_heavy_aliphatic(atom) && atom.number != 6;
    match (hydrogens, around.aliphatic_carbons, around.aliphatic) {
        (4, ..) | (3, 1.., _) | (2, 2.., _) => return [0.1441, 2.503], // C1
        (1, 3.., _) | (_, 4.., _) => return [0.0, 2.433],              // C2
        _ if around.aliphatic_hetero == 0 => {}
        (3, ..) => return [-0.2035, 2.753], // C3
        (2, _, 2..) if saturated => return [-0.2035, 2.753],
        (1, _, 3..) | (0, _, 4..) if saturated => return [-0.2051, 2.731], // C4
        _ => {}
    }
    if has(graph, index, Order::Double, is_unusual) {
        return [-0.2783, 5.007]; // C5
    }
    match (doubles, hydrogens, around.aliphatic) {
        (2.., ..) | (1, 2, _) | (1, 1, 1..) | (1, 0, 2..) => return [0.1551, 3.513], // C6
        _ => {}
    }
    if graph.connections(index) == 2 && has(graph, index, Order::Triple, is_heavy_aliphatic) {
        return [0.0017, 3.888]; // C7
    }
    let beside_carbon_ring = around.aromatic_carbons > 0;
    match hydrogens {
        _ if around.aromatic == 0 => {}
        3 if beside_carbon_ring => return [0.08452, 2.464], // C8
        3 => return [-0.1444, 2.412],                       // C9
        2 if saturated => return [-0.0516, 2.488],          // C10
        1 if saturated => return [0.1193, 2.582],           // C11
        0 if saturated => return [-0.0967, 2.576],          // C12
        _ => {}
    }
    let is_styrene = doubles > 0
        && around.aromatic > 0
        && (around.aliphatic > 0 || hydrogens == 1 || (beside_carbon_ring && around.aromatic > 1));
    if is_styrene || has(graph, index, Order::Double, |c| c.aromatic && c.number == 6) {
        [0.264, 4.305] // C26
    } else if saturated && around.aliphatic > around.aliphatic_carbons + around.aliphatic_hetero {
        [0.2148, 2.693] // C27
    } else {
        [0.08129, 3.243]
    }
}

fn aromatic_carbon(graph: &Graph, index: usize) -> Contribution {
    let hydrogens = graph.atoms[index].all_hydrogens;
    let bears = |element| graph.has_bond(index, Order::Single, &[element]);
    let is_unusual =
        |atom: &Atom| !atom.aromatic && !matches!(atom.number, 1 | 6..=9 | 16 | 17 | 35 | 53);
    match graph.bonded(index, Order::Aromatic).count() {
        _ if hydrogens == 0 && has(graph, index, Order::Single, is_unusual) => [-0.5443, 4.041], // C13
        _ if bears(9) => [0.0, 3.257],         // C14
        _ if bears(17) => [0.245, 3.564],      // C15
        _ if bears(35) => [0.198, 3.18],       // C16
        _ if bears(53) => [0.0, 3.104],        // C17
        _ if hydrogens == 1 => [0.1581, 3.35], // C18
        3.. => [0.2955, 4.346],                // C19
        2 if has(graph, index, Order::Single, |atom| atom.aromatic) => [0.2713, 3.904], // C20
        2 if bears(6) => [0.136, 3.509],       // C21
        2 if bears(7) => [0.4619, 4.067],      // C22
        2 if bears(8) => [0.5437, 3.853],      // C23
        2 if bears(16) => [0.1893, 2.673],     // C24
        2 if graph.has_bond(index, Order::Double, &[6, 7, 8]) => [-0.8186, 3.135], // C25
        _ => [0.08129, 3.243],
    }
}

/// A hydrogen on the atom `on`. It is `itself` if it is an atom of the graph.
fn hydrogen(graph: &Graph, on: usize, itself: Option<usize>) -> Contribution {
    const ALCOHOL: Contribution = [-0.2677, 1.395]; // H2
    const AMINE: Contribution = [0.2142, 0.9627]; // H3
    let atom = &graph.atoms[on];
    let beyond = |test: &dyn Fn(usize, &Atom) -> bool| {
        plainly_bonded(graph, on).any(|(index, other)| Some(index) != itself && test(index, other))
    };
    let holds_alcohol = |index, other: &Atom| match other.number {
        6 => other.aromatic || graph.connections(index) == 4,
        number => !matches!(number, 7 | 8 | 16),
    };
    let holds_acid = |index, other: &Atom| {
        let is_partner = |far: &Atom| matches!(far.number, 6 | 7) || far.is_aliphatic(&[8, 16]);
        other.is_aliphatic(&[8, 16])
            || (other.is_aliphatic(&[6]) && has(graph, index, Order::Double, is_partner))
    };
    match atom.number {
        1 | 6 => [0.123, 1.057], // H1
        7 => AMINE,
        8 if atom.aromatic => [0.1125, 1.112],
        8 if atom.all_hydrogens > 1 || beyond(&holds_alcohol) => ALCOHOL,
        8 if beyond(&|_, other| other.number == 7) => AMINE,
        8 if beyond(&holds_acid) => [0.298, 1.805], // H4
        8 => [0.1125, 1.112],
        _ => ALCOHOL,
    }
}

fn nitrogen(graph: &Graph, index: usize) -> Contribution {
    let (atom, around) = (&graph.atoms[index], Around::of(graph, index));
    let doubly = |test: &dyn Fn(&Atom) -> bool| has(graph, index, Order::Double, test);
    let double = doubly(&|other| other.number != 1);
    let triple = has(graph, index, Order::Triple, is_heavy_aliphatic);
    let is_quaternary = || {
        around.aliphatic >= 4
            || (doubly(&is_heavy_aliphatic) && around.aliphatic > 0 && around.heavy() > 1)
            || (doubly(&|other| other.number == 6) && doubly(&|other| other.number == 7))
    };
    let is_azide = || {
        let ends = graph.bonded(index, Order::Double).filter(|(_, end)| end.is_aliphatic(&[7]));
        ends.count() > 1 && doubly(&|end| end.is_aliphatic(&[7]) && (-3..0).contains(&end.charge))
    };
    match (atom.charge, atom.all_hydrogens) {
        (0, _) if atom.aromatic => [-0.3239, 2.202],  // N11
        (1..=3, _) if atom.aromatic => [-1.119, 0.0], // N12
        _ if atom.aromatic => [-0.4806, 2.134],
        (0, 2) if around.aliphatic > 0 => [-1.019, 2.262], // N1
        (0, 1) if around.aliphatic > 1 => [-0.7096, 2.173], // N2
        (0, 2) if around.aromatic > 0 => [-1.027, 2.827],  // N3
        (0, 1) if around.heavy() > 1 => [-0.5188, 3.0],    // N4
        (0, 1) if double => [0.08387, 1.757],              // N5
        (0, _) if double && around.heavy() > 0 => [0.1836, 2.428], // N6
        (0, _) if around.aliphatic > 2 => [-0.3187, 1.839], // N7
        (0, _) if around.heavy() > 2 => [-0.4458, 2.819],  // N8
        (0, _) if triple => [0.01508, 1.725],              // N9
        (1..=3, 1..=3) => [-1.95, 0.0],                    // N10
        (1..=3, 0) if is_quaternary() => [-0.3396, 0.2604], // N13
        (1..=3, _) if triple || is_azide() => [0.2887, 3.359], // N14
        (-3..=-1, _) => [0.2887, 3.359],
        _ => [-0.4806, 2.134],
    }
}

fn oxygen(graph: &Graph, index: usize) -> Contribution {
    const OTHER: Contribution = [-0.1188, 0.6865];
    const OXIDE: Contribution = [0.0335, 3.367]; // O5
    const SULFOXIDE: Contribution = [-0.3339, 0.7774]; // O6
    let (atom, around) = (&graph.atoms[index], Around::of(graph, index));
    if atom.aromatic {
        return [0.1552, 1.08]; // O1
    } else if matches!(atom.all_hydrogens, 1 | 2) {
        return [-0.2893, 0.8238]; // O2
    } else if around.aliphatic > 1 {
        return [-0.0684, 1.085]; // O3
    } else if around.heavy() > 1 {
        return [-0.4195, 1.182]; // O4
    }
    let double = graph.bonded(index, Order::Double).next();
    let single = plainly_bonded(graph, index).next();
    let is_anion = (-3..0).contains(&atom.charge) && graph.connections(index) == 1;
    let is_carboxyl =
        |at, c: &Atom| c.is_aliphatic(&[6]) && graph.has_bond(at, Order::Double, &[8]);
    match (double, single) {
        (Some((_, other)), _) if matches!(other.number, 7 | 8) => OXIDE,
        (_, Some((_, other))) if is_anion && other.number == 7 => OXIDE,
        (_, Some((_, other))) if is_anion && other.number == 16 && atom.charge > -3 => SULFOXIDE,
        (Some((_, s)), _) if s.number == 16 && s.charge == 0 && atom.charge == 0 => SULFOXIDE,
        (_, Some((at, other))) if atom.charge == -1 && is_carboxyl(at, other) => [-1.326, 0.0], // O12
        (_, Some((_, other))) if is_anion && other.number != 1 => [-1.189, 0.0], // O7
        (Some((_, other)), _) if other.number == 6 && other.aromatic => [0.1788, 3.135], // O8
        (Some((carbon, other)), _) if other.number == 6 => carbonyl(graph, carbon).unwrap_or(OTHER),
        _ => OTHER,
    }
}

fn carbonyl(graph: &Graph, carbon: usize) -> Option<Contribution> {
    let (hydrogens, around) = (graph.atoms[carbon].all_hydrogens, Around::of(graph, carbon));
    let oxygens = graph.bonded(carbon, Order::Double).filter(|(_, o)| o.is_aliphatic(&[8])).count();
    let carbons = around.aliphatic_carbons + around.aromatic_carbons;
    if (hydrogens == 1 && graph.has_bond(carbon, Order::Single, &[6, 7, 8]))
        || (around.aliphatic_carbons > 0 && around.aliphatic > 1)
        || hydrogens == 2
        || oxygens == 2
    {
        Some([-0.1526, 0.0]) // O9
    } else if (hydrogens == 1 && around.aromatic_carbons > 0)
        || (carbons > 0 && around.aromatic > 0 && around.heavy() > 1)
    {
        Some([0.1129, 0.2215]) // O10
    } else {
        (around.heavy() - carbons > 1).then_some([0.4833, 0.389]) // O11
    }
}
