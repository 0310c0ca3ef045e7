//! The stages as they are written, with every key and value checked on its own.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::diagnostics::{Diagnostics, Source, Span};
use super::document::{Entry, Item};
use super::resources::{self, Settings};
use super::schema::{self, Parameters};
use super::sweep::{Axes, Setting};
use crate::stages::contract::Link;
use crate::stages::{KindEntry, Registry};
use crate::wording::{list, suggest};

pub struct Spec<'a> {
    pub sources: &'a [Source],
    pub cache: PathBuf,
    pub target: Option<Setting>,
    pub seed: Option<Setting>,
    pub slurm: Settings,
    pub stages: Vec<StageSpec<'a>>,
}

#[derive(Default)]
pub struct StageSpec<'a> {
    pub name: &'a str,
    /// Of its name.
    pub span: Span,
    /// Absent if anything about the stage is wrong.
    pub kind: Option<&'a KindEntry>,
    pub input: Option<Setting>,
    pub method: Option<Setting>,
    pub slurm: Settings,
    pub target: Option<Setting>,
    pub seed: Option<Setting>,
    /// Each with the method whose sub-table holds it, if one does.
    pub parameters: Vec<(Option<&'a str>, Setting)>,
}

impl StageSpec<'_> {
    /// The parameters that name other stages.
    pub fn links(&self) -> impl Iterator<Item = (Link, &Setting)> {
        let links = self.kind.into_iter().flat_map(|kind| kind.links);
        links.flat_map(|&link| {
            let named = self.parameters.iter().filter(move |(_, setting)| setting.key == link.key);
            named.map(move |(_, setting)| (link, setting))
        })
    }

    /// The parameters that apply under `method`; one in its sub-table hides a shared one.
    pub fn parameters_for(&self, method: Option<&str>) -> impl Iterator<Item = &Setting> {
        let is_own = move |key: &str| {
            self.parameters
                .iter()
                .any(|(owner, own)| owner.is_some() && *owner == method && own.key == key)
        };
        let applies = move |(owner, setting): &&(Option<&str>, Setting)| {
            if owner.is_some() { *owner == method } else { !is_own(&setting.key) }
        };
        self.parameters.iter().filter(applies).map(|(_, setting)| setting)
    }
}

/// The keys that the pipeline itself gives meaning to in a stage of this kind.
pub(super) fn common_keys<'k>(kind: &KindEntry) -> impl Iterator<Item = &'k str> + use<'k> {
    let keys = [("input", kind.takes_input), ("target", kind.takes_target), ("seed", true)];
    keys.into_iter().filter_map(|(key, is_taken)| is_taken.then_some(key))
}

/// The schema of a key that the pipeline itself gives meaning to.
pub(super) fn common_schema(key: &str) -> Value {
    match key {
        "seed" => json!({"type": "integer", "minimum": 0}),
        "input" => {
            json!({"anyOf": [{"type": "string"}, {"type": "array", "minItems": 1, "items": {"type": "string"}}]})
        }
        _ => json!({"type": "string"}),
    }
}

struct Reader<'d> {
    axes: Axes,
    diagnostics: &'d mut Diagnostics,
    /// The stage being read.
    stage: Option<String>,
}

impl<'a> Spec<'a> {
    pub fn read(
        root: &'a Item,
        sources: &'a [Source],
        registry: &'a Registry,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let mut spec = Self {
            sources,
            cache: Span::FILE_START.folder(sources).join("cache"),
            target: None,
            seed: None,
            slurm: Settings::new(),
            stages: Vec::new(),
        };
        let mut reader = Reader { axes: Axes::default(), diagnostics, stage: None };
        for entry in root.entries().unwrap_or_default() {
            match (entry.key.as_str(), entry.item.as_str()) {
                ("seed", _) => spec.seed = reader.common("", entry),
                ("target", _) => spec.target = reader.common("", entry),
                ("cache", Some(path)) => spec.cache = entry.item.span.folder(sources).join(path),
                ("cache", None) => {
                    reader.report(entry.item.span, "cache must be a folder's path in quotes")
                }
                ("slurm", _) => spec.slurm = resources::read(&entry.item, reader.diagnostics),
                ("stages", _) => {}
                (key, _) => reader.report(
                    entry.key_span,
                    format!(
                        "unknown key `{key}`; {}",
                        suggest(key, ["seed", "target", "cache", "include", "slurm", "stages"])
                    ),
                ),
            }
        }
        let stages = root.get("stages").and_then(Item::entries).unwrap_or_default();
        if stages.is_empty() {
            let span = root.get("stages").map_or(Span::FILE_START, |stages| stages.span);
            reader.report(span, "the pipeline has no stages; add a table such as [stages.molecules] with kind = \"load\"");
        }
        spec.stages = stages.iter().map(|entry| reader.stage(entry, registry)).collect();
        spec
    }
}

