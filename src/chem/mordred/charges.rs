//! Partial charges by equalising orbital electronegativities (Gasteiger and Marsili 1980), as in RDKit.
//!
//! An element without parameters makes the charges near it infinite or NaN.

use crate::chem::graph::{Graph, Hybridization};

const ROUNDS: usize = 12;
/// Electronegativity is a + bq + cq² at charge q.
const HYDROGEN: [f64; 3] = [7.17, 6.24, -0.56];
/// Stands in for the electronegativity of H⁺, which the polynomial would put too low.
const PROTON: f64 = 20.02;

#[derive(Clone, Copy, Default)]
pub struct Charge {
    pub own: f64,
    /// Of each hydrogen that is a count on it.
    pub hydrogen: f64,
}

pub fn gasteiger(graph: &Graph) -> Vec<Charge> {
    struct State {
        polynomial: [f64; 3],
        cation: f64,
        pull: f64,
        gain: f64,
    }
    let state = |atom| {
        let polynomial = polynomial(graph, atom);
        let cation = if graph.atoms[atom].number == 1 { PROTON } else { polynomial.iter().sum() };
        State { polynomial, cation, pull: 0.0, gain: 0.0 }
    };
    let pull = |[a, b, c]: [f64; 3], charge: f64| a + charge * (b + c * charge);
    // What a bond adds to its near end's charge, scaled by the cation of the end that gives electrons.
    let transfer =
        |excess: f64, near: f64, far: f64| excess / if excess < 0.0 { far } else { near };
    let mut states: Vec<State> = (0..graph.size()).map(state).collect();
    let mut charges = spread_formal_charges(graph);
    let mut damping = 1.0;
    for _ in 0..ROUNDS {
        damping /= 2.0;
        for ((state, charge), atom) in states.iter_mut().zip(&mut charges).zip(&graph.atoms) {
            (state.pull, state.gain) = (pull(state.polynomial, charge.own), 0.0);
            if atom.hydrogens > 0 {
                let excess = pull(HYDROGEN, charge.hydrogen) - state.pull;
                let moved = transfer(excess, state.cation, PROTON);
                state.gain = f64::from(atom.hydrogens) * moved;
                charge.hydrogen -= damping * moved;
            }
        }
        for [a, b] in graph.bonds.iter().map(|bond| bond.ends) {
            let moved =
                transfer(states[b].pull - states[a].pull, states[a].cation, states[b].cation);
            states[a].gain += moved;
            states[b].gain -= moved;
        }
        charges.iter_mut().zip(&states).for_each(|(charge, s)| charge.own += damping * s.gain);
    }
    charges
}

/// Shares a formal charge with like atoms two conjugated bonds away, as in a carboxylate.
fn spread_formal_charges(graph: &Graph) -> Vec<Charge> {
    let mut charges = vec![Charge::default(); graph.size()];
    let conjugated =
        |atom| graph.links(atom).iter().filter(|link| graph.bonds[link.bond].conjugated);
    for (index, atom) in graph.atoms.iter().enumerate().filter(|(_, atom)| atom.charge != 0) {
        if charges[index].own == 0.0 {
            let partners = conjugated(index).flat_map(|link| conjugated(link.atom));
            let group: Vec<usize> = partners
                .map(|link| link.atom)
                .filter(|&other| other != index && graph.atoms[other].number == atom.number)
                .chain([index])
                .collect();
            let total: f64 = group.iter().map(|&atom| f64::from(graph.atoms[atom].charge)).sum();
            group.iter().for_each(|&atom| charges[atom].own = total / group.len() as f64);
        }
    }
    charges
}

fn polynomial(graph: &Graph, index: usize) -> [f64; 3] {
    use Hybridization::{Expanded, Other, Sp, Sp2, Sp3};
    let atom = &graph.atoms[index];
    let oxygens = || graph.neighbors(index).filter(|other| other.number == 8).count();
    match (atom.number, atom.hybridization) {
        (1, Expanded | Other) => HYDROGEN,
        (4, Sp3) => [3.845, 6.755, 3.165],
        (4, Sp2) => [4.005, 6.725, 3.035],
        (5, Sp3) => [5.980, 6.820, 1.605],
        (5, Sp2) => [6.420, 6.807, 1.322],
        (6, Sp3) => [7.98, 9.18, 1.88],
        (6, Sp2) => [8.79, 9.32, 1.51],
        (6, Sp) => [10.39, 9.45, 0.73],
        (7, Sp3) => [11.54, 10.82, 1.36],
        (7, Sp2) => [12.87, 11.15, 0.85],
        (7, Sp) => [15.68, 11.70, -0.27],
        (8, Sp3) => [14.18, 12.92, 1.39],
        (8, Sp2) => [17.07, 13.79, 0.47],
        (9, Sp3) => [14.66, 13.85, 2.31],
        (12, Sp3) => [3.300, 5.587, 2.447],
        (12, Sp2) => [3.565, 5.572, 2.197],
        (12, Sp) => [4.040, 5.472, 1.823],
        (13, Sp3) => [5.375, 4.953, 0.867],
        (13, Sp2) => [5.795, 5.020, 0.695],
        (14, Sp3) => [7.300, 6.567, 0.657],
        (14, Sp2) => [7.905, 6.748, 0.443],
        (14, Sp) => [9.065, 7.027, -0.002],
        (15, Sp3) => [8.90, 8.24, 0.96],
        (15, Sp2) => [9.665, 8.530, 0.735],
        (16, Expanded | Other) if oxygens() == 2 => [12.00, 10.81, 1.20],
        (16, Sp3 | Expanded | Other) => [10.14, 9.13, 1.38],
        (16, Sp2) => [10.88, 9.49, 1.33],
        (17, Sp3) => [11.00, 9.69, 1.35],
        (35, Sp3) => [10.08, 8.47, 1.16],
        (53, Sp3) => [9.90, 7.96, 0.96],
        _ => [0.0; 3],
    }
}
