//! New properties from expressions over the others.

use std::collections::BTreeMap;

use super::{Molecules, Refusal};
use crate::stages::expression::Formula;
use crate::wording::list;

/// Each formula after those whose results it uses. Its own name in it means the loaded property.
pub fn ordered(texts: &BTreeMap<String, String>) -> Result<Vec<(String, Formula)>, String> {
    let parse = |(name, text): (&String, &String)| match Formula::parse(text) {
        Ok(_) if name == "id" => Err("a derived property cannot be called `id`".into()),
        Ok(formula) => Ok((name.clone(), formula)),
        Err(reason) => Err(format!("the expression for `{name}` cannot be read: {reason}")),
    };
    let mut pending = texts.iter().map(parse).collect::<Result<BTreeMap<_, _>, _>>()?;
    let mut ordered = Vec::new();
    while !pending.is_empty() {
        let is_ready = |(name, formula): &(&String, &Formula)| {
            formula.columns().iter().all(|used| used == *name || !pending.contains_key(used))
        };
        let ready: Vec<String> =
            pending.iter().filter(is_ready).map(|(name, _)| name.clone()).collect();
        if ready.is_empty() {
            return Err(format!(
                "{} are derived from each other; rename one",
                list(pending.keys())
            ));
        }
        ordered.extend(ready.iter().filter_map(|name| pending.remove_entry(name)));
    }
    Ok(ordered)
}

pub fn apply(formulas: &[(String, Formula)], molecules: &mut Molecules) -> Result<(), Refusal> {
    for (name, formula) in formulas {
        formula
            .columns()
            .iter()
            .try_for_each(|used| molecules.property(used, "derive").map(drop))?;
        molecules.set(name, molecules.compute(|input| formula.values(input))?);
    }
    Ok(())
}
