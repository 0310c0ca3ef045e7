//! QM9's own XYZ files (Ramakrishnan et al. 2014): properties in the comment line, and three lines below the atoms.

use std::borrow::Cow;

use super::comment::Comment;

/// Frequencies, SMILES and InChI.
pub const LINES_BELOW: usize = 3;

const PROPERTIES: [&str; 15] = [
    "A", "B", "C", "mu", "alpha", "homo", "lumo", "gap", "r2", "zpve", "u0", "u298", "h298",
    "g298", "cv",
];

/// The comment line, if it is `gdb`, a number and the properties.
pub fn properties(line: &str) -> Option<Comment<'_>> {
    let words: Vec<&str> = line.trim_start().strip_prefix("gdb")?.split_whitespace().collect();
    let (index, values) =
        words.split_first().filter(|(_, values)| values.len() == PROPERTIES.len())?;
    let id = ("id", format!("gdb_{}", index.parse::<u64>().ok()?).into());
    let values = values.iter().map(|&value| {
        if value.contains("*^") { value.replace("*^", "e").into() } else { Cow::from(value) }
    });
    Some(Comment::of_pairs([id].into_iter().chain(PROPERTIES.into_iter().zip(values)).collect()))
}

/// Adds the SMILES of the relaxed geometry, which is the one in the file, and that of GDB-17.
pub fn add_notations<'a>(comment: &mut Comment<'a>, below: impl Iterator<Item = &'a str>) {
    if let [_, smiles, ..] = below.collect::<Vec<_>>()[..]
        && let [original, relaxed] = smiles.split_whitespace().collect::<Vec<_>>()[..]
    {
        comment.pairs.extend([("smiles", relaxed.into()), ("smiles_gdb", original.into())]);
    }
}
