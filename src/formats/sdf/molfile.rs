//! The connection table of one record, in V2000 or V3000 (BIOVIA, CTfile Formats).

use std::collections::HashMap;
use std::str::FromStr;

use super::Fault;
use crate::chem::element::commonest_isotope;
use crate::formats::atoms::{MAX_ATOMS, atomic_number, position};
use crate::wording::{count, excerpt};

#[derive(Default)]
pub struct Atom {
    pub number: u8,
    pub position: [f64; 3],
    pub charge: i8,
    pub isotope: Option<u16>,
    /// The electrons that would bond to hydrogens if it were no radical.
    pub unpaired: u8,
    /// The sum of its bond orders with all hydrogens, where the file states it.
    pub valence: Option<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Whole(u8),
    Aromatic,
    /// From the first atom to the second.
    Dative,
}

pub struct Bond {
    pub ends: [usize; 2],
    pub order: Order,
}

#[derive(Default)]
pub struct Molfile {
    pub atoms: Vec<Atom>,
    pub bonds: Vec<Bond>,
}

impl Molfile {
    /// Takes the lines from the counts line up to `M  END`.
    pub fn parse(lines: &[&str]) -> Result<Self, Fault> {
        let mut molfile = Self::default();
        match lines.first() {
            Some(counts) if counts.contains("V3000") => molfile.read_v3000(lines)?,
            _ => molfile.read_v2000(lines)?,
        }
        if molfile.atoms.is_empty() { Err((0, "it has no atoms".into())) } else { Ok(molfile) }
    }

    fn read_v2000(&mut self, lines: &[&str]) -> Result<(), Fault> {
        let first = lines.first().unwrap_or(&"");
        let [atoms, bonds] = integers(first)
            .ok_or_else(|| (0, expected("the numbers of atoms and bonds", first)))?;
        if lines.len() <= atoms + bonds {
            return Err((
                0,
                format!(
                    "it states {atoms} atoms and {bonds} bonds, and has {} lines for them",
                    lines.len() - 1
                ),
            ));
        }
        let mut has_listed_charges = false;
        // Such a list overrides all mass differences of the atom block.
        let has_listed_isotopes = lines[1 + atoms + bonds..]
            .iter()
            .any(|line| line.split_whitespace().take(2).eq(["M", "ISO"]));
        for (offset, &line) in lines.iter().enumerate().skip(1) {
            let result = if offset <= atoms {
                v2000_atom(line, has_listed_isotopes).map(|atom| self.atoms.push(atom))
            } else if offset <= atoms + bonds {
                let cells =
                    integers(line).ok_or_else(|| expected("two atoms and a bond type", line));
                cells.and_then(|[a, b, kind]| {
                    self.add_bond(
                        [a, b].map(|end| end.checked_sub(1).filter(|&end| end < atoms)),
                        kind,
                    )
                })
            } else {
                self.v2000_property(line, &mut has_listed_charges)
            };
            result.map_err(|reason| (offset, reason))?;
        }
        Ok(())
    }

    fn v2000_property(&mut self, line: &str, has_listed_charges: &mut bool) -> Result<(), String> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let ["M", key @ ("CHG" | "RAD" | "ISO"), _, ref pairs @ ..] = words[..] else {
            // Counts that are too low would give a molecule with bonds cut off.
            let is_bond = words.len() >= 3 && words.iter().all(|word| word.parse::<u16>().is_ok());
            return if is_bond {
                Err("it has more bonds than its counts line states".into())
            } else {
                Ok(())
            };
        };
        // Such a list overrides all charges and radicals of the atom block.
        if key != "ISO" && !std::mem::replace(has_listed_charges, true) {
            self.atoms.iter_mut().for_each(|atom| (atom.charge, atom.unpaired) = (0, 0));
        }
        for pair in pairs.chunks(2) {
            let atom = pair[0]
                .parse::<usize>()
                .ok()
                .and_then(|atom| self.atoms.get_mut(atom.checked_sub(1)?));
            atom.zip(pair.get(1))
                .and_then(|(atom, value)| atom.set(key, value))
                .ok_or_else(|| expected("pairs of an atom and a value", line))?;
        }
        Ok(())
    }

    fn read_v3000(&mut self, lines: &[&str]) -> Result<(), Fault> {
        let (mut block, mut stated, mut bond_entries) = (String::new(), None, 0);
        let mut indices: HashMap<String, usize> = HashMap::new();
        for (offset, entry) in v3000_entries(lines) {
            let at_line = |reason| (offset, reason);
            match (block.as_str(), &entry.split_whitespace().collect::<Vec<_>>()[..]) {
                (_, ["END", "CTAB"]) => break,
                (_, ["BEGIN", name, ..]) => block = name.to_string(),
                (_, ["END", _, ..]) => block.clear(),
                (_, ["COUNTS", atoms, bonds, ..]) => {
                    stated = atoms.parse().ok().zip(bonds.parse().ok());
                }
                ("ATOM", _) if self.atoms.len() == MAX_ATOMS => {
                    return Err(at_line(format!("it has more than {MAX_ATOMS} atoms")));
                }
                ("ATOM", [index, symbol, x, y, z, pairs @ ..]) => {
                    indices.insert(index.to_string(), self.atoms.len());
                    self.atoms.push(v3000_atom(symbol, [x, y, z], pairs).map_err(at_line)?);
                }
                ("BOND", [_, kind, a, b, ..]) => {
                    let ends = [a, b].map(|end| indices.get(*end).copied());
                    self.add_bond(ends, kind.parse().unwrap_or(0)).map_err(at_line)?;
                    bond_entries += 1;
                }
                ("ATOM" | "BOND", _) => {
                    return Err(at_line(expected("an atom or a bond", lines[offset])));
                }
                _ => {}
            }
        }
        if stated == Some((self.atoms.len(), bond_entries)) {
            return Ok(());
        }
        let (atoms, bonds) = (count(self.atoms.len(), "atom"), count(bond_entries, "bond"));
        Err((0, format!("its line COUNTS does not state the {atoms} and {bonds} that it has")))
    }

    fn add_bond(&mut self, ends: [Option<usize>; 2], kind: usize) -> Result<(), String> {
        let order = match kind {
            1..=3 => Order::Whole(kind as u8),
            4 => Order::Aromatic,
            9 => Order::Dative,
            // A hydrogen bond.
            10 => return Ok(()),
            _ => return Err(format!("the bond type {kind} is a query, or unknown")),
        };
        match ends {
            [Some(a), Some(b)] if a != b => self.bonds.push(Bond { ends: [a, b], order }),
            _ => return Err("the bond does not join two of its atoms".into()),
        }
        Ok(())
    }
}

