//! The molecules that a model gets most wrong, and the detectors of them.

use serde::Serialize;

use super::{Columns, Part, Parts, Source, ranked};
use crate::chem::depict;
use crate::engine::contained;
use crate::learn::detectors::roc_curve;
use crate::report::figure::{Figure, Shape};

const WORST: usize = 12;

#[derive(Serialize)]
pub struct Drawn {
    id: String,
    smiles: String,
    text: String,
    svg: Option<String>,
}

pub fn parts(source: &Source) -> Parts {
    let Some(detectors) = source.table("detectors", "auroc")? else { return Ok(Vec::new()) };
    let scores = source.main()?;
    let anomalous: Vec<bool> =
        scores.numbers("anomalous").iter().map(|&flag| flag == 1.0).collect();
    let figure = Figure::new(
        "Detectors",
        "share of the other molecules flagged",
        "share of the anomalies found",
    );
    let figure = (0..detectors.rows()).fold(
        figure.layer("", None, [Shape::Dashed(vec![[0.0; 2], [1.0; 2]])]),
        |figure, row| {
            let name = detectors.text("detector", row);
            let curve =
                Shape::Line(roc_curve(&scores.numbers(&format!("score_{name}")), &anomalous, 0.01));
            figure.layer(
                &format!("{name}: {:.3}", detectors.numbers("auroc")[row]),
                Some(row),
                [curve.tip(name)],
            )
        },
    );
    let mut parts = vec![
        figure
            .caption(
                "ROC curves, each with the area under it. No detector sees a molecule's own label.",
            )
            .into(),
    ];
    parts.extend(
        source
            .table("sizes", "communities")?
            .map(|sizes| sizes.to_part("Anomalies by size of community")),
    );

    let is_shown = |name: &str| {
        name.eq_ignore_ascii_case("smiles") || ["observed", "predicted"].contains(&name)
    };
    let known = Columns(source.engine.properties(source.result.node, &is_shown)?);
    let smiles = known.names().find(|name| name.eq_ignore_ascii_case("smiles")).unwrap_or_default();
    let target = source
        .node
        .inputs
        .first()
        .and_then(|model| source.pipeline.node(model.node).target.as_deref())
        .unwrap_or_default();
    let molecule = |row: usize| {
        let smiles = known.text(smiles, row);
        let text = format!(
            "{} predicted as {}",
            known.text("observed", row),
            known.text("predicted", row)
        );
        Drawn {
            id: known.text("id", row),
            svg: contained(|| Ok(depict(&smiles))).ok().flatten(),
            smiles,
            text,
        }
    };
    let molecules = ranked(&scores.numbers("error"), WORST).into_iter().map(molecule).collect();
    parts.push(Part::Molecules {
        title: source.with_unit(&format!("The largest errors in {target}"), target),
        molecules,
    });
    Ok(parts)
}
