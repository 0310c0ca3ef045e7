//! A fitted tree, and its rules as text.

use serde::{Deserialize, Serialize};

use crate::learn::Matrix;
use crate::learn::models::white_box::formula::{Formula, exact, quoted};

/// A split leaves a fifth of the rows on each side, so no tree is too deep for recursion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Tree {
    Leaf(Leaf),
    /// Rows up to the threshold go to the first side.
    Split {
        column: usize,
        threshold: f64,
        sides: Box<[Tree; 2]>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    /// The training rows here, each counted as often as it was drawn.
    pub rows: usize,
    pub formula: Formula,
    /// The least and the greatest prediction.
    pub limits: [f64; 2],
}

/// All that the splits above a leaf say of one column.
#[derive(Clone, Copy)]
pub struct Condition {
    pub column: usize,
    above: Option<f64>,
    at_most: Option<f64>,
}

impl Tree {
    pub fn constant(value: f64, rows: usize) -> Self {
        Self::Leaf(Leaf { rows, formula: Formula::constant(value), limits: [value; 2] })
    }

    pub fn at(&self, features: &Matrix, row: usize) -> f64 {
        match self {
            Self::Leaf(Leaf { formula, limits: [low, high], .. }) => {
                formula.at(features, row).max(*low).min(*high)
            }
            Self::Split { column, threshold, sides } => {
                sides[usize::from(features.column(*column)[row] > *threshold)].at(features, row)
            }
        }
    }

    /// Each leaf with its conditions, in the order in which their columns are first tested.
    pub fn rules(&self) -> Vec<(Vec<Condition>, &Leaf)> {
        let mut rules = Vec::new();
        let mut waiting = vec![(Vec::<Condition>::new(), self)];
        while let Some((mut conditions, tree)) = waiting.pop() {
            match *tree {
                Self::Leaf(ref leaf) => rules.push((conditions, leaf)),
                Self::Split { column, threshold, ref sides } => {
                    let known = conditions.iter().position(|known| known.column == column);
                    let place = known.unwrap_or_else(|| {
                        conditions.push(Condition { column, above: None, at_most: None });
                        conditions.len() - 1
                    });
                    // A deeper threshold lies within the bounds so far, so it replaces one of them.
                    let mut upper = conditions.clone();
                    upper[place].above = Some(threshold);
                    conditions[place].at_most = Some(threshold);
                    waiting.extend([(upper, &sides[1]), (conditions, &sides[0])]);
                }
            }
        }
        rules
    }

    pub fn text(&self, names: &[&str], target: &str) -> String {
        let rule = |(number, (conditions, leaf)): (usize, (Vec<Condition>, &Leaf))| {
            let tests: Vec<String> = conditions.iter().flat_map(|each| each.tests(names)).collect();
            let scope = if tests.is_empty() {
                "always".into()
            } else {
                format!("if {}", tests.join(" and "))
            };
            let (rows, plural) = (leaf.rows, if leaf.rows == 1 { "" } else { "s" });
            let model = leaf.formula.text(names, target, "  ");
            let mut text = format!("rule {number} ({rows} row{plural}): {scope}\n{model}");
            if !leaf.formula.terms.is_empty() {
                let [low, high] = leaf.limits.map(|limit| leaf.formula.number(limit));
                text += &format!("  but at least {low} and at most {high}\n");
            }
            text
        };
        (1..).zip(self.rules()).map(rule).collect::<Vec<_>>().join("\n")
    }
}

impl Condition {
    fn tests(self, names: &[&str]) -> impl Iterator<Item = String> + use<> {
        let name = quoted(names[self.column]);
        [(">", self.above), ("<=", self.at_most)]
            .into_iter()
            .filter_map(move |(sign, bound)| Some(format!("{name} {sign} {}", exact(bound?))))
    }
}