impl Atom {
    fn new(symbol: &str, coordinates: [&str; 3]) -> Result<Self, String> {
        let (number, isotope) = match symbol {
            "D" => (1, Some(2)),
            "T" => (1, Some(3)),
            _ => (atomic_number(symbol)?, None),
        };
        Ok(Self { number, position: position(coordinates)?, isotope, ..Self::default() })
    }

    /// `None` if the value of a known key is no number.
    fn set(&mut self, key: &str, value: &str) -> Option<()> {
        match key {
            "CHG" => self.charge = value.parse().ok()?,
            "ISO" | "MASS" => self.isotope = Some(value.parse().ok()?),
            "RAD" => self.unpaired = *[0, 2, 1, 2].get(value.parse::<usize>().ok()?)?,
            // Zero states nothing, and 15 or -1 states zero.
            "VAL" => {
                self.valence = Some(value.parse::<i8>().ok()?)
                    .filter(|&value| value != 0)
                    .map(|value| (value.max(0) % 15) as u8)
            }
            _ => {}
        }
        Some(())
    }
}

fn v2000_atom(line: &str, has_listed_isotopes: bool) -> Result<Atom, String> {
    let cell =
        |from: usize, to: usize| line.get(from..to.min(line.len())).unwrap_or_default().trim();
    let (mut atom, [mass_difference, charge]) =
        match Atom::new(cell(31, 34), [cell(0, 10), cell(10, 20), cell(20, 30)]) {
            Ok(mut atom) => {
                atom.set("VAL", cell(48, 51));
                (atom, [cell(34, 36), cell(36, 39)])
            }
            // Files edited by hand keep the order of the cells, but not their columns.
            Err(_) => match line.split_whitespace().collect::<Vec<_>>()[..] {
                [x, y, z, symbol, ref rest @ ..] => (
                    Atom::new(symbol, [x, y, z])?,
                    [0, 1].map(|at| rest.get(at).copied().unwrap_or_default()),
                ),
                _ => return Err(expected("three coordinates and an element", line)),
            },
        };
    if let Ok(difference) = mass_difference.parse::<i16>()
        && difference != 0
        && !has_listed_isotopes
        && atom.isotope.is_none()
    {
        let isotope =
            commonest_isotope(atom.number).checked_add_signed(difference).filter(|&mass| mass > 0);
        atom.isotope =
            Some(isotope.ok_or_else(|| {
                expected("a mass difference that leaves a mass", mass_difference)
            })?);
    }
    match charge.parse::<i8>() {
        Ok(4) => atom.unpaired = 1,
        Ok(code @ 1..=7) => atom.charge = 4 - code,
        _ => {}
    }
    Ok(atom)
}

/// What follows each `V30`, with lines that end in `-` joined to the next, and the last line of each.
fn v3000_entries<'a>(lines: &'a [&'a str]) -> impl Iterator<Item = (usize, String)> {
    let mut entry = String::new();
    lines.iter().enumerate().filter_map(move |(offset, line)| {
        let (_, rest) = line.trim_end().split_once("V30 ")?;
        let continued = rest.strip_suffix('-');
        entry.push_str(continued.unwrap_or(rest));
        continued.is_none().then(|| (offset, std::mem::take(&mut entry)))
    })
}

fn v3000_atom(symbol: &str, coordinates: [&str; 3], pairs: &[&str]) -> Result<Atom, String> {
    let mut atom = Atom::new(symbol, coordinates)?;
    for (key, value) in pairs.iter().filter_map(|pair| pair.split_once('=')) {
        atom.set(key, value).ok_or_else(|| expected("a whole number", value))?;
    }
    Ok(atom)
}

/// The first numbers of a line, which are three columns wide and need no space between them.
fn integers<const N: usize>(line: &str) -> Option<[usize; N]> {
    fn parse<'a, const N: usize>(
        cells: impl Iterator<Item = Option<&'a str>>,
    ) -> Option<[usize; N]> {
        let mut numbers = [0; N];
        for (number, cell) in numbers.iter_mut().zip(cells) {
            *number = u16::from_str(cell?).ok()?.into();
        }
        Some(numbers)
    }
    let mut words = line.split_whitespace();
    parse((0..N).map(|index| Some(line.get(3 * index..3 * index + 3)?.trim_start())))
        .or_else(|| parse((0..N).map(|_| words.next())))
}

fn expected(what: &str, found: &str) -> String {
    format!("expected {what}, found \"{}\"", excerpt(found))
}
