//! Molecules to predict for, read as the training file was, but with no record lost.

use arrow_array::StringArray;

use super::params::FileOr;
use super::{Load, Molecules, Refusal, columns, derive, ids, members, references};
use crate::formats::Rejection;
use crate::stages::contract::Contents;

impl Load {
    /// The readable records, whatever their ids, and the others. Of the derived properties it works
    /// out those that are `needed`.
    pub fn read_new(
        mut self,
        contents: &Contents,
        needed: &[String],
    ) -> Result<(Molecules, Vec<Rejection>), Refusal> {
        let (mut sheet, _) = members::read(&self, contents)?;
        for name in [&mut self.id, &mut self.smiles] {
            name.take_if(|name| columns::find(&sheet, Some(name), "").is_err());
        }
        let ids = ids::take(&mut sheet, self.id.as_deref())?.values;
        let or_position = ids
            .iter()
            .zip(&sheet.places)
            .map(|(id, place)| id.map_or_else(|| place.record.to_string(), Into::into));
        let (ids, all): (_, Vec<u32>) =
            (StringArray::from_iter_values(or_position), (0..sheet.places.len() as u32).collect());
        let mut molecules = self.molecules(&mut sheet, ids, &all)?;

        let (mut needed, mut formulas) = (needed.to_vec(), Vec::new());
        for (name, formula) in std::mem::take(&mut self.formulas).into_iter().rev() {
            let has = |name: &String| molecules.property(name, "").is_ok();
            let is_given = has(&name) && !formula.columns().iter().all(has);
            if needed.contains(&name) && !is_given {
                needed.extend(formula.columns());
                formulas.insert(0, (name, formula));
            }
        }
        if let Some(FileOr::Given(mut values)) = self.atom_reference {
            values.retain(|name, _| needed.contains(&format!("{name}_atom")));
            references::subtract(&values, &mut molecules, &mut Vec::new())?;
        }
        derive::apply(&formulas, &mut molecules)?;
        Ok((molecules, sheet.rejected))
    }
}
