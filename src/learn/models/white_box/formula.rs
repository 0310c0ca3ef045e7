//! Sums of products, as MARS and the leaves of M5 evaluate and print them.

use serde::{Deserialize, Serialize};

use crate::learn::Matrix;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// `x - origin`
    Line(f64),
    /// `max(0, x - knot)`
    Above(f64),
    /// `max(0, knot - x)`
    Below(f64),
}

impl Shape {
    pub fn at(self, value: f64) -> f64 {
        match self {
            Self::Line(origin) => value - origin,
            Self::Above(knot) => (value - knot).max(0.0),
            Self::Below(knot) => (knot - value).max(0.0),
        }
    }
}

/// A function of one input column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Factor {
    pub column: usize,
    pub shape: Shape,
}

impl Factor {
    fn text(self, names: &[&str]) -> String {
        let name = quoted(names[self.column]);
        let less = |knot: f64| format!("{name} {} {}", sign(-knot), exact(knot.abs()));
        match self.shape {
            Shape::Line(0.0) => name,
            Shape::Line(origin) => format!("({})", less(origin)),
            Shape::Above(knot) => format!("max(0, {})", less(knot)),
            Shape::Below(knot) => format!("max(0, {} - {name})", exact(knot)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub coefficient: f64,
    pub factors: Vec<Factor>,
}

/// A prediction in the target's unit, from the features as they were given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formula {
    pub constant: f64,
    pub terms: Vec<Term>,
    /// The significant digits with which the constant and the coefficients are printed.
    digits: usize,
}

impl Formula {
    /// `span` is the target's range: terms that must cancel a constant far beyond it get more digits.
    pub fn new(constant: f64, terms: Vec<Term>, span: f64) -> Self {
        let cancelled = (constant / span).abs().log10().clamp(0.0, 7.0) as usize;
        Self { constant, terms, digits: 10 + cancelled }
    }

    pub fn constant(value: f64) -> Self {
        Self::new(value, Vec::new(), value)
    }

    /// Whether every number survived the way back to the caller's units.
    pub fn is_representable(&self) -> bool {
        self.constant.is_finite() && self.terms.iter().all(|term| term.coefficient.is_normal())
    }

    pub fn at(&self, features: &Matrix, row: usize) -> f64 {
        self.terms.iter().fold(self.constant, |sum, term| {
            sum + term.factors.iter().fold(term.coefficient, |product, factor| {
                product * factor.shape.at(features.column(factor.column)[row])
            })
        })
    }

    /// The column of every factor, with repeats.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().flat_map(|term| &term.factors).map(|factor| factor.column)
    }

    /// `value`, rounded as the coefficients are.
    pub fn number(&self, value: f64) -> String {
        let rounded = format!("{value:.*e}", self.digits.saturating_sub(1));
        exact(rounded.parse().unwrap_or(value))
    }

    /// `target = constant`, then one term a line, with `indent` before each line.
    pub fn text(&self, names: &[&str], target: &str, indent: &str) -> String {
        let mut text = format!("{indent}{} = {}\n", quoted(target), self.number(self.constant));
        for Term { coefficient, factors } in &self.terms {
            let factors: Vec<String> = factors.iter().map(|factor| factor.text(names)).collect();
            let (sign, size) = (sign(*coefficient), self.number(coefficient.abs()));
            text += &format!("{indent}  {sign} {size} * {}\n", factors.join(" * "));
        }
        text
    }
}

fn sign(value: f64) -> char {
    if value > 0.0 { '+' } else { '-' }
}

/// The shortest text that reads back as `value`.
pub fn exact(value: f64) -> String {
    if value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
        format!("{}", value + 0.0)
    } else {
        format!("{value:e}")
    }
}

/// A plain word as it is, and any other name in backticks, with its own backticks doubled.
pub fn quoted(name: &str) -> String {
    let is_word = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    if is_word { name.into() } else { format!("`{}`", name.replace('`', "``")) }
}
