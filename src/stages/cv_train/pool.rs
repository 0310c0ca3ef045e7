//! The folds' results as one: scores over all held-out rows, and their spread.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;

use crate::learn::stats::{Scale, Scores, sample_deviation};
use crate::stages::contract::{FoldResult, Output, Property, Report, RowFault, StageError, View};
use crate::table::{self, RecordBatch, batch, counts, float_values, floats, named_columns, texts};

pub fn pool(
    observed: Vec<f64>,
    folds: &[u32],
    results: &[FoldResult],
) -> Result<Output, StageError> {
    let mut held_out: Vec<Vec<f64>> = vec![Vec::new(); results.len()];
    let (mut predicted, mut spreads) = (Vec::with_capacity(folds.len()), Vec::new());
    for (&fold, &label) in folds.iter().zip(&observed) {
        let labels = &mut held_out[fold as usize];
        let prediction = &results[fold as usize].prediction;
        predicted.push(prediction.values[labels.len()]);
        spreads.extend(prediction.spread.as_ref().map(|spread| spread[labels.len()]));
        labels.push(label);
    }
    check_finite(&predicted)?;
    let by_fold: Vec<Scores> = held_out
        .iter()
        .zip(results)
        .map(|(labels, result)| Scores::of(labels, &result.prediction.values))
        .collect();
    let spread = |score: fn(&Scores) -> f64| {
        sample_deviation(&by_fold.iter().map(score).collect::<Vec<_>>())
    };
    let (pooled, deviation) = (Scores::of(&observed, &predicted), Scale::of(&observed).deviation);
    let mut report = Report::default()
        .metric("mae", pooled.mae)
        .metric("rmse", pooled.rmse)
        .metric("r", pooled.r)
        .metric("mae_z", pooled.mae / deviation)
        .metric("rmse_z", pooled.rmse / deviation)
        .metric("mae_sd", spread(|scores| scores.mae))
        .metric("rmse_sd", spread(|scores| scores.rmse))
        .metric("r_sd", spread(|scores| scores.r))
        .table("folds", folds_table(&by_fold, results));
    for (index, (name, _)) in results[0].report.tables.iter().enumerate() {
        let tables: Vec<&RecordBatch> =
            results.iter().map(|result| &result.report.tables[index].1).collect();
        report = report.table(
            name,
            if name == "importance" { mean_importance(&tables) } else { fold_by_fold(&tables) },
        );
    }
    let mut properties = vec![
        Property::new("fold", counts(folds.iter().map(|&fold| fold as usize))),
        Property::new("observed", floats(observed)),
        Property::new("predicted", floats(predicted)),
    ];
    properties.extend((!spreads.is_empty()).then(|| Property::new("spread", floats(spreads))));
    Ok(Output { main: View { properties, ..View::default() }, report, ..Output::default() })
}

fn check_finite(predicted: &[f64]) -> Result<(), StageError> {
    let fault = |(row, value): (usize, &f64)| {
        (!value.is_finite()).then(|| RowFault { row, reason: format!("predicted as {value}") })
    };
    let faults: Vec<RowFault> = predicted.iter().enumerate().filter_map(fault).collect();
    if faults.is_empty() {
        return Ok(());
    }
    Err(StageError::rows(
        "some predictions are not finite",
        "look for features far outside the range of the other rows",
        faults,
    ))
}

fn folds_table(scores: &[Scores], results: &[FoldResult]) -> RecordBatch {
    let mut columns = vec![
        ("fold", counts(0..results.len())),
        ("rows", counts(results.iter().map(|result| result.prediction.values.len()))),
        ("mae", floats(scores.iter().map(|scores| scores.mae))),
        ("rmse", floats(scores.iter().map(|scores| scores.rmse))),
        ("r", floats(scores.iter().map(|scores| scores.r))),
    ];
    for name in results[0].report.metrics.keys() {
        columns.push((
            name,
            table::from_json(
                &results.iter().map(|result| result.report.metrics.get(name)).collect::<Vec<_>>(),
            ),
        ));
    }
    batch(results.len(), columns)
}

fn fold_by_fold(tables: &[&RecordBatch]) -> RecordBatch {
    let numbered = tables.iter().enumerate().map(|(fold, table)| {
        let number = ("fold", counts(std::iter::repeat_n(fold, table.num_rows())));
        batch(table.num_rows(), [number].into_iter().chain(named_columns(table)))
    });
    table::stack(&numbered.collect::<Vec<_>>()).expect("the folds' tables have the same columns")
}

/// By falling importance. A feature that a fold did not select has none there.
fn mean_importance(tables: &[&RecordBatch]) -> RecordBatch {
    let mut means: BTreeMap<&str, f64> = BTreeMap::new();
    for table in tables {
        for (feature, importance) in table["feature"]
            .as_string::<i32>()
            .iter()
            .flatten()
            .zip(float_values(&table["importance"]))
        {
            *means.entry(feature).or_default() += importance / tables.len() as f64;
        }
    }
    let mut means: Vec<(&str, f64)> = means.into_iter().collect();
    means.sort_by(|a, b| b.1.total_cmp(&a.1));
    let columns = [
        ("feature", texts(means.iter().map(|mean| mean.0))),
        ("importance", floats(means.iter().map(|mean| mean.1))),
    ];
    batch(means.len(), columns)
}
