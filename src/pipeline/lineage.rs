//! Where a table's features come from, and the checks that rest on it.

use std::collections::BTreeSet;

use super::{InputRef, Node};
use crate::stages::contract::{FeatureFlow, Shape};

#[derive(Clone, Default)]
pub struct Lineage {
    has_features: bool,
    origins: BTreeSet<Origin>,
    /// Each property that a stage learned from all rows, and that stage.
    learned_properties: BTreeSet<(&'static str, String)>,
    /// What a join above may have put in front of a property's name, such as `forest.`.
    prefixes: BTreeSet<String>,
}

/// Something in the history of the features that a model must know of.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// A learner that took its target from the top of the file.
    InheritedTarget {
        stage: String,
        target: String,
    },
    /// A stage that cannot be fitted again in a fold.
    LearnedOnce {
        stage: String,
    },
    Undeclared {
        stage: String,
    },
    Property {
        stage: String,
        name: String,
        learned_by: Option<String>,
    },
}

impl Lineage {
    /// The lineage of a node's output. Each of its inputs comes with its node and its lineage.
    /// What is wrong with its inputs goes to `report`.
    pub fn through<'a>(
        node: &Node,
        inherits_target: bool,
        inputs: impl Iterator<Item = (&'a InputRef, &'a Node, &'a Self)>,
        report: &mut dyn FnMut(String),
    ) -> Self {
        let mut lineage = Self::default();
        for (index, (InputRef { view, .. }, above, input)) in inputs.enumerate() {
            if view.is_some() {
                let added = above.gives.view_properties.iter();
                lineage.learned_properties.extend(added.map(|&name| (name, above.name.clone())));
            }
            if index > 0 {
                lineage.prefixes.insert(format!("{}.", above.table_name(view.as_deref())));
            }
            lineage.prefixes.extend(input.prefixes.iter().cloned());
            lineage.has_features |= input.has_features;
            lineage.origins.extend(input.origins.iter().cloned());
            lineage.learned_properties.extend(input.learned_properties.iter().cloned());
        }
        if node.reads.features && !lineage.has_features && node.reads.shape == Shape::Molecules {
            report("its input has no features; put a `featurize` stage between them (method = \"columns\" makes features of properties)".into());
        }
        let target = node.target.as_deref().filter(|_| inherits_target);
        if let Some((name, stage)) =
            lineage.learned_properties.iter().find(|(name, _)| Some(*name) == target)
        {
            report(format!(
                "`{stage}` above it replaces the target `{name}` by a property of its own; rename the column in the data, or set `target` here to mean the new one"
            ));
        }
        if let Some((refits, target)) = node.refits().zip(node.target.as_deref()) {
            lineage
                .origins
                .iter()
                .filter_map(|origin| origin.objection(target, refits))
                .for_each(&mut *report);
        }
        lineage.add(node, inherits_target);
        lineage
    }

    /// The stage that learned a property from all rows, also if a join has renamed it.
    fn learner_of(&self, property: &str) -> Option<&str> {
        let is_renamed = self.prefixes.iter().any(|prefix| property.starts_with(prefix));
        let (prefix, name) =
            property.rsplit_once('.').filter(|_| is_renamed).unwrap_or(("", property));
        let learners = self.learned_properties.iter().filter(|(known, _)| *known == name);
        learners.map(|(_, stage)| stage.as_str()).min_by_key(|stage| *stage != prefix)
    }

    fn add(&mut self, node: &Node, inherits_target: bool) {
        let stage = || node.name.clone();
        self.has_features |= node.reads.features || node.gives.features != FeatureFlow::Passed;
        match node.gives.features {
            FeatureFlow::Passed | FeatureFlow::Mapped => {}
            FeatureFlow::Computed => self.origins.clear(),
            FeatureFlow::Learned => {
                let target = node.target.clone().filter(|_| inherits_target);
                self.origins.extend(
                    target.map(|target| Origin::InheritedTarget { stage: stage(), target }),
                );
            }
            FeatureFlow::LearnedOnce => {
                self.origins.insert(Origin::LearnedOnce { stage: stage() });
            }
            FeatureFlow::Undeclared => {
                self.origins.insert(Origin::Undeclared { stage: stage() });
            }
        }
        for name in
            node.reads.properties.iter().filter(|_| node.gives.features != FeatureFlow::Passed)
        {
            let learned_by = self.learner_of(name).map(String::from);
            self.origins.insert(Origin::Property {
                stage: stage(),
                name: name.clone(),
                learned_by,
            });
        }
        self.learned_properties
            .extend(node.gives.learned_properties.iter().map(|&name| (name, stage())));
    }
}

impl Origin {
    /// Why a model of `target` may not use features of this origin.
    fn objection(&self, target: &str, refits: bool) -> Option<String> {
        match self {
            Self::InheritedTarget { stage, target: other } if other != target => Some(format!(
                "its target is `{target}`, but `{stage}` above it learns for `{other}`, which it inherits; \
                 set `target` on `{stage}` too, or only at the top of the file"
            )),
            Self::Undeclared { stage } => Some(format!(
                "`{stage}` above it does not say whether it learns from the data; set learns = false there if each row's \
                 result follows from that row alone, and otherwise learns = true"
            )),
            Self::LearnedOnce { stage } if refits => Some(format!(
                "`{stage}` learns from all rows and cannot be applied to held-out ones, so the score would leak; \
                 take the input from above `{stage}`, or set refit = false"
            )),
            Self::Property { stage, name, .. } if name == target => Some(format!(
                "`{stage}` makes a feature of the target `{target}`, so the score would leak; take it out of that stage's list"
            )),
            Self::Property { stage, name, learned_by: Some(learner) } if refits => Some(format!(
                "`{stage}` makes a feature of `{name}`, which `{learner}` learned from all rows, so the score would leak; \
                 take it out of that stage's list, or set refit = false"
            )),
            _ => None,
        }
    }
}
