//! The Gamma test, the genetic search, and what it kept.

use super::{Columns, Part, Parts, Source};
use crate::report::figure::{Axis, Figure, Shape};
use crate::wording::number;

pub fn parts(source: &Source) -> Parts {
    let mut parts = Vec::new();
    if let Some(curve) = source.table("curve", "delta")? {
        parts.push(regression(source, &curve).into());
    }
    if let Some(tests) = source.table("m_test", "v_ratio")? {
        let places = tests.places("rows", "v_ratio");
        let dots = places.iter().map(|&place| {
            Shape::Dot(place, 3.0).tip(format!(
                "{} molecules: V-ratio {}",
                place[0],
                number(place[1])
            ))
        });
        let figure = Figure::new("M-test", "molecules", "V-ratio")
            .layer("", Some(0), [Shape::Line(places.clone())])
            .layer("", Some(0), dots);
        parts.push(
            figure
                .caption("Where it levels off, there are enough molecules to estimate the noise.")
                .into(),
        );
    }
    if let Some(history) = source.table("history", "best_fitness")? {
        let best = history.places("generation", "best_fitness");
        let tip = |row: usize| {
            format!(
                "generation {}: fitness {}, {} features",
                row + 1,
                number(best[row][1]),
                history.text("selected", row)
            )
        };
        let figure = Figure::new(
            "Convergence of the search",
            "generation",
            Axis::logarithmic("fitness (lower is better)"),
        )
        .layer("mean", Some(1), [Shape::Line(history.places("generation", "mean_fitness"))])
        .layer("best", Some(0), [Shape::Line(best.clone())])
        .layer(
            "",
            Some(0),
            (0..best.len())
                .step_by(best.len().div_ceil(50).max(1))
                .map(|row| Shape::Dot(best[row], 2.0).tip(tip(row))),
        );
        parts.push(figure.into());
        parts.extend(kept(&source.main()?));
    }
    Ok(parts)
}

fn regression(source: &Source, curve: &Columns) -> Figure {
    let (places, [gamma, gradient]) = (
        curve.places("delta", "gamma"),
        ["gamma", "gradient"].map(|name| source.metric(name).unwrap_or(f64::NAN)),
    );
    let end = places.last().map_or(1.0, |place| place[0]);
    let unit = source.result.unit.as_ref().map(|unit| format!(", ({unit})²")).unwrap_or_default();
    let dots = (1..).zip(&places).map(|(rank, &place)| {
        Shape::Dot(place, 4.0).tip(format!(
            "neighbour {rank}: δ {}, γ {}",
            number(place[0]),
            number(place[1])
        ))
    });
    Figure::new(
        "Gamma regression",
        "δ: mean squared distance",
        &format!("γ of {}{unit}", source.node.target.as_deref().unwrap_or_default())[..],
    )
    .layer("", None, [Shape::Dashed(vec![[0.0, gamma], [end, gamma + gradient * end]])])
    .layer("", Some(0), dots)
    .caption(format!(
        "The line's intercept, {}, estimates the variance of the noise.",
        number(gamma)
    ))
}

/// Entries of the Coulomb matrix on its triangle, and any other features by name.
fn kept(features: &Columns) -> Vec<Part> {
    let entry = |name: &str| {
        let (row, column) = name.rsplit('.').next()?.strip_prefix("cm_")?.split_once('_')?;
        Some([column.parse::<u32>().ok()?, row.parse().ok().filter(|&row: &u32| row <= 100)?])
    };
    let entries: Vec<[u32; 2]> = features.names().filter_map(entry).collect();
    let others: Vec<&str> = features.names().skip(1).filter(|name| entry(name).is_none()).collect();
    let Some(size) = entries.iter().map(|entry| entry[1]).max() else {
        return vec![Part::Text { title: "Selected features".into(), text: others.join(", ") }];
    };
    let cells = |is_kept: bool| {
        let all = (1..=size).flat_map(|row| (1..=row).map(move |column| [column, row]));
        let cell = |[column, row]: [u32; 2]| {
            Shape::cell([f64::from(column - 1), f64::from(size - row)])
                .tip(format!("cm_{row}_{column}"))
        };
        all.filter(|entry| entries.contains(entry) == is_kept).map(cell).collect::<Vec<_>>()
    };
    let atoms = || (1..=size).map(|atom| atom.to_string());
    let figure = Figure::new(
        "Selected features",
        Axis::of_names("atom, by falling row norm", atoms().collect()),
        Axis::of_names("atom", atoms().rev().collect()),
    );
    let besides = if others.is_empty() {
        String::new()
    } else {
        format!(" Also kept: {}.", others.join(", "))
    };
    let figure = figure.layer("left out", None, cells(false)).layer("kept", Some(1), cells(true));
    let caption = "The Coulomb matrix's lower triangle, down to the last row with a kept entry.";
    vec![figure.caption(format!("{caption}{besides}")).into()]
}
