//! What a run would do, found by a pass that is refused all work.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use serde::Serialize;

use super::{Entry, Past};
use crate::engine::{Engine, Gate, NodeResult, RunError, Status, Work};
use crate::pipeline::{NodeId, Pipeline};
use crate::stages::contract::{FeatureFlow, Role};
use crate::wording::list;

/// Refuses all work, and notes it.
#[derive(Default)]
pub struct Planner(Mutex<Vec<Work>>);

impl Gate for Planner {
    fn admit(&self, work: &Work) -> Result<(), RunError> {
        self.0.lock().into_iter().for_each(|mut refused| refused.push(*work));
        Err(RunError::NotCached)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Cached,
    Run,
    /// It runs unless its input comes out as before.
    Maybe,
    Fail,
}

pub struct Plan {
    pub node: NodeId,
    pub fate: Fate,
    pub reason: String,
    /// How often it would learn: on all rows, in folds, in tuning.
    pub fits: usize,
    /// From the last time that the stage ran.
    pub seconds: Option<f64>,
}

impl Planner {
    /// Takes the results of an engine that had this gate.
    pub fn plans(
        &self,
        pipeline: &Pipeline,
        engine: &Engine,
        results: &[NodeResult],
        forced: &[NodeId],
    ) -> Vec<Plan> {
        let refused = self.0.lock().map(|refused| refused.clone()).unwrap_or_default();
        let past = Past::read(engine.cache(), pipeline);
        let unfinished: HashSet<NodeId> = results
            .iter()
            .filter(|result| result.status != Status::Cached)
            .map(|result| result.node)
            .collect();
        let folds = folds_to_fit(pipeline, &refused, &unfinished);
        let plan = |result: &NodeResult| {
            let (node, entry) = (pipeline.node(result.node), Entry::of(pipeline, engine, result));
            let (in_folds, is_forced) =
                (folds.get(&result.node).map_or(0, HashSet::len), forced.contains(&result.node));
            let mut awaited: Vec<&str> = node
                .needs()
                .filter(|input| unfinished.contains(input))
                .map(|input| &pipeline.node(input).name[..])
                .collect();
            awaited.dedup();
            let is_cached = result.status == Status::Cached;
            let (fate, reason) = match &result.error {
                Some(error) => (Fate::Fail, error.to_string()),
                None if is_cached && in_folds == 0 => (Fate::Cached, "cached".into()),
                None if !is_forced
                    && !awaited.is_empty()
                    && past.difference(&entry).is_some_and(|found| found.is_empty()) =>
                {
                    let verb = if awaited.len() == 1 { "gives" } else { "give" };
                    (
                        Fate::Maybe,
                        format!(
                            "may be cached if {} {verb} the same result",
                            list(awaited).replace('`', "")
                        ),
                    )
                }
                None => (Fate::Run, past.reason(&entry, is_forced, is_cached)),
            };
            let (pieces, fits_each) = match node.stage.role() {
                Role::Validate(model) => (in_folds, model.outline().fits_a_fold),
                role => (in_folds + usize::from(!is_cached), matches!(role, Role::Learn(_)).into()),
            };
            let cost = result.cost.or_else(|| past.of(&entry)?.cost);
            Plan {
                node: result.node,
                fate,
                reason,
                fits: pieces * fits_each,
                seconds: cost.map(|cost| cost * pieces as f64),
            }
        };
        results.iter().map(plan).collect()
    }
}

/// For each model and each stage that it refits, names for the folds that are to be fitted. Models
/// on the same folds give the same names, since they share those fits.
fn folds_to_fit(
    pipeline: &Pipeline,
    refused: &[Work],
    unfinished: &HashSet<NodeId>,
) -> HashMap<NodeId, HashSet<String>> {
    let mut folds: HashMap<NodeId, HashSet<String>> = HashMap::new();
    let mut add = |model: NodeId, name: String, is_stale: &dyn Fn(NodeId) -> bool| {
        let above = if pipeline.node(model).refits() == Some(true) {
            refitted_by(pipeline, model)
        } else {
            Vec::new()
        };
        for node in above.into_iter().filter(|&node| is_stale(node)).chain([model]) {
            folds.entry(node).or_default().insert(name.clone());
        }
    };
    for work in refused {
        if let Some((model, _)) = work.fold {
            add(model, work.key.to_string(), &|node| {
                pipeline.with_ancestors(&[node]).contains(&work.node)
            });
        }
    }
    for &id in unfinished {
        let node = pipeline.node(id);
        if let (Role::Validate(model), true) =
            (node.stage.role(), node.needs().any(|input| unfinished.contains(&input)))
        {
            let (outline, link) = (model.outline(), node.links.first().map(|link| link.1));
            for fold in 0..pipeline.fold_count(id).unwrap_or(1) {
                add(id, format!("{} {link:?} {fold}", outline.dealing), &|node| {
                    unfinished.contains(&node)
                });
            }
        }
    }
    folds
}

/// The learners along whose features the model's input flows.
fn refitted_by(pipeline: &Pipeline, model: NodeId) -> Vec<NodeId> {
    let (mut pending, mut seen) = (vec![model], HashSet::new());
    while let Some(node) = pending.pop() {
        let inputs = pipeline.node(node).inputs.iter().map(|input| input.node);
        pending.extend(inputs.filter(|&input| {
            pipeline.node(input).gives.features != FeatureFlow::Computed && seen.insert(input)
        }));
    }
    seen.into_iter()
        .filter(|&node| pipeline.node(node).gives.features == FeatureFlow::Learned)
        .collect()
}
