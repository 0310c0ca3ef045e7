//! Clusters and communities: their sizes, what they hold, and how they are joined.

use std::collections::{BTreeMap, HashMap};

use super::{Columns, Parts, Source, ranked};
use crate::engine::RunError;
use crate::learn::communities::layout;
use crate::report::figure::{Axis, Figure, Mark, Place, Shape};
use crate::wording::{count, number};

/// The largest clusters: those whose atoms are compared, those whose properties are, and those in the graph.
const COMPARED: usize = 6;
const LISTED: usize = 100;
const IN_GRAPH: usize = 150;
const MOST_LINKS: usize = 600;

pub fn parts(source: &Source) -> Parts {
    let mut figures = Vec::new();
    if let Some(components) = source.table("components", "size")? {
        figures.push(size_distribution("component", components.places("size", "components")));
    }
    if let Some(summary) = source.table("summary", "size")? {
        let (sizes, mut alike) = (summary.numbers("size"), BTreeMap::new());
        sizes.iter().for_each(|&size| *alike.entry(size as u64).or_insert(0.0) += 1.0);
        figures.push(size_distribution(
            "cluster",
            alike.into_iter().map(|(size, clusters)| [size as f64, clusters]).collect(),
        ));
        figures.extend(atoms(&summary, &ranked(&sizes, COMPARED)));
        let mut names: Vec<&str> =
            summary.names().filter_map(|name| name.strip_suffix("_mean")).collect();
        let targets = source.targets();
        names.sort_by_key(|name| !targets.contains(*name));
        names.truncate(names.iter().filter(|name| targets.contains(**name)).count().clamp(1, 4));
        figures.extend(names.into_iter().map(|name| property(source, &summary, name)));
        if let Some(links) = source.table("links", "edges")? {
            figures.push(graph(source, &summary, &links)?);
        }
    }
    Ok(figures.into_iter().map(Into::into).collect())
}

fn size_distribution(noun: &str, places: Vec<Place>) -> Figure {
    let dot = |place: Place| {
        Shape::Dot(place, 3.0).tip(format!(
            "{} of {}",
            count(place[1] as usize, noun),
            count(place[0] as usize, "molecule")
        ))
    };
    Figure::new(
        format!("Sizes of the {noun}s"),
        Axis::logarithmic("molecules"),
        Axis::logarithmic(&format!("{noun}s")),
    )
    .layer("", Some(0), places.into_iter().map(dot))
}

/// Histograms of the molecules' sizes and of their elements.
fn atoms(summary: &Columns, largest: &[usize]) -> Vec<Figure> {
    let histogram = |title: &str, prefix: &str, axes: [&str; 2]| {
        let is_count = |name: &&str| !name.ends_with("_mean") && !name.ends_with("_sd");
        let names: Vec<&str> =
            summary.names().filter(is_count).filter_map(|name| name.strip_prefix(prefix)).collect();
        let mut columns: Vec<(&str, Vec<f64>)> =
            names.iter().map(|&name| (name, summary.numbers(&format!("{prefix}{name}")))).collect();
        columns.retain(|(_, counts)| largest.iter().any(|&cluster| counts[cluster] > 0.0));
        let figure = Figure::new(
            title,
            Axis::of_names(
                axes[0],
                columns.iter().map(|column| column.0.replace('_', "–")).collect(),
            ),
            axes[1],
        );
        let width = 0.84 / largest.len() as f64;
        let figure = largest.iter().enumerate().fold(figure, |figure, (rank, &cluster)| {
            let total: f64 = columns.iter().map(|(_, counts)| counts[cluster]).sum();
            let bar = |(at, (name, counts)): (usize, &(&str, Vec<f64>))| {
                Shape::bar(
                    at as f64 - 0.42 + (rank as f64 + 0.5) * width,
                    width,
                    counts[cluster] / total,
                )
                .tip(format!("cluster {cluster}, {name}: {}", counts[cluster]))
            };
            figure.layer(
                &format!("{cluster} ({})", summary.text("size", cluster)),
                Some(rank),
                columns.iter().enumerate().map(bar),
            )
        });
        (!columns.is_empty()).then(|| figure.caption("The largest clusters, by number and size."))
    };
    let sizes =
        histogram("Atoms in a molecule", "atoms_", ["atoms", "share of the cluster's molecules"]);
    sizes
        .into_iter()
        .chain(histogram("Elements", "n_", ["element", "share of the cluster's atoms"]))
        .collect()
}

