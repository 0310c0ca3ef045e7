//! A model's held-out predictions, its training, and what it has learned.

use super::{Columns, Part, Parts, Source, ranked, sample};
use crate::report::figure::{Axis, Figure, Place, Shape};
use crate::wording::number;

/// The molecules in a scatter plot: drawn at random, and with the largest errors.
const SAMPLED: usize = 1000;
const WORST: usize = 50;
const MOST_TEXT: usize = 60_000;

pub fn parts(source: &Source) -> Parts {
    if source.node.refits().is_none() {
        return Ok(Vec::new());
    }
    let mut parts: Vec<Part> = scatters(source, &source.main()?).map(Into::into).into();
    parts
        .extend(source.table("history", "training_loss")?.map(|history| training(&history).into()));
    if let Some(table) = source.table("importance", "feature")? {
        let (shares, rows) = (table.numbers("importance"), (0..table.rows().min(12)).rev());
        let bar = |(at, row): (usize, usize)| {
            Shape::Box([[0.0, at as f64 - 0.4], [shares[row], at as f64 + 0.4]]).tip(format!(
                "{}: {}",
                table.text("feature", row),
                number(shares[row])
            ))
        };
        let names =
            Axis::of_names("feature", rows.clone().map(|row| table.text("feature", row)).collect());
        parts.push(
            Figure::new("Most important features", "share of the variance removed", names)
                .layer("", Some(0), rows.enumerate().map(bar))
                .into(),
        );
    }
    parts.extend(source.table("folds", "mae")?.map(|folds| folds.to_part("Folds")));
    if let Some(mut text) = source.engine.explanation(source.result.node)? {
        if text.len() > MOST_TEXT {
            let variables = text.lines().last().unwrap_or_default().to_string();
            text.truncate(text[..text.floor_char_boundary(MOST_TEXT)].rfind('\n').unwrap_or(0));
            text += &format!("\n… `moldag show` prints the rest.\n\n{variables}");
        }
        parts.push(Part::Text { title: "The model, fitted on all rows".into(), text });
    }
    Ok(parts)
}

/// The parity plot and the residuals.
fn scatters(source: &Source, table: &Columns) -> [Figure; 2] {
    let pairs = table.places("observed", "predicted");
    let mut rows = [
        sample(pairs.len(), SAMPLED),
        ranked(&pairs.iter().map(|[a, b]| (a - b).abs()).collect::<Vec<_>>(), WORST),
    ]
    .concat();
    rows.sort_unstable();
    rows.dedup();
    let target = source.node.target.as_deref().unwrap_or_default();
    let label = |what: &str| source.with_unit(&format!("{what} {target}"), target);
    let sampled = if rows.len() < pairs.len() {
        format!(": a random {SAMPLED} of {}, and the {WORST} worst", pairs.len())
    } else {
        String::new()
    };
    let flattered = if source.node.refits() == Some(false) { " (refit = false)" } else { "" };
    let ends = [f64::min, f64::max]
        .map(|pick| rows.iter().map(|&row| pairs[row][0]).reduce(pick).unwrap_or(0.0));
    let scatter = |title: &str, y: String, place: fn(Place) -> Place| {
        let dot = |&row: &usize| {
            Shape::Dot(place(pairs[row]), 2.0).tip(format!(
                "{}\n{} predicted as {}",
                table.text("id", row),
                number(pairs[row][0]),
                number(pairs[row][1])
            ))
        };
        Figure::new(title, &label("observed")[..], &y[..])
            .layer("", None, [Shape::Dashed(ends.map(|end| place([end, end])).into())])
            .layer("", Some(0), rows.iter().map(dot))
            .caption(format!("Held-out molecules{sampled}{flattered}."))
    };
    [
        scatter("Parity", label("predicted"), |pair| pair),
        scatter(
            "Residuals",
            source.with_unit("predicted − observed", target),
            |[observed, predicted]| [observed, predicted - observed],
        ),
    ]
}

fn training(history: &Columns) -> Figure {
    let folds = history.numbers("fold");
    let curves = |column: &str| {
        let places: Vec<(Place, &f64)> =
            history.places("epoch", column).into_iter().zip(&folds).collect();
        let curve = |fold: &[(Place, &f64)]| {
            Shape::Line(
                fold.iter().step_by(fold.len().div_ceil(100)).map(|point| point.0).collect(),
            )
            .tip(format!("fold {}", fold[0].1))
        };
        places.chunk_by(|a, b| a.1 == b.1).take(10).map(curve).collect::<Vec<_>>()
    };
    Figure::new("Training", "epoch", Axis::logarithmic("loss (z-scores)"))
        .layer("validation", Some(1), curves("validation_loss"))
        .layer("training", Some(0), curves("training_loss"))
        .caption("A line a fold, for up to 10 folds.")
}
