//! The last finished version of each stage of a pipeline, against which today's is explained.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Change, Entry, changes, runs};
use crate::cache::Cache;
use crate::pipeline::Pipeline;

/// How many runs are looked at, and how many different ones of this pipeline are read.
const RUNS_SEARCHED: usize = 500;
const RUNS_READ: usize = 10;
/// The points of an earlier sweep among which the most alike is sought.
const POINTS_COMPARED: usize = 32;

#[derive(Default)]
struct Stage {
    entries: Vec<Entry>,
    by_point: HashMap<String, usize>,
}

pub struct Past(HashMap<String, Stage>);

fn point_name(entry: &Entry) -> String {
    Value::from(entry.point.clone()).to_string()
}

impl Past {
    pub fn read(cache: &Cache, pipeline: &Pipeline) -> Self {
        let (mut stages, mut seen, names) =
            (HashMap::new(), HashSet::new(), pipeline.stage_names());
        let own = runs(cache)
            .take(RUNS_SEARCHED)
            .filter(|run| run.is_of(pipeline) && seen.insert(run.details));
        for run in own.take(RUNS_READ) {
            let mut found: HashMap<String, Stage> = HashMap::new();
            for entry in run
                .entries(cache)
                .into_iter()
                .flatten()
                .filter(|entry| entry.cost.is_some() && !stages.contains_key(&entry.stage))
            {
                let stage = found.entry(entry.stage.clone()).or_default();
                stage.by_point.insert(point_name(&entry), stage.entries.len());
                stage.entries.push(entry);
            }
            stages.extend(found);
            if names.iter().all(|name| stages.contains_key(*name)) {
                break;
            }
        }
        Self(stages)
    }

    /// The same sweep point if there was one, or else the most alike.
    pub fn of(&self, entry: &Entry) -> Option<&Entry> {
        let stage = self.0.get(&entry.stage)?;
        let same = stage.by_point.get(&point_name(entry)).map(|&index| &stage.entries[index]);
        same.or_else(|| {
            stage
                .entries
                .iter()
                .rev()
                .take(POINTS_COMPARED)
                .min_by_key(|old| changes(old, entry).len())
        })
    }

    /// Whether it has finished before with these very settings, on whatever input.
    pub fn has_settings_of(&self, entry: &Entry) -> bool {
        self.of(entry).is_some_and(|old| {
            changes(old, entry).iter().all(|change| matches!(change, Change::Content { .. }))
        })
    }

    /// What is known to differ from before, or `None` if the stage has never finished.
    pub fn difference(&self, entry: &Entry) -> Option<String> {
        let old = self.of(entry)?;
        let changes: Vec<String> = changes(old, entry).iter().map(Change::to_string).collect();
        let is_added = !old.point.is_empty()
            && old.point.keys().eq(entry.point.keys())
            && old.point != entry.point;
        Some(if is_added { "a new sweep point".into() } else { changes.join(", ") })
    }

    /// Why a node that has work to do has it.
    pub fn reason(&self, entry: &Entry, is_forced: bool, only_in_folds: bool) -> String {
        match self.difference(entry) {
            _ if is_forced => "forced".into(),
            _ if only_in_folds => "fitted in new folds".into(),
            None => "new".into(),
            Some(difference) if difference.is_empty() => "not in the cache".into(),
            Some(difference) => difference,
        }
    }
}
