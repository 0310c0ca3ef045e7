//! Expressions over columns, such as `energy < -500 and not missing(gap)`.
//!
//! A comparison with a missing value is neither true nor false, as in SQL, and so is its negation.

mod parse;
mod token;

use std::collections::HashSet;

use arrow_array::cast::AsArray;

use super::contract::{Input, StageError};
use parse::{Arithmetic, Comparison, Expr, Function};
pub use token::spelled;

/// A checked expression that is true, false or unknown for each row.
pub struct Condition(Expr);

impl Condition {
    pub fn parse(text: &str) -> Result<Self, String> {
        parse::condition(text).map(Self)
    }

    /// The names of the columns that it reads, sorted.
    pub fn columns(&self) -> Vec<String> {
        columns(&self.0)
    }

    /// The rows for which it is true.
    pub fn matching_rows(&self, input: &Input) -> Result<Vec<u32>, StageError> {
        Ok((0..)
            .zip(truths(&self.0, input)?)
            .filter(|&(_, truth)| truth == Some(true))
            .map(|(row, _)| row)
            .collect())
    }
}

/// A checked expression that is a number for each row.
pub struct Formula(Expr);

impl Formula {
    pub fn parse(text: &str) -> Result<Self, String> {
        parse::value(text).map(Self)
    }

    /// The names of the columns that it reads, sorted.
    pub fn columns(&self) -> Vec<String> {
        columns(&self.0)
    }

    pub fn values(&self, input: &Input) -> Result<Vec<f64>, StageError> {
        numbers(&self.0, input)
    }
}

fn columns(expr: &Expr) -> Vec<String> {
    let mut names = Vec::new();
    let mut pending = vec![expr];
    while let Some(expr) = pending.pop() {
        match expr {
            Expr::Column(name) => names.push(name.clone()),
            Expr::Number(_) | Expr::Text(_) => {}
            Expr::Call(_, inner) | Expr::Not(inner) => pending.push(inner),
            Expr::Arithmetic(_, sides) | Expr::Compare(_, sides) => pending.extend(sides.iter()),
            Expr::In(value, choices) => pending.extend(choices.iter().chain([&**value])),
            Expr::All(parts) | Expr::Any(parts) => pending.extend(parts),
        }
    }
    names.sort();
    names.dedup();
    names
}

type Truths = Vec<Option<bool>>;

fn truths(expr: &Expr, input: &Input) -> Result<Truths, StageError> {
    match expr {
        Expr::Not(inner) => {
            Ok(truths(inner, input)?.into_iter().map(|truth| truth.map(|truth| !truth)).collect())
        }
        Expr::All(parts) => {
            combine(false, parts.iter().map(|part| truths(part, input)), input.rows())
        }
        Expr::Any(parts) => {
            combine(true, parts.iter().map(|part| truths(part, input)), input.rows())
        }
        Expr::In(value, choices) => membership(value, choices, input),
        Expr::Compare(comparison, sides) => compare(*comparison, &sides[0], &sides[1], input),
        Expr::Call(Function::Missing, inner) => Ok(match text_of(inner, input) {
            Some(cells) => cells.iter().map(|cell| Some(cell.is_none())).collect(),
            None => numbers(inner, input)?.iter().map(|value| Some(value.is_nan())).collect(),
        }),
        Expr::Call(Function::Finite, inner) => Ok(match text_of(inner, input) {
            Some(cells) => {
                let is_finite = |cell: &Option<String>| {
                    cell.as_deref().and_then(crate::table::parse_cell).is_some_and(f64::is_finite)
                };
                cells.iter().map(|cell| Some(is_finite(cell))).collect()
            }
            None => numbers(inner, input)?.iter().map(|value| Some(value.is_finite())).collect(),
        }),
        _ => unreachable!("the parser lets only conditions stand here"),
    }
}

