//! SMILES to a graph, as RDKit perceives it. This is the only file that knows chematic.

use chematic_core::{AtomIdx, BondOrder, Element, Molecule, MoleculeBuilder};
use chematic_perception::{RdkitRankAtom, RdkitRankBond};
use chematic_smiles::{RdkitMolView, RdkitSmilesError};

use super::graph::{Atom, Bond, Graph, Hybridization, Order, Ring};
use super::{MoleculeError, constants};
use crate::wording::excerpt;

/// The version of chematic that Cargo.toml pins.
const CHEMATIC: [u32; 3] = [1, 3, 17];
/// The most atoms that a SMILES may have, hydrogens that are only implied not counted.
pub const MAX_ATOMS: usize = 1000;
/// The most bonds. With the limit on atoms, it bounds the search for rings.
const MAX_BONDS: usize = 2000;
const MAX_LENGTH: usize = 20_000;

/// The version of a stage whose results depend on perception: its own, below 100, after chematic's.
pub fn with_perception(version: u32) -> u32 {
    let [major, minor, patch] = CHEMATIC;
    ((major * 1000 + minor) * 1000 + patch) * 100 + version
}

/// The molecule with its atoms as they are written.
pub fn read(smiles: &str) -> Result<Graph, MoleculeError> {
    let (written, mut graph) = perceive(smiles).map_err(invalid(smiles))?;
    if graph.bonds.iter().any(|bond| bond.aromatic) && kekulize(&written, &mut graph).is_none() {
        return Err(invalid(smiles)("its aromatic rings have no Kekulé structure".into()));
    }
    Ok(graph)
}

/// The same, sooner, for callers that use neither Kekulé orders nor valences.
pub fn read_skeleton(smiles: &str) -> Result<Graph, MoleculeError> {
    Ok(perceive(smiles).map_err(invalid(smiles))?.1)
}

fn invalid(smiles: &str) -> impl Fn(String) -> MoleculeError {
    move |cause| MoleculeError::Smiles { smiles: excerpt(smiles), cause }
}

fn perceive(smiles: &str) -> Result<(Molecule, Graph), String> {
    let (written, without_hydrogens) = parse(smiles)?;
    let molecule = without_hydrogens.as_ref().unwrap_or(&written);
    let graph = convert(molecule, chematic_smiles::rdkit_mol_view(molecule).map_err(reason)?);
    Ok((written, graph))
}

