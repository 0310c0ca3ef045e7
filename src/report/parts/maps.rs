//! Embeddings: explained variance, and maps in two or three dimensions.

use serde::Serialize;

use super::{Columns, Part, Parts, Source, sample};
use crate::report::figure::{Figure, Mark, Shape};
use crate::stages::contract::FeatureFlow;
use crate::wording::number;

const MOST_POINTS: usize = 3000;
const MOST_PROPERTIES: usize = 30;

/// A map that the page draws in three dimensions.
#[derive(Serialize)]
pub struct Map {
    title: String,
    caption: String,
    ids: Vec<String>,
    axes: Vec<Series>,
    /// The molecules that each point stands for.
    sizes: Vec<f32>,
    /// What it can be coloured by, the pipeline's targets first.
    properties: Vec<Series>,
}

#[derive(Serialize)]
struct Series {
    name: String,
    values: Vec<f32>,
}

pub fn parts(source: &Source) -> Parts {
    let mut parts = Vec::new();
    if let Some(variance) = source.table("variance", "cumulative")? {
        let (each, total) =
            (variance.places("component", "explained"), variance.places("component", "cumulative"));
        let tip = |row: usize| {
            format!(
                "component {}: {:.2}%, and {:.2}% so far",
                row + 1,
                100.0 * each[row][1],
                100.0 * total[row][1]
            )
        };
        let bars = (0..each.len().min(500))
            .map(|row| Shape::bar(each[row][0], 0.8, each[row][1]).tip(tip(row)));
        let figure =
            Figure::new("Explained variance", "principal component", "share of the variance");
        parts.push(
            figure
                .layer("each", Some(0), bars)
                .layer("cumulative", Some(1), [Shape::Line(total.clone())])
                .into(),
        );
    }
    let is_embedding = source.node.gives.features == FeatureFlow::LearnedOnce || !parts.is_empty();
    if is_embedding && matches!(source.metric("features"), Some(2.0..=3.0)) {
        parts.extend(map(source)?);
    }
    Ok(parts)
}

fn map(source: &Source) -> Parts {
    let (coordinates, properties) =
        (source.main()?, Columns(source.engine.properties(source.result.node, &|_| true)?));
    let rows = sample(coordinates.rows(), MOST_POINTS);
    let series = |table: &Columns, name: &str| {
        let values = table.numbers(name);
        Series {
            name: source.with_unit(name, name),
            values: rows.iter().map(|&row| values[row] as f32).collect(),
        }
    };
    let (targets, mut names) = (source.targets(), properties.names().skip(1).collect::<Vec<_>>());
    names.sort_by_key(|name| !targets.contains(*name));
    let colours = names
        .iter()
        .map(|name| series(&properties, name))
        .filter(|series| series.values.iter().any(|value| value.is_finite()));
    let is_of_leaders = source.node.inputs.iter().any(|input| input.view.is_some());
    let sampled = if rows.len() < coordinates.rows() {
        format!("A random {} of {} molecules. ", rows.len(), coordinates.rows())
    } else {
        String::new()
    };
    let map = Map {
        title: format!(
            "{} map",
            source.node.parameters["method"]
                .as_str()
                .unwrap_or_default()
                .replace("tsne", "t-SNE")
                .replace("sammon", "Sammon")
                .replace("pca", "PCA")
        ),
        caption: format!(
            "{sampled}{}",
            if is_of_leaders { "Each point leads a cluster, and grows with its size." } else { "" }
        ),
        ids: rows.iter().map(|&row| coordinates.text("id", row)).collect(),
        axes: coordinates.names().skip(1).map(|name| series(&coordinates, name)).collect(),
        sizes: if is_of_leaders {
            series(&properties, "size").values
        } else {
            vec![1.0; rows.len()]
        },
        properties: colours.take(MOST_PROPERTIES).collect(),
    };
    let flat = flat(&map).into();
    Ok(if map.axes.len() == 3 { vec![Part::Map(map), flat] } else { vec![flat] })
}

/// On the first two axes.
fn flat(map: &Map) -> Figure {
    let colour = map.properties.first();
    let dot = |row: usize| {
        let (place, size) = (
            [0, 1].map(|axis| f64::from(map.axes[axis].values[row])),
            f64::from(map.sizes[row]).max(1.0),
        );
        let value = colour.map(|colour| f64::from(colour.values[row]));
        let members = if size > 1.0 { format!("\n{size} molecules") } else { String::new() };
        let tip = format!(
            "{}{members}{}",
            map.ids[row],
            value.map(|value| format!("\n{}", number(value))).unwrap_or_default()
        );
        Mark { value, ..Shape::Dot(place, (2.0 * size.cbrt()).min(24.0)).tip(tip) }
    };
    let title =
        if map.axes.len() == 3 { format!("{}, from above", map.title) } else { map.title.clone() };
    let figure = Figure::new(title, &map.axes[0].name[..], &map.axes[1].name[..])
        .caption(&map.caption)
        .layer("", Some(0), (0..map.ids.len()).map(dot));
    Figure { scale: colour.map(|colour| colour.name.clone()), ..figure }
}
