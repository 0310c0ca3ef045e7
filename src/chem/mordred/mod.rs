//! Mordred's 1,613 two-dimensional descriptors (Moriwaki, Tian, Kawashita and Takagi 2018).
//!
//! `families/` has a file a family. The files beside this one hold what several families share.

mod analysis;
mod budget;
mod charges;
mod crippen;
mod families;
mod longest_paths;
mod matrices;
#[cfg(test)]
mod tests;
mod values;
mod weights;

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::preparation::{AtomOrder, Fragments};
use super::{Descriptor, Gaps, Molecule, MoleculeError, perception};
use crate::wording::{excerpt, suggest};
use analysis::Analysis;
use families::Family;
pub use values::MordredValues;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MordredParams {
    /// The families to compute, named as Mordred's modules are, such as ["RingCount", "SLogP"]; by default all.
    #[schemars(length(min = 1))]
    pub families: Option<Vec<String>>,
    /// With "canonical" every spelling of a molecule gives the same row; "as-written" gives Mordred's own values for that spelling.
    pub atom_order: AtomOrder,
    /// Whether a salt or mixture is described whole, or by its largest fragment.
    pub fragments: Fragments,
}

/// A name that is not one of Mordred's families.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "`{}` is not a family of descriptors; {}",
    excerpt(.0),
    suggest(.0, Family::ALL.iter().map(|family| family.name()))
)]
pub struct UnknownFamily(String);

impl MordredParams {
    /// Spells and orders `families` in the one way, or says which name is not a family.
    pub fn settle(&mut self) -> Result<(), UnknownFamily> {
        let mut names = self.families.iter().flatten();
        if let Some(unknown) = names.find(|name| Family::named(name).is_none()) {
            return Err(UnknownFamily(unknown.clone()));
        }
        let chosen: Vec<String> = self.chosen().map(|family| family.name().into()).collect();
        self.families = (chosen.len() < Family::ALL.len()).then_some(chosen);
        Ok(())
    }

    fn chosen(&self) -> impl Iterator<Item = Family> {
        Family::ALL.iter().copied().filter(|&family| {
            let is_named = |name: &String| Family::named(name) == Some(family);
            self.families.as_ref().is_none_or(|names| names.iter().any(is_named))
        })
    }
}

/// A choice of Mordred's two-dimensional descriptors. One value serves any number of threads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mordred {
    families: Vec<Family>,
    /// The number of columns of each.
    widths: Vec<usize>,
    atom_order: AtomOrder,
    fragments: Fragments,
    /// Shared by the values of all molecules.
    #[serde(skip)]
    shared_names: OnceLock<Arc<[String]>>,
}

impl Mordred {
    /// All 1,613.
    pub fn all() -> Self {
        Self::new(&MordredParams::default())
    }

    /// Those of some families, which are named as Mordred's modules are, such as `RingCount`.
    pub fn families(
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, UnknownFamily> {
        let families = Some(names.into_iter().map(Into::into).collect());
        let mut params = MordredParams { families, ..MordredParams::default() };
        params.settle()?;
        Ok(Self::new(&params))
    }

    /// By default every spelling of a molecule gives the same values. [`AtomOrder::AsWritten`] gives
    /// Mordred's own for the spelling at hand.
    pub fn with_atom_order(self, atom_order: AtomOrder) -> Self {
        Self { atom_order, ..self }
    }

    /// By default a salt or mixture is described whole.
    pub fn with_fragments(self, fragments: Fragments) -> Self {
        Self { fragments, ..self }
    }

    /// The row that `featurize` gives this molecule.
    pub fn values(&self, smiles: &str) -> Result<MordredValues, MoleculeError> {
        let names = self.shared_names.get_or_init(|| self.names().into()).clone();
        let mut values = vec![0.0; names.len()];
        let gaps = self.describe(&Molecule::new(None, Some(smiles)), &mut values)?;
        Ok(MordredValues { names, values, gaps })
    }

    fn new(params: &MordredParams) -> Self {
        let families: Vec<Family> = params.chosen().collect();
        let widths = families.iter().map(|family| family.names().len()).collect();
        let MordredParams { atom_order, fragments, .. } = *params;
        Self { families, widths, atom_order, fragments, shared_names: OnceLock::new() }
    }
}

impl Descriptor for Mordred {
    type Params = MordredParams;

    fn check(_: &MordredParams, molecule: &Molecule) -> Result<(), MoleculeError> {
        perception::read(molecule.smiles()?).map(drop)
    }

    fn fixed_layout(params: &MordredParams) -> Option<Self> {
        Some(Self::new(params))
    }

    fn layout(params: &MordredParams, _: &[Molecule]) -> Self {
        Self::new(params)
    }

    fn names(&self) -> Vec<String> {
        self.families.iter().flat_map(|family| family.names()).collect()
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        let graph = self.fragments.keep(perception::read(molecule.smiles()?)?);
        let graph = self.atom_order.arrange(graph);
        let analysis = Analysis::new(&graph, &self.families);
        row.fill(f64::NAN);
        let mut rest = &mut *row;
        for (family, &width) in self.families.iter().zip(&self.widths) {
            family.compute(&analysis, rest.split_off_mut(..width).expect("a cell a name"));
        }
        // Families divide by zero freely. Adding zero turns -0 into 0.
        for cell in row {
            *cell = if cell.is_finite() { *cell + 0.0 } else { f64::NAN };
        }
        Ok(analysis.into_gaps())
    }
}
