//! One molecule's descriptors, by name.

use std::ops::Index;
use std::sync::Arc;

use crate::chem::Gaps;
use crate::wording::suggest;

/// What [`Mordred::values`](super::Mordred::values) gives. A missing value is NaN.
///
/// Indexing by a name panics where [`get`](Self::get) gives `None`.
#[derive(Clone, Debug)]
pub struct MordredValues {
    pub(super) names: Arc<[String]>,
    pub(super) values: Vec<f64>,
    pub(super) gaps: Gaps,
}

impl MordredValues {
    /// `None` if none of the chosen families has a descriptor of this name.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.column(name).map(|column| self.values[column])
    }

    /// Names and values, in Mordred's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, f64)> {
        self.names.iter().map(String::as_str).zip(self.values.iter().copied())
    }

    /// The values alone, in the same order.
    pub fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// Why values that the molecule does have are missing: a sentence for each search that gave up.
    pub fn gaps(&self) -> &[&'static str] {
        &self.gaps
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }
}

impl Index<&str> for MordredValues {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        let Some(column) = self.column(name) else {
            let hint = suggest(name, self.names.iter().map(String::as_str));
            panic!("there is no descriptor `{name}`; {hint}");
        };
        &self.values[column]
    }
}