impl Reader<'_> {
    fn report(&mut self, span: Span, message: impl Into<String>) {
        match &self.stage {
            Some(stage) => self.diagnostics.report_in(stage, span, message.into()),
            None => self.diagnostics.report(span, message),
        }
    }

    fn setting(&mut self, scope: &str, entry: &Entry) -> Option<Setting> {
        self.axes.setting(scope, entry).map_err(|(span, message)| self.report(span, message)).ok()
    }

    fn check(&mut self, setting: &Setting, schema: &Value) {
        if setting.tuning.is_some() {
            let message = "only the parameters of a model's method can be tuned; sweep this one";
            return self.report(setting.key_span, message);
        }
        self.check_values(setting, schema);
    }

    fn check_values(&mut self, setting: &Setting, schema: &Value) {
        for choice in &setting.choices {
            if let Err(message) = schema::check(&setting.key, &choice.value, schema) {
                self.report(choice.span, message);
            }
        }
    }

    fn common(&mut self, scope: &str, entry: &Entry) -> Option<Setting> {
        self.setting(scope, entry)
            .inspect(|setting| self.check(setting, &common_schema(&entry.key)))
    }

    fn stage<'a>(&mut self, entry: &'a Entry, registry: &'a Registry) -> StageSpec<'a> {
        let mut stage =
            StageSpec { name: &entry.key, span: entry.key_span, ..StageSpec::default() };
        self.stage = Some(entry.key.clone());
        let faults_before = self.diagnostics.len();
        if entry.key.is_empty() || entry.key.contains(['.', '=']) {
            self.report(entry.key_span, "a stage's name may not be empty, or hold `.` or `=`");
        }
        let kind = self.kind(entry, registry);
        let scope = format!("{}.", entry.key);
        let methods: Vec<&str> = kind
            .iter()
            .flat_map(|kind| schema::methods(kind.schema()))
            .map(|(name, _)| name)
            .collect();
        for entry in entry.item.entries().unwrap_or_default() {
            match (entry.key.as_str(), entry.item.entries()) {
                ("kind", _) => {}
                ("slurm", _) => stage.slurm = resources::read(&entry.item, self.diagnostics),
                ("input", _) if kind.is_none_or(|kind| kind.takes_input) => {
                    stage.input = self.common(&scope, entry)
                }
                ("target", _) if kind.is_none_or(|kind| kind.takes_target) => {
                    stage.target = self.common(&scope, entry)
                }
                ("seed", _) => stage.seed = self.common(&scope, entry),
                ("method", _) if !methods.is_empty() => stage.method = self.setting(&scope, entry),
                // `columns` is both a method and a key that may be swept.
                (method, Some(own))
                    if methods.contains(&method) && entry.item.get("sweep").is_none() =>
                {
                    let scope = format!("{scope}{method}.");
                    stage
                        .parameters
                        .extend(own.iter().filter_map(|entry| {
                            Some((Some(method), self.setting(&scope, entry)?))
                        }));
                }
                _ => stage
                    .parameters
                    .extend(self.setting(&scope, entry).map(|setting| (None, setting))),
            }
        }
        if let Some(kind) = kind {
            self.check_stage(&stage, &entry.item, kind, &methods);
        }
        StageSpec { kind: kind.filter(|_| self.diagnostics.len() == faults_before), ..stage }
    }

    fn kind<'a>(&mut self, stage: &Entry, registry: &'a Registry) -> Option<&'a KindEntry> {
        let names = || registry.kinds().iter().map(|kind| kind.name);
        let (span, message) = match stage.item.get("kind").map(|item| (item.span, item.as_str())) {
            Some((span, Some(name))) => match registry.get(name) {
                Some(kind) => return Some(kind),
                None => (span, format!("unknown kind `{name}`; {}", suggest(name, names()))),
            },
            Some((span, None)) => {
                (span, format!("kind must be one of {}, in quotes", list(names())))
            }
            None => (stage.key_span, format!("it needs a `kind`, one of {}", list(names()))),
        };
        self.report(span, message);
        None
    }

    fn check_stage(
        &mut self,
        stage: &StageSpec,
        written: &Item,
        kind: &KindEntry,
        methods: &[&str],
    ) {
        if kind.takes_input && written.get("input").is_none() {
            self.report(
                stage.span,
                "it needs an `input`: the name of another stage, or a list of them",
            );
        }
        if kind.tunes {
            self.check_trials(stage);
        }
        if methods.is_empty() {
            return self.check_parameters(stage, written, kind, None);
        }
        match &stage.method {
            Some(method) => self.check(method, &json!({"type": "string", "enum": methods})),
            None if written.get("method").is_none() => {
                self.report(stage.span, format!("it needs a `method`, one of {}", list(methods)))
            }
            None => {}
        }
        let is_chosen = |name: &str| {
            stage
                .method
                .iter()
                .flat_map(|method| &method.choices)
                .any(|choice| choice.value == name)
        };
        for &method in methods {
            if is_chosen(method) {
                self.check_parameters(stage, written, kind, Some(method));
            } else {
                let own = stage.parameters.iter().filter(|(owner, _)| *owner == Some(method));
                own.for_each(|(_, setting)| self.check_parameter(setting, kind, Some(method)));
            }
        }
        if !methods.iter().any(|method| is_chosen(method)) {
            // With no method to go by, keys that all methods share can still be checked.
            let shared = Parameters::of(kind.schema(), None);
            stage
                .parameters_for(None)
                .filter(|setting| shared.get(&setting.key).is_some())
                .for_each(|setting| self.check_parameter(setting, kind, None));
        }
    }

    /// A `trials` that all methods share is of use if any of them tunes.
    fn check_trials(&mut self, stage: &StageSpec) {
        for (owner, trials) in stage.parameters.iter().filter(|(_, own)| own.key == "trials") {
            let is_used = match owner {
                Some(_) => stage.parameters_for(*owner).any(|other| other.tuning.is_some()),
                None => stage.parameters.iter().any(|(_, other)| other.tuning.is_some()),
            };
            if !is_used {
                self.report(
                    trials.key_span,
                    "`trials` is given, but nothing is tuned; remove it, or write a parameter as { tune = [...] }",
                );
            }
        }
    }

    fn check_parameters(
        &mut self,
        stage: &StageSpec,
        written: &Item,
        kind: &KindEntry,
        method: Option<&str>,
    ) {
        let parameters = Parameters::of(kind.schema(), method);
        stage
            .parameters_for(method)
            .for_each(|setting| self.check_parameter(setting, kind, method));
        let is_written =
            |key: &str| written.get(key).or_else(|| written.get(method?)?.get(key)).is_some();
        for key in parameters.required().filter(|key| !is_written(key)) {
            self.report(
                stage.span,
                format!(
                    "it needs `{key}`: {}",
                    schema::expectation(parameters.get(key).unwrap_or(&Value::Null))
                ),
            );
        }
    }

    fn check_parameter(&mut self, setting: &Setting, kind: &KindEntry, method: Option<&str>) {
        let (key, parameters) = (setting.key.as_str(), Parameters::of(kind.schema(), method));
        if let Some(schema) = parameters.get(key) {
            let may_tune = kind.tunes && Parameters::of(kind.schema(), None).get(key).is_none();
            return if may_tune {
                self.check_values(setting, schema)
            } else {
                self.check(setting, schema)
            };
        }
        let owner =
            schema::methods(kind.schema()).find(|(_, own)| own["properties"].get(key).is_some());
        let message = match (owner, method) {
            (Some((owner, _)), Some(method)) => format!(
                "the method `{method}` has no key `{key}`; remove it, or move it to [stages.{}.{owner}]",
                self.stage.as_deref().unwrap_or_default()
            ),
            _ => {
                let known = parameters.keys().chain(common_keys(kind));
                format!("unknown key `{key}`; {}", suggest(key, known))
            }
        };
        self.report(setting.key_span, message);
    }
}