/// `or` if `decisive` is true and `and` if it is false: one decisive part settles a row.
fn combine(
    decisive: bool,
    mut parts: impl Iterator<Item = Result<Truths, StageError>>,
    rows: usize,
) -> Result<Truths, StageError> {
    parts.try_fold(vec![Some(!decisive); rows], |so_far, part| {
        let merge = |(a, b): (Option<bool>, Option<bool>)| {
            if a == Some(decisive) || b == Some(decisive) { Some(decisive) } else { a.and(b) }
        };
        Ok(so_far.into_iter().zip(part?).map(merge).collect())
    })
}

/// Whether `value` equals any of the `choices`. A list may hold thousands of ids, so plain texts and
/// numbers are looked up, and only the rest are compared one by one.
fn membership(value: &Expr, choices: &[Expr], input: &Input) -> Result<Truths, StageError> {
    let cells = text_of(value, input);
    let (mut texts, mut constants, mut others) = (HashSet::new(), Vec::new(), Vec::new());
    for choice in choices {
        match choice {
            Expr::Text(text) if cells.is_some() => _ = texts.insert(text),
            Expr::Number(number) => constants.push(*number),
            _ => others.push(choice),
        }
    }
    constants.sort_by(f64::total_cmp);
    let is_constant = |value: f64| {
        let nearest = constants.get(constants.partition_point(|&constant| constant < value));
        (!value.is_nan()).then_some(nearest == Some(&value))
    };
    let among_texts = cells.filter(|_| !texts.is_empty()).map(|cells| {
        Ok(cells.iter().map(|cell| cell.as_ref().map(|cell| texts.contains(cell))).collect())
    });
    let among_constants = (!constants.is_empty())
        .then(|| Ok(numbers(value, input)?.into_iter().map(is_constant).collect()));
    let others = others.into_iter().map(|choice| compare(Comparison::Equal, value, choice, input));
    combine(true, among_texts.into_iter().chain(among_constants).chain(others), input.rows())
}

fn compare(
    comparison: Comparison,
    left: &Expr,
    right: &Expr,
    input: &Input,
) -> Result<Truths, StageError> {
    if let (Some(left), Some(right)) = (text_of(left, input), text_of(right, input)) {
        let order = |(left, right): (Option<String>, Option<String>)| {
            Some(comparison.holds(left?.cmp(&right?)))
        };
        return Ok(left.into_iter().zip(right).map(order).collect());
    }
    let pairs = numbers(left, input)?.into_iter().zip(numbers(right, input)?);
    Ok(pairs
        .map(|(left, right)| left.partial_cmp(&right).map(|order| comparison.holds(order)))
        .collect())
}

/// Its cells, if it is a text or a column of text.
fn text_of(expr: &Expr, input: &Input) -> Option<Vec<Option<String>>> {
    match expr {
        Expr::Text(text) => Some(vec![Some(text.clone()); input.rows()]),
        Expr::Column(name) => Some(
            input
                .column(name)
                .as_string_opt::<i32>()?
                .iter()
                .map(|cell| cell.map(Into::into))
                .collect(),
        ),
        _ => None,
    }
}

fn numbers(expr: &Expr, input: &Input) -> Result<Vec<f64>, StageError> {
    match expr {
        Expr::Number(value) => Ok(vec![*value; input.rows()]),
        Expr::Column(name) => input.numbers(name),
        Expr::Text(text) => {
            crate::table::parse_cell(text).map(|value| vec![value; input.rows()]).ok_or_else(|| {
                StageError::data(
                    format!("the text \"{text}\" is used as a number"),
                    "compare text only with columns of text",
                )
            })
        }
        Expr::Call(Function::Numeric(function), inner) => {
            Ok(numbers(inner, input)?.into_iter().map(function).collect())
        }
        Expr::Arithmetic(operator, sides) => {
            let pairs = numbers(&sides[0], input)?.into_iter().zip(numbers(&sides[1], input)?);
            let apply = |(left, right): (f64, f64)| match operator {
                Arithmetic::Add => left + right,
                Arithmetic::Subtract => left - right,
                Arithmetic::Multiply => left * right,
                Arithmetic::Divide => left / right,
                Arithmetic::Power => left.powf(right),
            };
            Ok(pairs.map(apply).collect())
        }
        _ => unreachable!("the parser lets only values stand here"),
    }
}
