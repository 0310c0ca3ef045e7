//! `anomalies`: the molecules that a model gets most wrong, and how well they can be told in advance.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster::{CLUSTER, sizes};
use super::contract::{
    Compute, Gives, Input, Kind, Link, Output, Property, Reads, Report, Role, Shape, Size, Stage,
    StageError, View,
};
use super::split::FOLD;
use crate::learn::LearnError;
use crate::learn::detectors::{Detection, Evidence, LISTED, highest};
use crate::learn::neighbors::{self, Neighbor, nearest};
use crate::table::{RecordBatch, batch, counts, floats, texts};

const CLUSTERS: Link = Link { key: "clusters", property: CLUSTER, kind: "cluster", features: true };
/// The share of the highest scores in which a detector's recall is counted.
const TOP: f64 = 0.05;
/// The rows of the table `sizes`, each with the largest community that it counts.
const CLASSES: [(&str, usize); 3] = [("1", 1), ("2 to 100", 100), ("over 100", usize::MAX)];

/// Marks the molecules with the largest held-out errors of a `cv-train`, and scores detectors that never see a molecule's own label.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Anomalies {
    /// A `cluster` stage. The anomalies are counted in its clusters, and neighbours are sought in its features instead of the model's.
    #[serde(skip_serializing)]
    clusters: Option<String>,
    /// The share of the molecules that count as anomalous.
    #[serde(default = "fraction")]
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    fraction: f64,
}

fn fraction() -> f64 {
    0.01
}

impl Kind for Anomalies {
    const NAME: &'static str = "anomalies";
    const LINKS: &'static [Link] = &[CLUSTERS];
}

impl Stage for Anomalies {
    fn version(&self) -> u32 {
        1
    }

    fn reads(&self) -> Reads {
        let own = [FOLD, "observed", "predicted"].map(String::from);
        Reads {
            shape: Shape::Predictions,
            ids: true,
            features: true,
            properties: own
                .into_iter()
                .chain(self.clusters.as_ref().map(|_| CLUSTERS.name()))
                .collect(),
            properties_if_new: &["spread"],
            ..Reads::default()
        }
    }

    fn gives(&self) -> Gives {
        Gives {
            tables: if self.clusters.is_some() {
                &["worst", "detectors", "communities", "sizes"]
            } else {
                &["worst", "detectors"]
            },
            learned_properties: &[
                "error",
                "anomalous",
                "score_spread",
                "score_community",
                "score_neighbors",
                "score_combined",
            ],
            ..Gives::default()
        }
    }

    fn memory(&self, size: Size) -> f64 {
        neighbors::memory_needed(size.rows, size.features, LISTED) + 4.0 * size.other_bytes
    }

    fn role(&self) -> Role<'_> {
        Role::Compute(self)
    }
}

impl Compute for Anomalies {
    fn run(&self, input: &Input) -> Result<Output, StageError> {
        let (observed, predicted) = (input.numbers("observed")?, input.numbers("predicted")?);
        let errors: Vec<f64> = observed
            .iter()
            .zip(predicted.iter())
            .map(|(label, guess)| (guess - label).abs())
            .collect();
        let anomalous = highest(&errors, self.fraction);
        let has_spread = input.properties().any(|(name, _)| name == "spread");
        let spreads = has_spread.then(|| input.numbers("spread")).transpose()?;
        let clusters =
            self.clusters.as_ref().map(|_| input.numbers(&CLUSTERS.name())).transpose()?;
        let clusters: Option<Vec<u32>> =
            clusters.map(|labels| labels.iter().map(|&label| label as u32).collect());
        let neighbors = nearest_rows(input)?;
        let evidence = Evidence {
            errors: &errors,
            folds: &input.categories(FOLD)?,
            fraction: self.fraction,
            spreads: spreads.as_deref(),
            communities: clusters.as_deref(),
            neighbors: &neighbors,
        };
        let scores = evidence.scores()?;

        let detections: Vec<Detection> =
            scores.iter().map(|(_, scores)| Detection::of(scores, &anomalous, TOP)).collect();
        let names: Vec<&str> = scores.iter().map(|(name, _)| *name).collect();
        let mut worst: Vec<usize> = (0..errors.len()).filter(|&row| anomalous[row]).collect();
        worst.sort_by(|&a, &b| errors[b].total_cmp(&errors[a]));
        let of_worst = |values: &[f64]| floats(worst.iter().map(|&row| values[row]));
        let listed = [
            ("id", texts(worst.iter().map(|&row| input.ids().value(row)))),
            ("observed", of_worst(&observed)),
            ("predicted", of_worst(&predicted)),
            ("error", of_worst(&errors)),
        ];
        let report = Report::default()
            .metric("anomalous", worst.len())
            .table("worst", batch(worst.len(), listed));
        let mut report = with_detections(report, &names, &detections);
        if let Some(clusters) = &clusters {
            let tallies = tally(clusters, &anomalous);
            report = report
                .table("communities", by_community(&tallies))
                .table("sizes", by_size(&tallies));
        }
        let own = [
            Property::new("error", floats(errors)),
            Property::new("anomalous", counts(anomalous.into_iter().map(usize::from))),
        ];
        let scores = scores
            .into_iter()
            .map(|(name, scores)| Property::new(&format!("score_{name}"), floats(scores)));
        let properties = own.into_iter().chain(scores).collect();
        Ok(Output { main: View { properties, ..View::default() }, report, ..Output::default() })
    }
}

