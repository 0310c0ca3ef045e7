//! The searches against plain enumeration, on random molecules. Mordred's own values are in `tests/`.

use std::collections::HashMap;

use super::*;
use crate::chem::graph::Graph;
use crate::learn::random::{Rng, Seed};

type Row = HashMap<String, f64>;

fn describe(smiles: &str) -> Row {
    let values = Mordred::all().values(smiles).unwrap();
    values.iter().map(|(name, value)| (name.into(), value)).collect()
}

fn bits(descriptor: &Mordred, smiles: &str) -> Vec<u64> {
    descriptor.values(smiles).unwrap().as_slice().iter().map(|value| value.to_bits()).collect()
}

/// Valid molecules, made by joining random pieces and closing random rings.
fn random_molecules(count: usize, most_pieces: usize) -> Vec<String> {
    const PIECES: &str = "C C C C C N N O S P B [Si] (C) (O) (N) (F) (Cl) (=O) (=S) =C =N #C \
                          [N+] ([O-]) ([2H]) c9ccccc9 c9ccncc9 c9nnnn9 c9ccc(=O)[nH]c9 c9cscc9";
    let pieces: Vec<&str> = PIECES.split_whitespace().collect();
    let draw = |rng: &mut Rng| {
        let chain = (0..rng.usize(..most_pieces)).map(|_| pieces[rng.usize(..pieces.len())]);
        let mut chain: Vec<String> = ["C"].into_iter().chain(chain).map(String::from).collect();
        for ring in 1..rng.usize(1..5) {
            for end in [(); 2].map(|()| rng.usize(..chain.len())) {
                chain[end] += &ring.to_string();
            }
        }
        chain.concat()
    };
    let mut rng = Seed::new(1).rng();
    let drawn = std::iter::repeat_with(|| draw(&mut rng));
    drawn.filter(|smiles| perception::read(smiles).is_ok()).take(count).collect()
}

/// Those of one fragment without hydrogen atoms, whose subsets of bonds can all be tried.
fn small_molecules() -> impl Iterator<Item = (Graph, Row)> {
    random_molecules(300, 9).into_iter().filter_map(|smiles| {
        let graph = perception::read(&smiles).unwrap();
        let is_plain = graph.atoms.iter().all(|atom| atom.number != 1);
        (is_plain && (1..13).contains(&graph.bonds.len())).then(|| (graph, describe(&smiles)))
    })
}

/// Every connected set of bonds, as each atom's degree in it.
fn subgraphs(graph: &Graph) -> impl Iterator<Item = (usize, Vec<usize>)> {
    (1u32..1 << graph.bonds.len()).filter_map(|set| {
        let bonds = graph.bonds.iter().enumerate().filter(|(bond, _)| set >> bond & 1 == 1);
        let bonds: Vec<[usize; 2]> = bonds.map(|(_, bond)| bond.ends).collect();
        let mut reached = 1u32 << bonds[0][0];
        for &[a, b] in bonds.iter().cycle().take(bonds.len().pow(2)) {
            let ends = 1 << a | 1 << b;
            reached |= if reached & ends == 0 { 0 } else { ends };
        }
        let mut degrees = vec![0; graph.size()];
        bonds.iter().flatten().for_each(|&atom| degrees[atom] += 1);
        bonds.iter().all(|[a, _]| reached >> a & 1 == 1).then_some((bonds.len(), degrees))
    })
}

#[test]
fn subgraphs_and_paths_equal_those_of_trying_every_set_of_bonds() {
    let mut with_rings = 0;
    for (graph, row) in small_molecules() {
        let mut expected = Row::new();
        let mut longest = HashMap::new();
        for (bonds, degrees) in subgraphs(&graph) {
            let atoms: Vec<usize> = (0..graph.size()).filter(|&atom| degrees[atom] > 0).collect();
            let weight: f64 = atoms.iter().map(|&a| (graph.degree(a) as f64).powf(-0.5)).product();
            let shape = match degrees.iter().max() {
                _ if atoms.len() <= bonds => "ch",
                Some(..3) => "p",
                _ if degrees.contains(&2) => "pc",
                _ => "c",
            };
            *expected.entry(format!("X{shape}-{bonds}d")).or_default() += weight;
            if shape == "p" {
                let ends: Vec<usize> = atoms.into_iter().filter(|&a| degrees[a] == 1).collect();
                let id = weight.powi(2)
                    * (graph.degree(ends[0]) as f64 * graph.degree(ends[1]) as f64).sqrt();
                *expected.entry("MID".into()).or_insert(graph.size() as f64) += id;
                *expected.entry(format!("MPC{bonds}")).or_default() += 1.0;
                let known = longest.entry(ends).or_insert(0);
                *known = bonds.max(*known);
            }
        }
        expected.insert("DetourIndex".into(), longest.values().sum::<usize>() as f64);
        for (name, value) in expected.iter().filter(|(name, _)| row.contains_key(*name)) {
            assert!((row[name] - value).abs() < 1e-9, "{name}: {} is not {value}", row[name]);
        }
        with_rings += usize::from(graph.rings.len() > 1);
    }
    assert!(with_rings > 10);
}

#[test]
fn every_spelling_gives_the_same_bits() {
    let all = Mordred::all();
    for (seed, smiles) in (1..).zip(random_molecules(300, 14)) {
        let other = perception::respelled(&smiles, seed).unwrap();
        assert!(bits(&all, &smiles) == bits(&all, &other), "{smiles} {other}");
    }
}

#[test]
fn crippen_types_equal_those_of_matching_the_patterns() {
    let descriptor = Mordred::families(["slogp"]).unwrap();
    for smiles in random_molecules(1000, 10) {
        let ours = descriptor.values(&smiles).unwrap();
        let (log_p, refractivity) = perception::crippen(&smiles).unwrap();
        let error = (ours["SLogP"] - log_p).abs() + (ours["SMR"] - refractivity).abs();
        assert!(error < 1e-9, "{smiles}");
    }
}

#[test]
fn a_family_alone_gives_the_same_bits_as_among_all() {
    let all = Mordred::all();
    let alone = |family: &Family| Mordred::families([family.name()]).unwrap();
    let each: Vec<Mordred> = Family::ALL.iter().map(alone).collect();
    for smiles in random_molecules(20, 14) {
        let apart: Vec<u64> = each.iter().flat_map(|one| bits(one, &smiles)).collect();
        assert!(apart == bits(&all, &smiles), "{smiles}");
    }
}

#[test]
fn a_property_that_all_atoms_share_has_no_autocorrelation() {
    let row = describe("C1#CC#CC#CC#CC#C1");
    assert_eq!(row["ATSC1m"], 0.0);
    assert!(row["MATS1m"].is_nan() && row["GATS1m"].is_nan());
}

#[test]
fn a_long_chain_has_every_descriptor_that_needs_a_search() {
    let peptide = "N".to_string() + &"C(Cc1ccccc1)C(=O)N".repeat(46);
    let row = Mordred::all().values(&peptide).unwrap();
    assert_eq!((row["nHeavyAtom"], row.gaps()), (507.0, &[][..]));
    assert!(["DetourIndex", "MID", "Xp-7d", "VR1_A"].iter().all(|&name| row[name] > 0.0));
}
