//! A connection table as SMILES, without stereochemistry, so that 2D methods have one kind of input.

use std::collections::{BTreeSet, HashMap};

use super::molfile::{Atom, Molfile, Order};
use crate::chem::element;

/// Elements that SMILES writes without brackets.
const ORGANIC: [u8; 10] = [5, 6, 7, 8, 9, 15, 16, 17, 35, 53];

/// The SMILES, and the number of hydrogens that are implied and so have no coordinates.
pub fn write(molfile: &Molfile) -> (String, usize) {
    let Molfile { atoms, bonds } = molfile;
    let mut links: Vec<Vec<(usize, usize)>> = vec![Vec::new(); atoms.len()];
    for (index, bond) in bonds.iter().enumerate() {
        let [a, b] = bond.ends;
        links[a].push((b, index));
        links[b].push((a, index));
    }
    let is_count = |atom: usize| {
        let Atom { number, charge, isotope, .. } = atoms[atom];
        let is_terminal = matches!(links[atom][..], [(other, bond)] if atoms[other].number != 1 && bonds[bond].order == Order::Whole(1));
        number == 1 && charge == 0 && isotope.is_none() && is_terminal
    };
    let mut implied = 0;
    let written = |(index, atom): (usize, &Atom)| {
        let orders =
            links[index].iter().map(|&(_, bond)| (bonds[bond].order, bonds[bond].ends[0] == index));
        let is_aromatic = orders.clone().any(|(order, _)| order == Order::Aromatic);
        let halves = orders.map(|(order, is_donor)| match order {
            Order::Whole(order) => 2 * usize::from(order),
            Order::Aromatic => 3,
            Order::Dative => 2 * usize::from(!is_donor),
        });
        let (used, counted) = (
            halves.sum::<usize>() / 2,
            links[index].iter().filter(|link| is_count(link.0)).count(),
        );
        let lacking = match atom.valence {
            Some(valence) => usize::from(valence).saturating_sub(used),
            None => filling(atom, used + usize::from(atom.unpaired), is_aromatic),
        };
        implied += lacking;
        let is_bare = filling(atom, used - counted, is_aromatic) == counted + lacking
            && atom.charge == 0
            && atom.isotope.is_none();
        symbol(
            atom,
            is_aromatic,
            (!is_bare || !ORGANIC.contains(&atom.number)).then_some(counted + lacking),
        )
    };
    let symbols: Vec<String> = atoms.iter().enumerate().map(written).collect();
    let kept: Vec<bool> = (0..atoms.len()).map(|atom| !is_count(atom)).collect();
    links.iter_mut().for_each(|links| links.retain(|link| kept[link.0]));
    (Walk { molfile, links, symbols }.write(&kept), implied)
}

/// The hydrogens that bring an atom with bond orders of `used` to its next usual valence.
fn filling(atom: &Atom, used: usize, is_aromatic: bool) -> usize {
    let outer = match atom.number {
        5 => 3,
        6 | 14 | 32 => 4,
        7 | 15 | 33 => 5,
        8 | 16 | 34 | 52 => 6,
        9 | 17 | 35 | 53 => 7,
        _ => return 0,
    };
    let electrons = (outer - i32::from(atom.charge)).clamp(0, 8) as usize;
    let lowest = electrons.min(8 - electrons);
    let highest = if atom.number > 10 && !is_aromatic { electrons } else { lowest };
    (lowest..=highest).step_by(2).find_map(|valence| valence.checked_sub(used)).unwrap_or(0)
}

/// In brackets if its `hydrogens` are to be stated.
fn symbol(atom: &Atom, is_aromatic: bool, hydrogens: Option<usize>) -> String {
    let symbol = element::symbol(atom.number);
    let symbol = if is_aromatic { symbol.to_lowercase() } else { symbol.into() };
    let Some(hydrogens) = hydrogens else { return symbol };
    let times = |sign: &str, count: usize| match count {
        0 => String::new(),
        1 => sign.into(),
        _ => format!("{sign}{count}"),
    };
    let isotope = atom.isotope.map(|mass| mass.to_string()).unwrap_or_default();
    let charge = times(if atom.charge > 0 { "+" } else { "-" }, atom.charge.unsigned_abs().into());
    format!("[{isotope}{symbol}{}{charge}]", times("H", hydrogens))
}

