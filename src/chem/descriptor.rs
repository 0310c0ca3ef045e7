//! What every way of turning a molecule into numbers has in common.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Flaw, Geometry, perception};

/// What is known of one molecule's structure.
#[derive(Clone, Copy, Debug)]
pub struct Molecule<'a> {
    /// Its atoms in space, if they are known.
    pub geometry: Option<Geometry<'a>>,
    /// Its SMILES, as it was written.
    pub smiles: Option<&'a str>,
    /// Where the atoms of the SMILES are kept once they are read.
    atoms: Option<&'a OnceLock<Vec<u8>>>,
}

impl<'a> Molecule<'a> {
    /// Checks nothing: each descriptor refuses what it cannot use.
    pub fn new(geometry: Option<Geometry<'a>>, smiles: Option<&'a str>) -> Self {
        Self { geometry, smiles, atoms: None }
    }

    /// Lets several calls of [`Self::atomic_numbers`] read the SMILES once.
    pub(crate) fn keeping_atoms(self, atoms: Option<&'a OnceLock<Vec<u8>>>) -> Self {
        Self { atoms, ..self }
    }

    /// The geometry, or an error that says there is none.
    pub fn geometry(&self) -> Result<Geometry<'a>, MoleculeError> {
        self.geometry.ok_or(MoleculeError::NoGeometry)
    }

    /// Those of all its atoms, hydrogens included: from its geometry if that is whole, or else from its SMILES.
    pub fn atomic_numbers(&self) -> Result<Cow<'a, [u8]>, MoleculeError> {
        if let Some(geometry) = self.geometry.filter(|geometry| {
            self.smiles.is_none() || matches!(geometry.flaw, None | Some(Flaw::Periodic))
        }) {
            return Ok(geometry.atomic_numbers.into());
        }
        if let Some(known) = self.atoms.and_then(OnceLock::get) {
            return Ok(known.into());
        }
        let graph = perception::read_skeleton(self.smiles()?)?;
        let hydrogens = std::iter::repeat_n(1, graph.hydrogens());
        let numbers = graph.atoms.iter().map(|atom| atom.number).chain(hydrogens).collect();
        Ok(match self.atoms {
            Some(atoms) => atoms.get_or_init(|| numbers).into(),
            None => numbers.into(),
        })
    }

    /// The SMILES, or an error if it is missing or blank.
    pub fn smiles(&self) -> Result<&'a str, MoleculeError> {
        self.smiles.filter(|smiles| !smiles.trim().is_empty()).ok_or(MoleculeError::NoSmiles)
    }
}

/// Why one molecule has no descriptor.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant has its message")]
#[non_exhaustive]
pub enum MoleculeError {
    #[error(
        "it has no geometry, and this method needs 3D coordinates with hydrogens, such as an XYZ file gives"
    )]
    NoGeometry,
    #[error("it has no SMILES; `smiles` in the `load` stage names their column")]
    NoSmiles,
    #[error("the SMILES \"{smiles}\" is not valid: {cause}")]
    Smiles { smiles: String, cause: String },
    #[error(transparent)]
    Flawed(#[from] Flaw),
    #[error("its geometry is not valid: {cause}")]
    Malformed { cause: &'static str },
    #[error("atoms {first} and {second} are in one place")]
    Overlap { first: usize, second: usize },
    #[error("it has {atoms} atoms, and there is room for {limit}")]
    TooManyAtoms { atoms: usize, limit: usize },
    #[error("it holds {what}, for which there is no column")]
    NoColumn { what: String },
    #[error("its eigenvalues do not converge")]
    NoEigenvalues,
}

/// Why some values of an otherwise good row are missing, such as a search that ran out of steps.
pub type Gaps = Vec<&'static str>;

/// A set of columns, and the way to fill them for one molecule.
///
/// The value records all that the columns depend on, such as a padding size or an element list, so
/// that new molecules can be given the same columns later.
pub trait Descriptor: Serialize + DeserializeOwned + Sync {
    type Params: Sync;

    /// Whether a new molecule is refused for an element that the layout was not made from. It suits
    /// columns that would take such a molecule, and give a model nothing to tell it by.
    const TAKES_ONLY_SEEN_ELEMENTS: bool = false;

    /// The columns, if they do not depend on the data. Molecules then go straight to `describe`,
    /// unchecked, and `layout` is not called.
    fn fixed_layout(_params: &Self::Params) -> Option<Self> {
        None
    }

    /// Whether the molecule can be described at all. It should cost less than describing it.
    fn check(params: &Self::Params, molecule: &Molecule) -> Result<(), MoleculeError>;

    /// Chooses columns that fit these checked molecules.
    fn layout(params: &Self::Params, molecules: &[Molecule]) -> Self;

    fn names(&self) -> Vec<String>;

    /// The number of columns. A layout whose names alone could fill the memory counts without them.
    fn width(&self) -> usize {
        self.names().len()
    }

    /// Fills `row`, which starts as zeros. The molecule is checked, unless the layout is fixed.
    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError>;

    /// The same for a few molecules, each with its row, for descriptors that gain from taking them together.
    fn describe_each(
        &self,
        molecules: &[Molecule],
        rows: &mut [&mut [f64]],
    ) -> Vec<Result<Gaps, MoleculeError>> {
        molecules.iter().zip(rows).map(|(molecule, row)| self.describe(molecule, row)).collect()
    }
}
