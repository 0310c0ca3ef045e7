//! Stages to nodes: one for each point of the sweeps at or above a stage.

use std::collections::{BTreeMap, HashMap};

use petgraph::graph::DiGraph;
use serde_json::{Map, Value};

use super::diagnostics::{Diagnostics, Span};
use super::lineage::Lineage;
use super::order::{members, ordered};
use super::schema::{Parameters, is_real};
use super::spec::{Spec, StageSpec};
use super::sweep::{Choice, Fault, MAX_NODES, Setting};
use super::{InputRef, Node, NodeId};
use crate::stages::KindEntry;
use crate::stages::contract::{Link, Shape};
use crate::wording::suggest;

/// The index chosen on each axis.
type Position = BTreeMap<usize, usize>;

/// A node whose sweeps are being decided, one after another.
#[derive(Clone, Default)]
struct Draft {
    position: Position,
    point: Map<String, Value>,
    inputs: Vec<InputRef>,
    links: Vec<(Link, NodeId)>,
    /// Whether an input is at fault, so that the node can be checked but not added.
    orphaned: bool,
}

impl Draft {
    fn choice<'s>(&self, setting: &'s Setting) -> &'s Choice {
        &setting.choices[setting.axis.map_or(0, |axis| self.position[&axis])]
    }

    /// One draft for each value of the setting, unless its axis is decided already.
    fn branches(self, setting: Option<&Setting>) -> Vec<Self> {
        let Some((setting, axis)) = setting.and_then(|setting| Some((setting, setting.axis?)))
        else {
            return vec![self];
        };
        let indices =
            self.position.get(&axis).map_or(0..setting.choices.len(), |&index| index..index + 1);
        let branch = |index: usize| {
            let mut draft = self.clone();
            draft.position.insert(axis, index);
            draft.point.insert(setting.label.clone(), setting.choices[index].value.clone());
            draft
        };
        indices.map(branch).collect()
    }
}

/// A stage's nodes that lie on the same axes.
#[derive(Default)]
struct Family {
    nodes: Vec<NodeId>,
    /// For each set of decided axes that has been asked about, the nodes at each position on them.
    indexes: HashMap<Vec<usize>, HashMap<Vec<usize>, Vec<NodeId>>>,
}

struct Expander<'s> {
    spec: &'s Spec<'s>,
    graph: DiGraph<Node, ()>,
    positions: Vec<Position>,
    lineages: Vec<Lineage>,
    /// For each stage that has no fault, its families by their axes.
    families: HashMap<&'s str, BTreeMap<Vec<usize>, Family>>,
}

pub fn expand(spec: &Spec, diagnostics: &mut Diagnostics) -> DiGraph<Node, ()> {
    let mut expander = Expander {
        spec,
        graph: DiGraph::new(),
        positions: Vec::new(),
        lineages: Vec::new(),
        families: HashMap::new(),
    };
    for stage in ordered(&spec.stages, diagnostics) {
        let Some(kind) = stage.kind else { continue };
        let mut faults = Vec::new();
        if let Err(fault) = expander.add_stage(stage, kind, &mut faults) {
            faults.push(fault);
        }
        for (span, message) in faults {
            diagnostics.report_in(stage.name, span, message);
        }
    }
    expander.graph
}

impl<'s> Expander<'s> {
    fn add_stage(
        &mut self,
        stage: &'s StageSpec<'s>,
        kind: &KindEntry,
        faults: &mut Vec<Fault>,
    ) -> Result<(), Fault> {
        for draft in self.drafts(stage, kind)? {
            // Whether a stage draws random numbers, and so takes part in a sweep of the seed, depends on its parameters.
            let node = match self.build(stage, kind, &draft) {
                Ok(node) => node,
                Err(fault) => {
                    faults.push(fault);
                    continue;
                }
            };
            let seed = stage.seed.as_ref().or(self.spec.seed.as_ref().filter(|_| node.reads.seed));
            let mut built = Some(node);
            for draft in draft.branches(seed).into_iter().filter(|draft| !draft.orphaned) {
                let mut node = built.take().map_or_else(|| self.build(stage, kind, &draft), Ok)?;
                node.seed = node
                    .reads
                    .seed
                    .then(|| seed.and_then(|seed| draft.choice(seed).value.as_u64()).unwrap_or(0));
                let input_span =
                    stage.input.as_ref().map_or(stage.span, |input| draft.choice(input).span);
                self.add_node(stage, node, draft, &mut |message| {
                    faults.push((input_span, message))
                });
                self.check_size(stage, 0)?;
            }
        }
        Ok(())
    }

    fn check_size(&self, stage: &StageSpec, coming: usize) -> Result<(), Fault> {
        if self.graph.node_count() + coming > MAX_NODES {
            return Err((
                stage.span,
                format!(
                    "its sweeps take the pipeline past {MAX_NODES} nodes; sweep fewer values, or share an `axis`"
                ),
            ));
        }
        Ok(())
    }

