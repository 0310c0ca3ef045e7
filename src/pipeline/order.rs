//! The order of the stages, and inputs that name no stage or form a cycle.

use std::collections::HashMap;

use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use serde_json::Value;

use super::diagnostics::Diagnostics;
use super::spec::StageSpec;
use crate::wording::suggest;

/// Each stage that an `input` names, with the table after its dot.
pub fn members(input: &Value) -> impl Iterator<Item = (&str, Option<&str>)> {
    let names = input
        .as_array()
        .map_or(std::slice::from_ref(input), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str);
    names.map(|name| {
        name.split_once('.').map_or((name, None), |(stage, table)| (stage, Some(table)))
    })
}

/// Every stage after its inputs, and otherwise as in the file.
pub fn ordered<'s, 'a>(
    stages: &'s [StageSpec<'a>],
    diagnostics: &mut Diagnostics,
) -> Vec<&'s StageSpec<'a>> {
    // An edge leads from a stage to its input.
    let mut needs = DiGraph::<&StageSpec, ()>::new();
    let index: HashMap<&str, NodeIndex> =
        stages.iter().map(|stage| (stage.name, needs.add_node(stage))).collect();
    for stage in stages {
        let named = stage.input.iter().chain(stage.links().map(|link| link.1));
        for choice in named.flat_map(|setting| &setting.choices) {
            for (name, _) in members(&choice.value) {
                match index.get(name) {
                    Some(&input) => drop(needs.update_edge(index[stage.name], input, ())),
                    None => {
                        let others = stages
                            .iter()
                            .map(|other| other.name)
                            .filter(|&other| other != stage.name);
                        diagnostics.report_in(
                            stage.name,
                            choice.span,
                            format!("there is no stage `{name}`; {}", suggest(name, others)),
                        );
                    }
                }
            }
        }
    }
    for component in kosaraju_scc(&needs) {
        report_cycle(&needs, &component, diagnostics);
    }
    let mut search = DfsPostOrder::empty(&needs);
    let mut order = Vec::new();
    for start in needs.node_indices() {
        search.move_to(start);
        order.extend(std::iter::from_fn(|| search.next(&needs)).map(|index| needs[index]));
    }
    order
}

fn report_cycle(
    needs: &DiGraph<&StageSpec, ()>,
    component: &[NodeIndex],
    diagnostics: &mut Diagnostics,
) {
    let Some(&first) = component.iter().min() else { return };
    let Some(next) = needs.neighbors(first).find(|input| component.contains(input)) else { return };
    let back = astar(needs, next, |node| node == first, |_| 1, |_| 0)
        .map(|(_, path)| path)
        .unwrap_or_default();
    let names: Vec<&str> = [first].iter().chain(&back).map(|&index| needs[index].name).collect();
    let stage = needs[first];
    let span = stage.input.as_ref().map_or(stage.span, |input| input.key_span);
    diagnostics.report_in(
        stage.name,
        span,
        format!("its inputs form a cycle, {}; change one of them", names.join(" -> ")),
    );
}