fn property(source: &Source, summary: &Columns, name: &str) -> Figure {
    let [means, deviations] =
        ["mean", "sd"].map(|moment| summary.numbers(&format!("{name}_{moment}")));
    let mut clusters = ranked(&summary.numbers("size"), LISTED);
    clusters.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
    let each = || (1..).map(f64::from).zip(clusters.iter().copied());
    let tip = |cluster: usize| {
        format!(
            "cluster {cluster}, {} molecules: {} ± {}",
            summary.text("size", cluster),
            number(means[cluster]),
            number(deviations[cluster])
        )
    };
    Figure::new(
        format!("{name} by cluster"),
        "clusters, in order of their mean",
        &source.with_unit(name, name)[..],
    )
    .layer(
        "",
        Some(5),
        each().map(|(at, cluster)| {
            Shape::Line(
                [-1.0, 1.0].map(|side| [at, means[cluster] + side * deviations[cluster]]).into(),
            )
        }),
    )
    .layer(
        "",
        Some(0),
        each().map(|(at, cluster)| Shape::Dot([at, means[cluster]], 2.5).tip(tip(cluster))),
    )
    .caption(format!(
        "Mean ± standard deviation in the {} largest of {}.",
        clusters.len(),
        count(summary.rows(), "cluster")
    ))
}

fn graph(source: &Source, summary: &Columns, links: &Columns) -> Result<Figure, RunError> {
    let sizes = summary.numbers("size");
    let clusters = ranked(&sizes, IN_GRAPH);
    let index: HashMap<usize, usize> = clusters.iter().copied().zip(0..).collect();
    let (ends, weights) = (links.places("source", "target"), links.numbers("edges"));
    let joined = ranked(&weights, usize::MAX).into_iter().filter_map(|link| {
        let [a, b] = ends[link].map(|end| index.get(&(end as usize)).copied());
        Some((a?, b?, 0.15 * weights[link].ln_1p().min(6.0)))
    });
    let edges: Vec<_> = joined.take(MOST_LINKS).collect();
    let (places, shares) = (layout(clusters.len(), &edges), anomalous_shares(source)?);
    let dot = |(&cluster, &place): (&usize, &Place)| {
        let value = shares
            .as_ref()
            .map(|(_, shares)| shares.get(&cluster).map_or(f64::NAN, |share| 100.0 * share));
        let share = value.map(|share| format!(", {share:.1}% anomalous")).unwrap_or_default();
        let radius = 2.5 + 15.0 * (sizes[cluster] / sizes[clusters[0]]).sqrt();
        // A few small communities would take the whole scale.
        Mark {
            value: value.map(|share| share.clamp(0.0, 10.0)),
            ..Shape::Dot(place, radius)
                .tip(format!("community {cluster}: {} molecules{share}", sizes[cluster]))
        }
    };
    let figure = Figure::new("Graph of the communities", "", "")
        .layer("", None, edges.iter().map(|&(a, b, _)| Shape::Line(vec![places[a], places[b]])))
        .layer("", Some(0), clusters.iter().zip(&places).map(dot));
    let of = shares
        .as_ref()
        .map(|(stage, _)| format!(" The anomalies are those of {stage}."))
        .unwrap_or_default();
    let caption = format!(
        "The {} largest of {} communities, sized by their members, and their {} strongest links.{of}",
        clusters.len(),
        sizes.len(),
        edges.len()
    );
    Ok(Figure {
        scale: shares.map(|_| "anomalous members (%, up to 10)".into()),
        ..figure.caption(caption)
    })
}

/// The name of a node that counts anomalies in these clusters, and their share in each.
type Shares = (String, HashMap<usize, f64>);

fn anomalous_shares(source: &Source) -> Result<Option<Shares>, RunError> {
    for result in source.all.iter().filter(|result| result.cost.is_some()) {
        let node = source.pipeline.node(result.node);
        if node.links.iter().any(|link| link.1 == source.result.node)
            && let Some(table) =
                (Source { result, node, ..*source }).table("communities", "share")?
        {
            return Ok(Some((
                node.label(),
                table
                    .places("cluster", "share")
                    .into_iter()
                    .map(|[cluster, share]| (cluster as usize, share))
                    .collect(),
            )));
        }
    }
    Ok(None)
}