    /// Replaces each draft by those that `step` gives for it.
    fn each(
        &mut self,
        stage: &StageSpec,
        drafts: Vec<Draft>,
        mut step: impl FnMut(&mut Self, Draft) -> Result<Vec<Draft>, Fault>,
    ) -> Result<Vec<Draft>, Fault> {
        let mut next = Vec::new();
        for draft in drafts {
            next.extend(step(self, draft)?);
            self.check_size(stage, next.len())?;
        }
        Ok(next)
    }

    /// Every combination of the stage's inputs, target, method and parameters.
    fn drafts(&mut self, stage: &StageSpec, kind: &KindEntry) -> Result<Vec<Draft>, Fault> {
        let mut drafts = Draft::default().branches(stage.input.as_ref());
        if let Some(input) = &stage.input {
            drafts = self.each(stage, drafts, |this, draft| {
                let choice = draft.choice(input);
                members(&choice.value).try_fold(vec![draft], |drafts, member| {
                    this.each(stage, drafts, |this, draft| {
                        this.add_input(draft, member, choice.span)
                    })
                })
            })?;
        }
        for setting in [self.target(stage, kind), stage.method.as_ref()] {
            drafts = self.each(stage, drafts, |_, draft| Ok(draft.branches(setting)))?;
        }
        self.each(stage, drafts, |this, draft| {
            let mut settings = stage.parameters_for(method(stage, &draft));
            settings.try_fold(vec![draft], |drafts, setting| {
                let drafts =
                    this.each(stage, drafts, |_, draft| Ok(draft.branches(Some(setting))))?;
                match kind.links.iter().find(|link| link.key == setting.key) {
                    Some(&link) => {
                        this.each(stage, drafts, |this, draft| this.add_link(draft, link, setting))
                    }
                    None => Ok(drafts),
                }
            })
        })
    }

