//! A molecule as atoms, bonds and rings.

use super::constants;

/// The distance between atoms of different fragments.
pub const APART: i16 = i16::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Single,
    Double,
    Triple,
    Quadruple,
    Aromatic,
    /// From a ligand to a metal. It closes no ring.
    Dative,
}

impl Order {
    pub fn value(self) -> f64 {
        match self {
            Self::Single | Self::Dative => 1.0,
            Self::Aromatic => 1.5,
            Self::Double => 2.0,
            Self::Triple => 3.0,
            Self::Quadruple => 4.0,
        }
    }

    /// RDKit's number for it, which enters fingerprints and ranks.
    pub fn code(self) -> u32 {
        match self {
            Self::Aromatic => 12,
            Self::Dative => 17,
            whole => whole.value() as u32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hybridization {
    Sp,
    Sp2,
    Sp3,
    /// With d orbitals.
    Expanded,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Atom {
    /// The atomic number, or 0 for a wildcard.
    pub number: u8,
    /// The mass of the isotope, if one is written.
    pub isotope_mass: Option<f64>,
    pub charge: i8,
    /// Hydrogens that are not atoms of the graph.
    pub hydrogens: u8,
    /// Those, and hydrogen atoms bonded to it.
    pub all_hydrogens: u8,
    /// The sum of its bond orders, hydrogens included.
    pub valence: u8,
    pub hybridization: Hybridization,
    pub aromatic: bool,
    pub in_ring: bool,
}

impl Atom {
    pub fn mass(&self) -> f64 {
        self.isotope_mass.unwrap_or_else(|| constants::of(self.number).weight)
    }

    /// Whether it is of one of these elements, and not aromatic.
    pub fn is_aliphatic(&self, elements: &[u8]) -> bool {
        !self.aromatic && elements.contains(&self.number)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Bond {
    /// A dative bond leads from the first to the second.
    pub ends: [usize; 2],
    pub order: Order,
    /// The order in one Kekulé structure.
    pub kekule: Order,
    /// True also for the triple bond of an aryne.
    pub aromatic: bool,
    pub conjugated: bool,
    pub in_ring: bool,
}

/// A bond as seen from one of its ends.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    /// The other end.
    pub atom: usize,
    pub bond: usize,
    pub order: Order,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ring {
    pub atoms: Vec<usize>,
    pub bonds: Vec<usize>,
}

/// Hydrogens are counts on their atoms. Only those that RDKit keeps are atoms of their own: isotopes,
/// hydrides, H2, and one that fixes the geometry of a double bond.
#[derive(Debug)]
pub struct Graph {
    pub atoms: Vec<Atom>,
    pub bonds: Vec<Bond>,
    /// Every ring that is not a sum of smaller ones, smallest first.
    pub rings: Vec<Ring>,
    links: Vec<Link>,
    /// Where each atom's links start, and where the last atom's end.
    starts: Vec<usize>,
}

impl Graph {
    pub fn new(atoms: Vec<Atom>, bonds: Vec<Bond>, rings: Vec<Ring>) -> Self {
        let mut starts = vec![0; atoms.len() + 1];
        bonds.iter().flat_map(|bond| bond.ends).for_each(|end| starts[end] += 1);
        (1..starts.len()).for_each(|atom| starts[atom] += starts[atom - 1]);
        let mut links = vec![Link { atom: 0, bond: 0, order: Order::Single }; 2 * bonds.len()];
        for (bond, &Bond { ends: [a, b], order, .. }) in bonds.iter().enumerate().rev() {
            for (from, atom) in [(a, b), (b, a)] {
                starts[from] -= 1;
                links[starts[from]] = Link { atom, bond, order };
            }
        }
        Self { atoms, bonds, rings, links, starts }
    }

    /// The number of atoms in the graph.
    pub fn size(&self) -> usize {
        self.atoms.len()
    }

    /// The number of hydrogens that are not in the graph.
    pub fn hydrogens(&self) -> usize {
        self.atoms.iter().map(|atom| usize::from(atom.hydrogens)).sum()
    }

    /// In the order of the bonds.
    #[inline]
    pub fn links(&self, atom: usize) -> &[Link] {
        &self.links[self.starts[atom]..self.starts[atom + 1]]
    }

    pub fn neighbors(&self, atom: usize) -> impl Iterator<Item = &Atom> {
        self.links(atom).iter().map(|link| &self.atoms[link.atom])
    }

    /// The neighbours across a bond of this order, with their numbers.
    pub fn bonded(&self, atom: usize, order: Order) -> impl Iterator<Item = (usize, &Atom)> {
        let links = self.links(atom).iter().filter(move |link| link.order == order);
        links.map(|link| (link.atom, &self.atoms[link.atom]))
    }

    /// Whether a bond of this order leads to an aliphatic atom of one of these elements.
    pub fn has_bond(&self, atom: usize, order: Order, elements: &[u8]) -> bool {
        self.bonded(atom, order).any(|(_, other)| other.is_aliphatic(elements))
    }

    #[inline]
    pub fn degree(&self, atom: usize) -> usize {
        self.starts[atom + 1] - self.starts[atom]
    }

    /// The degree with every hydrogen counted.
    pub fn connections(&self, atom: usize) -> usize {
        self.degree(atom) + usize::from(self.atoms[atom].hydrogens)
    }

    /// The degree with no hydrogen counted.
    pub fn heavy_degree(&self, atom: usize) -> usize {
        self.connections(atom) - usize::from(self.atoms[atom].all_hydrogens)
    }

    /// The number of each atom's fragment, counted from 0 in the order of their first atoms.
    pub fn fragments(&self) -> Vec<usize> {
        let mut fragments = vec![usize::MAX; self.size()];
        let (mut count, mut pending) = (0, Vec::with_capacity(self.size()));
        for first in 0..self.size() {
            if fragments[first] == usize::MAX {
                pending.push(first);
                while let Some(atom) = pending.pop() {
                    fragments[atom] = count;
                    let neighbors = self.links(atom).iter().map(|link| link.atom);
                    pending.extend(neighbors.filter(|&other| fragments[other] == usize::MAX));
                }
                count += 1;
            }
        }
        fragments
    }

    /// Shortest paths between all atoms, by Floyd and Warshall's method. Sums must stay below `APART`.
    pub fn distances(&self, length: impl Fn(&Bond) -> i16) -> Distances {
        let size = self.size();
        let blocks = size.div_ceil(BLOCK);
        let mut cells = vec![[APART; BLOCK]; size * blocks];
        let (flat, width) = (cells.as_flattened_mut(), blocks * BLOCK);
        (0..size).for_each(|atom| flat[atom * width + atom] = 0);
        for bond in &self.bonds {
            let [a, b] = bond.ends;
            (flat[a * width + b], flat[b * width + a]) = (length(bond), length(bond));
        }
        let mut onward = vec![[APART; BLOCK]; blocks];
        for via in (0..size).filter(|&atom| self.degree(atom) > 1) {
            onward.copy_from_slice(&cells[via * blocks..][..blocks]);
            for (row, &first) in cells.chunks_exact_mut(blocks).zip(onward.as_flattened()) {
                for (known, rest) in row.iter_mut().zip(&onward).filter(|_| first != APART) {
                    *known = std::array::from_fn(|i| known[i].min(first.saturating_add(rest[i])));
                }
            }
        }
        Distances { size, width, cells: cells.into_flattened() }
    }

    /// Whole fragments of this graph, given as their atoms in a new order. Bonds keep their order.
    pub fn select(mut self, kept: &[usize]) -> Self {
        const GONE: usize = usize::MAX;
        let mut places = vec![GONE; self.size()];
        kept.iter().enumerate().for_each(|(place, &atom)| places[atom] = place);
        self.atoms = kept.iter().map(|&atom| self.atoms[atom]).collect();
        self.bonds.iter_mut().for_each(|bond| bond.ends = bond.ends.map(|end| places[end]));
        self.rings.retain(|ring| places[ring.atoms[0]] != GONE);
        let members = self.rings.iter_mut().flat_map(|ring| &mut ring.atoms);
        members.for_each(|atom| *atom = places[*atom]);
        let bonds = (0..self.bonds.len()).filter(|&bond| self.bonds[bond].ends[0] != GONE);
        let bonds: Vec<usize> = bonds.collect();
        self.select_bonds(&bonds)
    }

    /// Orders bonds and rings by their atoms, so that nothing is left of how they were written.
    /// Bonds that close rings come last, as they do when a SMILES is read.
    pub fn sorted(mut self) -> Self {
        let undirected = self.bonds.iter_mut().filter(|bond| bond.order != Order::Dative);
        undirected.for_each(|bond| bond.ends.sort_unstable());
        let mut bonds: Vec<usize> = (0..self.bonds.len()).collect();
        bonds.sort_unstable_by_key(|&bond| {
            let [a, b] = self.bonds[bond].ends;
            let (earlier, later) = (a.min(b), a.max(b));
            let closes_ring =
                self.links(later).iter().any(|link| (earlier + 1..later).contains(&link.atom));
            (closes_ring, later, earlier)
        });
        let mut graph = self.select_bonds(&bonds);
        for ring in &mut graph.rings {
            ring.atoms.sort_unstable();
            ring.bonds.sort_unstable();
        }
        graph.rings.sort_unstable_by(|a, b| (a.atoms.len(), a).cmp(&(b.atoms.len(), b)));
        graph
    }

    fn select_bonds(mut self, kept: &[usize]) -> Self {
        let mut places = vec![0; self.bonds.len()];
        kept.iter().enumerate().for_each(|(place, &bond)| places[bond] = place);
        let members = self.rings.iter_mut().flat_map(|ring| &mut ring.bonds);
        members.for_each(|bond| *bond = places[*bond]);
        Self::new(self.atoms, kept.iter().map(|&bond| self.bonds[bond]).collect(), self.rings)
    }
}

/// Distances that one vector instruction takes.
const BLOCK: usize = 16;

pub struct Distances {
    size: usize,
    width: usize,
    cells: Vec<i16>,
}

impl Distances {
    #[inline]
    pub fn from(&self, atom: usize) -> &[i16] {
        &self.cells[atom * self.width..][..self.size]
    }

    /// Each pair of atoms in one fragment, once, with its distance.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        (0..self.size).flat_map(move |a| {
            let later = self.from(a).iter().enumerate().skip(a + 1);
            later.filter(|(_, distance)| **distance != APART).map(move |(b, &d)| (a, b, d as usize))
        })
    }
}