/// The molecule as written and, if that has hydrogen atoms, without those that can be counts.
fn parse(text: &str) -> Result<(Molecule, Option<Molecule>), String> {
    // What stands between bars after a space is CXSMILES, which adds nothing to the graph.
    let smiles = match text.trim().split_once(char::is_whitespace) {
        Some((smiles, rest)) if rest.trim_start().starts_with('|') => smiles,
        Some(_) => return Err("it has a space in it".into()),
        None => text.trim(),
    };
    if smiles.len() > MAX_LENGTH {
        return Err(format!("it is longer than {MAX_LENGTH} characters"));
    }
    // Files that went through another program's escaping have their backslashes doubled.
    let smiles = &smiles.replace(r"\\", r"\");
    let written = chematic_smiles::parse(smiles).map_err(|error| error.to_string())?;
    if written.atom_count() == 0 {
        return Err("it has no atoms".into());
    }
    if written.atom_count() > MAX_ATOMS || written.bond_count() > MAX_BONDS {
        return Err(format!("it has more than {MAX_ATOMS} atoms or {MAX_BONDS} bonds"));
    }
    if smiles.as_bytes().windows(2).any(|pair| pair[1] == b'(' && b"-=#$:/\\".contains(&pair[0])) {
        return Err("a bond stands before a bracket, and belongs inside it".into());
    }
    let has_hydrogen = written.atoms().any(|(_, atom)| atom.element == Element::H);
    // chematic cannot take such an atom, and says only "radical".
    let is_lone_hydrogen = |(index, atom): (AtomIdx, &chematic_core::Atom)| {
        atom.element == Element::H
            && atom.charge == 0
            && atom.hydrogen_count.unwrap_or(0) == 0
            && written.neighbors(index).next().is_none()
    };
    if has_hydrogen && written.atoms().any(is_lone_hydrogen) {
        return Err(
            "it has a hydrogen atom with no bond and no charge; remove it, or write [H+] or [H][H]"
                .into(),
        );
    }
    let reduced = has_hydrogen.then(|| chematic_smiles::parse_rdkit_smiles(smiles)).transpose();
    let reduced = reduced.map_err(|error| match error {
        chematic_smiles::ParseRdkitSmilesError::Rdkit(error) => reason(error),
        other => other.to_string(),
    })?;
    Ok((written, reduced))
}

fn reason(error: RdkitSmilesError) -> String {
    let (RdkitSmilesError::Unsupported(reason) | RdkitSmilesError::Sanitization(reason)) = error;
    reason
}

fn convert(molecule: &Molecule, view: RdkitMolView) -> Graph {
    let atoms = view.atoms.iter().zip(molecule.atoms()).map(|(atom, (_, written))| Atom {
        number: atom.atomic_num as u8,
        isotope_mass: written.isotope.filter(|&isotope| isotope > 0 && !written.wildcard).map(
            |isotope| chematic_core::atomic_weight::rdkit_isotope_mass(written.element, isotope),
        ),
        charge: atom.formal_charge as i8,
        hydrogens: atom.total_num_hs as u8,
        all_hydrogens: atom.total_num_hs_with_neighbors as u8,
        valence: atom.total_num_hs as u8,
        hybridization: match atom.hybridization {
            2 => Hybridization::Sp,
            3 => Hybridization::Sp2,
            4 => Hybridization::Sp3,
            5 | 6 => Hybridization::Expanded,
            _ => Hybridization::Other,
        },
        aromatic: atom.is_aromatic,
        in_ring: false,
    });
    let mut atoms: Vec<Atom> = atoms.collect();
    let mut bonds = Vec::with_capacity(view.bonds.len());
    for bond in &view.bonds {
        let order = match bond.bond_type {
            2 => Order::Double,
            3 => Order::Triple,
            4 => Order::Quadruple,
            12 => Order::Aromatic,
            17 => Order::Dative,
            _ => Order::Single,
        };
        // Aromatic bonds are single until `kekulize` has chosen the double ones.
        let kekule = if order == Order::Aromatic { Order::Single } else { order };
        let ends = [bond.begin, bond.end];
        for &end in &ends[usize::from(order == Order::Dative)..] {
            atoms[end].valence = atoms[end].valence.saturating_add(kekule.value() as u8);
        }
        let (aromatic, conjugated) = (bond.is_aromatic, bond.is_conjugated);
        bonds.push(Bond { ends, order, kekule, aromatic, conjugated, in_ring: false });
    }
    view.atom_rings.iter().flatten().for_each(|&atom| atoms[atom].in_ring = true);
    view.bond_rings.iter().flatten().for_each(|&bond| bonds[bond].in_ring = true);
    let rings = view.atom_rings.into_iter().zip(view.bond_rings);
    Graph::new(atoms, bonds, rings.map(|(atoms, bonds)| Ring { atoms, bonds }).collect())
}

/// Chooses the Kekulé structure that RDKit gives the molecule with all its hydrogens.
fn kekulize(written: &Molecule, graph: &mut Graph) -> Option<()> {
    let full = chematic_smiles::rdkit_added_hs_molecule(written)?;
    // chematic's own choice of these atoms counts a dative bond against the ligand.
    let needs_double = |AtomIdx(index), wildcards: bool| {
        let atom = &graph.atoms[index as usize];
        let electrons = constants::of(atom.number).outer_electrons as i16 - i16::from(atom.charge);
        let lacking = electrons.min(8 - electrons) - i16::from(atom.valence);
        if atom.number == 0 { wildcards } else { lacking > 0 || lacking % 2 != 0 }
    };
    let any = [false, true].into_iter().find_map(|wildcards| {
        chematic_core::kekulization::kekulize_with(&full, |atom| needs_double(atom, wildcards)).ok()
    })?;
    let chosen = chematic_perception::rdkit_canonical_kekule(&full, &any).unwrap_or(any);
    for bond in graph.bonds.iter_mut().filter(|bond| bond.order == Order::Aromatic) {
        let [a, b] = bond.ends.map(|end| AtomIdx(end as u32));
        if chosen.get(&full.bond_between(a, b)?.0) == Some(&BondOrder::Double) {
            bond.kekule = Order::Double;
            bond.ends.iter().for_each(|&end| graph.atoms[end].valence += 1);
        }
    }
    Some(())
}

/// The atoms in an order that does not depend on how the molecule was written.
pub fn canonical_order(graph: &Graph) -> Vec<usize> {
    let atoms = graph.atoms.iter().map(|atom| RdkitRankAtom {
        atomic_num: atom.number.into(),
        isotope: atom.isotope_mass.map_or(0, |mass| mass.round() as u32),
        formal_charge: atom.charge.into(),
        total_num_hs: atom.hydrogens.into(),
        ..RdkitRankAtom::default()
    });
    let mut atoms: Vec<RdkitRankAtom> = atoms.collect();
    graph.rings.iter().flat_map(|ring| &ring.atoms).for_each(|&atom| atoms[atom].num_rings += 1);
    let bonds = graph.bonds.iter().map(|bond| RdkitRankBond {
        begin: bond.ends[0] as u32,
        end: bond.ends[1] as u32,
        bond_type: bond.kekule.code(),
        ..RdkitRankBond::default()
    });
    let ranks = chematic_perception::rdkit_rank_mol_atoms(&atoms, &bonds.collect::<Vec<_>>());
    let mut order: Vec<usize> = (0..graph.size()).collect();
    order.sort_unstable_by_key(|&atom| ranks[atom]);
    order
}

/// The hydrogens that fill the usual valences of the other atoms, if their bonds had these orders.
pub fn filling_hydrogens(graph: &Graph, order: impl Fn(&Bond) -> Order) -> Option<usize> {
    let mut builder = MoleculeBuilder::new();
    let add = |atom: &Atom| {
        let element = Element::from_atomic_number(atom.number);
        let mut bare = element.map_or_else(chematic_core::Atom::wildcard, chematic_core::Atom::new);
        bare.charge = atom.charge;
        (atom.number != 1).then(|| builder.add_atom(bare))
    };
    let places: Vec<Option<AtomIdx>> = graph.atoms.iter().map(add).collect();
    for bond in &graph.bonds {
        let order = match order(bond) {
            Order::Double => BondOrder::Double,
            Order::Triple => BondOrder::Triple,
            Order::Quadruple => BondOrder::Quadruple,
            Order::Dative => BondOrder::Dative,
            Order::Single | Order::Aromatic => BondOrder::Single,
        };
        if let [Some(a), Some(b)] = bond.ends.map(|end| places[end]) {
            builder.add_bond(a, b, order).ok()?;
        }
    }
    let filled = chematic_smiles::rdkit_sanitized_model(&builder.build()).ok()?;
    Some(filled.atoms.iter().flatten().map(|&(_, _, hydrogens)| usize::from(hydrogens)).sum())
}

/// A drawing of the molecule as SVG, if its SMILES can be read.
pub fn depict(smiles: &str) -> Option<String> {
    /// The layout takes long for large cages, and a small picture would not show them anyway.
    const MOST_ATOMS: usize = 120;
    let (written, reduced) =
        parse(smiles).ok().filter(|(written, _)| written.atom_count() <= MOST_ATOMS)?;
    let options = chematic_depict::RenderOptions { kekulize: true, ..Default::default() };
    Some(chematic_depict::depict_svg_opts(reduced.as_ref().unwrap_or(&written), &options))
}

/// chematic's logP and molar refractivity, as a witness of ours.
#[cfg(test)]
pub fn crippen(smiles: &str) -> Option<(f64, f64)> {
    chematic_smiles::rdkit_crippen_logp_mr(&chematic_smiles::parse(smiles).ok()?)
}

/// The same molecule, written from another atom and in another order.
#[cfg(test)]
pub fn respelled(smiles: &str, seed: u32) -> Option<String> {
    let molecule = chematic_smiles::parse(smiles).ok()?;
    chematic_smiles::rdkit_random_smiles(&molecule, 1, seed, &Default::default()).ok()?.pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_in_keys_is_the_pinned_one() {
        let pins = include_str!("../../Cargo.toml")
            .lines()
            .filter(|line| line.starts_with("chematic") && !line.contains("depict"));
        let version = CHEMATIC.map(|part| part.to_string()).join(".");
        assert_eq!(pins.filter(|line| line.ends_with(&format!("\"={version}\""))).count(), 3);
    }

    #[test]
    fn what_is_not_a_molecule_is_refused_with_its_cause() {
        let long = "C".repeat(MAX_ATOMS + 1);
        let deep = "C(".repeat(5000) + &")".repeat(5000);
        for (smiles, cause) in [
            ("C1CC", "ring closure"),
            ("c1cccc1", "kekulize"),
            ("C(C)(C)(C)(C)C", "valence"),
            ("CC=(O)C", "bracket"),
            ("C CO", "space"),
            (".", "no atoms"),
            ("[H]", "hydrogen atom with no bond"),
            ("C.[2H]", "hydrogen atom with no bond"),
            (&long, "more than 1000 atoms"),
            (&deep, "nest"),
        ] {
            let error = read(smiles).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert_eq!(read(" CCO |$;;R$| ").unwrap().size(), 3);
        assert!(
            ["[H][H]", "[HH]", "[H+].[Cl-]"].iter().all(|smiles| read_skeleton(smiles).is_ok())
        );
    }
}