    fn target<'t>(&self, stage: &'t StageSpec, kind: &KindEntry) -> Option<&'t Setting>
    where
        's: 't,
    {
        stage.target.as_ref().or(self.spec.target.as_ref()).filter(|_| kind.takes_target)
    }

    fn add_input(
        &mut self,
        draft: Draft,
        (name, view): (&str, Option<&str>),
        span: Span,
    ) -> Result<Vec<Draft>, Fault> {
        self.pair(draft, name, |draft, node, input| {
            check_view(input, view).map_err(|message| (span, message))?;
            if draft.inputs.iter().any(|known| known.node == node && known.view.as_deref() == view)
            {
                return Err((span, format!("`{name}` is in the list twice; name it once")));
            }
            draft.inputs.push(InputRef { node, view: view.map(Into::into) });
            Ok(())
        })
    }

    fn add_link(
        &mut self,
        draft: Draft,
        link: Link,
        setting: &Setting,
    ) -> Result<Vec<Draft>, Fault> {
        let Choice { value, span } = draft.choice(setting);
        let (name, view) = members(value).next().unwrap_or_default();
        self.pair(draft, name, |draft, node, other| {
            if other.kind != link.kind || view.is_some() {
                let found = format!(
                    "{value} is a `{}` stage{}",
                    other.kind,
                    if view.is_some() { "'s table" } else { "" }
                );
                return Err((
                    *span,
                    format!("`{}` must name a `{}` stage, and {found}", link.key, link.kind),
                ));
            }
            draft.links.push((link, node));
            Ok(())
        })
    }

    /// Pairs the draft with each node of a stage that agrees with it on every axis they share, so
    /// that both arms of a diamond see the same value.
    fn pair(
        &mut self,
        draft: Draft,
        name: &str,
        connect: impl Fn(&mut Draft, NodeId, &Node) -> Result<(), Fault>,
    ) -> Result<Vec<Draft>, Fault> {
        let Some(families) = self.families.get_mut(name) else {
            return Ok(vec![Draft { orphaned: true, ..draft }]);
        };
        let mut matching: Vec<NodeId> = Vec::new();
        for (axes, family) in families {
            let shared: Vec<usize> =
                axes.iter().copied().filter(|axis| draft.position.contains_key(axis)).collect();
            let place =
                |position: &Position| shared.iter().map(|axis| position[axis]).collect::<Vec<_>>();
            let index = family.indexes.entry(shared.clone()).or_insert_with(|| {
                let mut index: HashMap<_, Vec<NodeId>> = HashMap::new();
                family.nodes.iter().for_each(|&node| {
                    index.entry(place(&self.positions[node.index()])).or_default().push(node)
                });
                index
            });
            matching.extend(index.get(&place(&draft.position)).into_iter().flatten());
        }
        matching.sort_unstable();
        let paired = matching.into_iter().map(|node| {
            let mut draft = draft.clone();
            connect(&mut draft, node, &self.graph[node])?;
            draft.position.extend(&self.positions[node.index()]);
            draft.point.extend(self.graph[node].point.clone());
            Ok(draft)
        });
        paired.collect()
    }

    /// The parameters as the kind is given them: paths made whole, and tuned values under `tune`.
    fn written(&self, stage: &StageSpec, kind: &KindEntry, draft: &Draft) -> Map<String, Value> {
        let method = method(stage, draft);
        let schema = Parameters::of(kind.schema(), method);
        let value = |setting: &Setting| {
            let Choice { value, span } = draft.choice(setting);
            let path = value.as_str().filter(|_| {
                schema.get(&setting.key).is_some_and(|schema| schema["format"] == "path")
            });
            (
                setting.key.clone(),
                path.map_or_else(
                    || value.clone(),
                    |path| span.folder(self.spec.sources).join(path).to_string_lossy().into(),
                ),
            )
        };
        let mut written: Map<String, Value> =
            stage.method.iter().chain(stage.parameters_for(method)).map(value).collect();
        for setting in stage.parameters_for(method) {
            if let Some(space) = setting.space(schema.get(&setting.key).is_some_and(is_real)) {
                written.entry("tune").or_insert(Value::Null)[&setting.key] = space;
                written.extend(
                    setting
                        .tuning
                        .as_ref()
                        .and_then(|tuning| Some(("trials".into(), tuning.trials.clone()?))),
                );
            }
        }
        written
    }

    fn build(&self, stage: &StageSpec, kind: &KindEntry, draft: &Draft) -> Result<Node, Fault> {
        let (method, written) = (method(stage, draft), self.written(stage, kind, draft));
        let span_of = |key: &str| {
            let setting = stage.parameters_for(method).find(|setting| setting.key == key);
            setting.map_or(stage.span, |setting| draft.choice(setting).span)
        };
        let (built, parameters) = kind
            .build(written, &|key| span_of(key).folder(self.spec.sources).into())
            .map_err(|bad| (span_of(bad.key), bad.message))?;
        let target = self
            .target(stage, kind)
            .filter(|_| built.uses_target())
            .map(|target| draft.choice(target).value.as_str().unwrap_or_default().to_string());
        if kind.takes_target && built.uses_target() && target.is_none() {
            return Err((
                stage.span,
                "it needs a `target`: name a property here, or at the top of the file".into(),
            ));
        }
        Ok(Node {
            name: stage.name.into(),
            kind: kind.name,
            point: Map::new(),
            parameters,
            inputs: draft.inputs.clone(),
            links: draft.links.clone(),
            target,
            seed: None,
            reads: built.reads(),
            gives: built.gives(),
            stage: built,
        })
    }

    fn check_shape(&self, node: &Node, report: &mut dyn FnMut(String)) {
        let kind = match node.reads.shape {
            Shape::Molecules => return,
            Shape::Graph => "graph",
            Shape::Predictions => "cv-train",
        };
        let fits = |input: &InputRef| {
            input.view.is_none() && self.graph[input.node].gives.shape == node.reads.shape
        };
        if !matches!(&node.inputs[..], [input] if fits(input)) {
            report(format!("its input must be one `{kind}` stage; put one directly above it"));
        }
    }

    fn add_node(
        &mut self,
        stage: &StageSpec<'s>,
        node: Node,
        draft: Draft,
        report: &mut dyn FnMut(String),
    ) {
        self.check_shape(&node, report);
        let inputs = draft
            .inputs
            .iter()
            .map(|input| (input, &self.graph[input.node], &self.lineages[input.node.index()]));
        self.lineages.push(Lineage::through(&node, stage.target.is_none(), inputs, report));
        let id = self.graph.add_node(Node { point: draft.point, ..node });
        for needed in self.graph[id].needs().collect::<Vec<_>>() {
            self.graph.add_edge(needed, id, ());
        }
        let axes = draft.position.keys().copied().collect();
        self.families.entry(stage.name).or_default().entry(axes).or_default().nodes.push(id);
        self.positions.push(draft.position);
    }
}

fn method<'s>(stage: &'s StageSpec, draft: &Draft) -> Option<&'s str> {
    draft.choice(stage.method.as_ref()?).value.as_str()
}

fn check_view(input: &Node, view: Option<&str>) -> Result<(), String> {
    let name = &input.name;
    match view {
        Some(view) if input.gives.tables.contains(&view) => Err(format!(
            "`{name}.{view}` is not a table of molecules, so no stage can take it; use `{name}`"
        )),
        Some(view) if input.gives.views.is_empty() => {
            Err(format!("`{name}` has no table `{view}`; use `{name}`"))
        }
        Some(view) if !input.gives.views.contains(&view) => Err(format!(
            "`{name}` has no table `{view}`; {}",
            suggest(view, input.gives.views.iter().copied())
        )),
        _ => Ok(()),
    }
}