struct Walk<'a> {
    molfile: &'a Molfile,
    /// Each atom's neighbours, with the bond to each.
    links: Vec<Vec<(usize, usize)>>,
    symbols: Vec<String>,
}

enum Step {
    /// An atom, and the bond by which it is reached.
    Atom(usize, Option<usize>),
    Text(char),
}

/// The numbers that pair the two ends of each bond that closes a ring.
#[derive(Default)]
struct RingNumbers {
    /// By bond.
    open: HashMap<usize, usize>,
    free: BTreeSet<usize>,
    highest: usize,
}

impl RingNumbers {
    /// Gives the bond the lowest number that is not in use.
    fn open(&mut self, bond: usize) -> usize {
        let number = self.free.pop_first().unwrap_or(self.highest + 1);
        self.highest = self.highest.max(number);
        self.open.insert(bond, number);
        number
    }
}

impl Walk<'_> {
    /// The first atom of each fragment, and each atom's bond to its parent in a depth-first search.
    /// All other bonds close rings.
    fn spanning_trees(&self, kept: &[bool]) -> (Vec<usize>, Vec<Option<usize>>) {
        let (mut parents, mut seen, mut roots) =
            (vec![None; kept.len()], vec![false; kept.len()], Vec::new());
        for root in (0..kept.len()).filter(|&atom| kept[atom]) {
            roots.extend((!seen[root]).then_some(root));
            let mut pending = vec![(root, None)];
            while let Some((atom, bond)) = pending.pop() {
                if !std::mem::replace(&mut seen[atom], true) {
                    parents[atom] = bond;
                    pending.extend(
                        self.links[atom].iter().rev().map(|&(other, bond)| (other, Some(bond))),
                    );
                }
            }
        }
        (roots, parents)
    }

    fn write(&self, kept: &[bool]) -> String {
        let (roots, parents) = self.spanning_trees(kept);
        let (mut text, mut numbers) = (String::new(), RingNumbers::default());
        let mut steps: Vec<Step> = roots
            .iter()
            .rev()
            .flat_map(|&root| [Step::Text('.'), Step::Atom(root, None)])
            .skip(1)
            .collect();
        while let Some(step) = steps.pop() {
            let (atom, parent) = match step {
                Step::Atom(atom, parent) => (atom, parent),
                Step::Text(sign) => {
                    text.push(sign);
                    continue;
                }
            };
            text.extend(parent.map(|bond| self.bond_to(atom, bond)));
            text.push_str(&self.symbols[atom]);
            let others = self.links[atom].iter().filter(|link| Some(link.1) != parent);
            let (branches, closures): (Vec<_>, Vec<_>) =
                others.partition(|&&(other, bond)| parents[other] == Some(bond));
            self.close_rings(&closures, &mut numbers, &mut text);
            for (index, &(other, bond)) in branches.iter().rev().enumerate() {
                let bracket = |sign| (index > 0).then_some(Step::Text(sign));
                steps.extend(
                    [bracket(')'), Some(Step::Atom(other, Some(bond))), bracket('(')]
                        .into_iter()
                        .flatten(),
                );
            }
        }
        text
    }

    fn close_rings(
        &self,
        closures: &[(usize, usize)],
        numbers: &mut RingNumbers,
        text: &mut String,
    ) {
        // A number is not used again on the atom that closes it.
        let mut freed = Vec::new();
        for &(other, bond) in closures {
            let closed = numbers.open.remove(&bond);
            freed.extend(closed);
            text.extend(closed.is_none().then(|| self.bond_to(other, bond)));
            text.push_str(&match closed.unwrap_or_else(|| numbers.open(bond)) {
                number @ ..10 => number.to_string(),
                number @ 10..100 => format!("%{number}"),
                number => format!("%({number})"),
            });
        }
        numbers.free.extend(freed);
    }

    fn bond_to(&self, atom: usize, bond: usize) -> &'static str {
        let bond = &self.molfile.bonds[bond];
        let is_aromatic = |&end: &usize| {
            self.symbols[end]
                .chars()
                .find(char::is_ascii_alphabetic)
                .is_some_and(char::is_lowercase)
        };
        match bond.order {
            Order::Whole(2) => "=",
            Order::Whole(3) => "#",
            Order::Whole(_) if bond.ends.iter().all(is_aromatic) => "-",
            Order::Whole(_) | Order::Aromatic => "",
            Order::Dative if bond.ends[1] == atom => "->",
            Order::Dative => "<-",
        }
    }
}