/// The rows nearest to each. The search is kept, since every model on these features needs the same.
fn nearest_rows(input: &Input) -> Result<Arc<Vec<Vec<u32>>>, StageError> {
    let features = input.matrix()?;
    let rows = |list: Vec<Neighbor>| list.iter().map(|near| near.index as u32).collect();
    let search =
        || Ok::<_, LearnError>(nearest(&features, LISTED)?.into_iter().map(rows).collect());
    Ok(input.host.of_features().try_kept("nearest rows", search)?)
}

/// Adds how well each detector did, as metrics and as a table.
fn with_detections(report: Report, names: &[&str], detections: &[Detection]) -> Report {
    let aurocs = || detections.iter().map(|detection| detection.auroc);
    let mut report = report.metric("auroc", aurocs().reduce(f64::max));
    for (name, detection) in names.iter().zip(detections) {
        report = report
            .metric(&format!("auroc_{name}"), detection.auroc)
            .metric(&format!("recall_{name}"), detection.recall);
    }
    let columns = [
        ("detector", texts(names)),
        ("auroc", floats(aurocs())),
        ("recall", floats(detections.iter().map(|detection| detection.recall))),
    ];
    report.table("detectors", batch(names.len(), columns))
}

struct Tally {
    cluster: usize,
    size: usize,
    anomalous: usize,
}

/// For each cluster that has a molecule of the model's.
fn tally(clusters: &[u32], anomalous: &[bool]) -> Vec<Tally> {
    let empty = |(cluster, size)| Tally { cluster, size, anomalous: 0 };
    let mut tallies: Vec<Tally> = sizes(clusters).into_iter().enumerate().map(empty).collect();
    clusters
        .iter()
        .zip(anomalous)
        .for_each(|(&cluster, &is)| tallies[cluster as usize].anomalous += usize::from(is));
    tallies.retain(|tally| tally.size > 0);
    tallies
}

fn by_community(tallies: &[Tally]) -> RecordBatch {
    let columns = [
        (CLUSTER, counts(tallies.iter().map(|tally| tally.cluster))),
        ("size", counts(tallies.iter().map(|tally| tally.size))),
        ("anomalous", counts(tallies.iter().map(|tally| tally.anomalous))),
        ("share", floats(tallies.iter().map(|tally| tally.anomalous as f64 / tally.size as f64))),
    ];
    batch(tallies.len(), columns)
}

fn by_size(tallies: &[Tally]) -> RecordBatch {
    let sums = |term: fn(&Tally) -> usize| {
        let mut sums = [0; CLASSES.len()];
        for tally in tallies {
            sums[CLASSES.partition_point(|class| class.1 < tally.size)] += term(tally);
        }
        counts(sums)
    };
    let columns = [
        ("size", texts(CLASSES.map(|class| class.0))),
        ("communities", sums(|_| 1)),
        ("with_anomalies", sums(|tally| (tally.anomalous > 0).into())),
        ("molecules", sums(|tally| tally.size)),
        ("anomalous", sums(|tally| tally.anomalous)),
    ];
    batch(CLASSES.len(), columns)
}
