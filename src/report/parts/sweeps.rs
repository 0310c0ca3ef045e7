//! A sweep as a whole: its table, and a metric against one parameter or two.

use serde_json::{Map, Value};

use super::Part;
use crate::engine::NodeResult;
use crate::pipeline::Pipeline;
use crate::report::Table;
use crate::report::figure::{Axis, Figure, Shape};
use crate::results::ResultTable;
use crate::wording::{number, plain};

/// The metrics that get a figure, if the stage is no model.
const MOST_METRICS: usize = 3;

type Row = Map<String, Value>;

/// A swept key, with its values in order of appearance.
struct Swept<'a> {
    key: &'a str,
    values: Vec<&'a Value>,
    /// For each point, which of them it has. Under a swept method it may have none.
    indices: Vec<Option<usize>>,
}

pub fn of_sweep(pipeline: &Pipeline, points: &[NodeResult]) -> Vec<Part> {
    let (table, node) = (ResultTable::of_sweep(pipeline, points), pipeline.node(points[0].node));
    let is_key = |column: &&str| {
        points.iter().any(|point| pipeline.node(point.node).point.contains_key(*column))
    };
    let (keys, metrics): (Vec<&str>, Vec<&str>) = table.columns().into_iter().partition(is_key);
    let mut axes: Vec<Swept> = Vec::new();
    for swept in keys
        .into_iter()
        .map(|key| Swept::new(key, &table.rows))
        .filter(|swept| swept.values.len() > 1)
    {
        // Keys that move together are one axis.
        axes.extend(axes.iter().all(|other| other.indices != swept.indices).then_some(swept));
    }
    let shown: Vec<(&str, String)> = match node.refits() {
        Some(_) if points.iter().any(|point| pipeline.node(point.node).target != node.target) => {
            vec![("mae_z", "MAE (z-scores)".into())]
        }
        Some(_) => vec![(
            "mae",
            points[0].unit.as_ref().map_or("MAE".into(), |unit| format!("MAE ({unit})")),
        )],
        None => {
            let varies = |metric: &&str| {
                Swept::new(metric, &table.rows)
                    .values
                    .iter()
                    .filter(|value| value.is_number())
                    .count()
                    > 1
            };
            metrics
                .into_iter()
                .filter(varies)
                .take(MOST_METRICS)
                .map(|metric| (metric, metric.replace('_', " ")))
                .collect()
        }
    };
    let is_flattered = points.iter().any(|point| pipeline.node(point.node).refits() == Some(false));
    let figures = shown.into_iter().filter_map(|(metric, label)| {
        let column = |name: &str| {
            table
                .rows
                .iter()
                .map(|row| row.get(name).and_then(Value::as_f64).unwrap_or(f64::NAN))
                .collect::<Vec<_>>()
        };
        let mut figure = match &axes[..] {
            [x] => curve(x, &column(metric), &column(&format!("{metric}_sd")), &label),
            [x, y] if x.indices.iter().chain(&y.indices).all(Option::is_some) => {
                heat_map([x, y], &column(metric), &label)
            }
            _ => return None,
        };
        if is_flattered {
            figure.caption += " With refit = false.";
        }
        Some(figure.into())
    });
    let all = node.refits().is_none().then(|| Part::Table(Table::of("All points", &table)));
    all.into_iter().chain(figures).collect()
}

impl<'a> Swept<'a> {
    fn new(key: &'a str, rows: &'a [Row]) -> Self {
        let (mut values, mut known) = (Vec::new(), std::collections::HashMap::new());
        let mut index = |value: &'a Value| {
            *known.entry(value).or_insert_with(|| {
                values.push(value);
                values.len() - 1
            })
        };
        let indices = rows.iter().map(|row| row.get(key).map(&mut index)).collect();
        Self { key, values, indices }
    }

    fn categories(&self) -> Axis {
        Axis::of_names(self.key, self.values.iter().map(|value| plain(value)).collect())
    }

    fn setting(&self, index: usize) -> String {
        format!("{} = {}", self.key, plain(self.values[index]))
    }
}

fn curve(x: &Swept, values: &[f64], spreads: &[f64], label: &str) -> Figure {
    let numbers: Option<Vec<f64>> = x.values.iter().map(|value| value.as_f64()).collect();
    let axis = numbers.as_ref().map_or_else(
        || x.categories(),
        |numbers| {
            let [low, high] = [f64::min, f64::max]
                .map(|pick| numbers.iter().copied().reduce(pick).unwrap_or(0.0));
            Axis { is_logarithmic: low > 0.0 && high >= 100.0 * low, ..x.key.into() }
        },
    );
    let at = |index: usize| numbers.as_ref().map_or(index as f64, |numbers| numbers[index]);
    let mut points: Vec<(usize, usize)> = x
        .indices
        .iter()
        .enumerate()
        .filter_map(|(point, index)| Some((point, (*index)?)))
        .collect();
    points.sort_by(|a, b| at(a.1).total_cmp(&at(b.1)));
    let line = numbers.is_some().then(|| {
        Shape::Line(points.iter().map(|&(point, index)| [at(index), values[point]]).collect())
    });
    let bar = |&(point, index): &(usize, usize)| {
        Shape::Line(
            [-1.0, 1.0].map(|side| [at(index), values[point] + side * spreads[point]]).into(),
        )
    };
    let dot = |&(point, index): &(usize, usize)| {
        Shape::Dot([at(index), values[point]], 4.0).tip(format!(
            "{}: {}",
            x.setting(index),
            number(values[point])
        ))
    };
    let caption = if spreads.iter().any(|spread| spread.is_finite()) {
        "Bars are the standard deviation between folds."
    } else {
        ""
    };
    let figure = Figure::new(format!("{label} against {}", x.key), axis, label).caption(caption);
    figure.layer("", Some(5), points.iter().map(bar)).layer("", Some(0), line).layer(
        "",
        Some(0),
        points.iter().map(dot),
    )
}

fn heat_map([x, y]: [&Swept; 2], values: &[f64], label: &str) -> Figure {
    let cell = |(point, &value): (usize, &f64)| {
        let (column, row) = (x.indices[point]?, y.indices[point]?);
        Some(
            Shape::cell([column as f64, row as f64])
                .tip(format!("{}, {}: {}", x.setting(column), y.setting(row), number(value)))
                .valued(value),
        )
    };
    Figure::new(format!("{label} over the sweep"), x.categories(), y.categories())
        .scale(label)
        .layer("", None, values.iter().enumerate().filter_map(cell))
}
