//! Sweeps and list inputs.

use serde_json::{Value, json};

use crate::study::{CHAIN, Outcome, Study, names, numbers, texts};

fn points(outcome: &Outcome, stage: &str) -> Value {
    outcome.nodes_of(stage).iter().map(|node| node["params"].clone()).collect()
}

#[test]
fn stages_below_a_sweep_fan_out_and_an_added_value_runs_only_its_own() {
    let study = Study::new(CHAIN);
    let outcome = study.run(&[
        "selected.neighbors={ sweep = { from = 4, to = 6, step = 2 } }",
        "model.epochs={ sweep = [1, 2] }",
    ]);
    assert_eq!(points(&outcome, "scaled"), json!([{}]));
    let point =
        |neighbors, epochs| json!({"selected.neighbors": neighbors, "model.epochs": epochs});
    assert_eq!(
        points(&outcome, "model"),
        json!([point(4, 1), point(4, 2), point(6, 1), point(6, 2)])
    );
    assert_eq!(
        study.run(&["selected.neighbors=4", "model.epochs={ sweep = [1, 2, 3] }"]).ran(),
        ["model"]
    );
}

#[test]
fn sweeps_on_one_axis_move_together() {
    let outcome = Study::new(CHAIN).run(&[
        "selected.neighbors={ sweep = [4, 6], axis = 'size' }",
        "model.epochs={ sweep = [1, 2], axis = 'size' }",
    ]);
    assert_eq!(
        points(&outcome, "model"),
        json!([{"selected.neighbors": 4, "model.epochs": 1}, {"selected.neighbors": 6, "model.epochs": 2}])
    );
}

#[test]
fn both_arms_of_a_diamond_see_the_same_value() {
    let outcome = Study::new(CHAIN).run(&[
        "features.columns={ sweep = [['a'], ['a', 'b']] }",
        "model.input=['selected', 'features']",
    ]);
    assert_eq!(
        points(&outcome, "model"),
        json!([{"features.columns": ["a"]}, {"features.columns": ["a", "b"]}])
    );
}

#[test]
fn the_top_level_seed_and_target_fan_out_only_stages_that_use_them() {
    let outcome = Study::new(CHAIN).run(&[
        "seed={ sweep = [1, 2] }",
        "target={ sweep = ['y', 'd'] }",
        "features.columns=['a', 'b']",
    ]);
    assert_eq!(
        ["scaled", "selected", "model"].map(|stage| outcome.nodes_of(stage).len()),
        [1, 4, 4]
    );
}

#[test]
fn each_swept_method_has_its_own_parameters_and_the_export_a_column_for_each_key() {
    let study = Study::new(&CHAIN.replace("epochs = 5\n", ""));
    let sets = [
        "model.method={ sweep = ['mlp', 'random-forest'] }",
        "model.mlp.epochs={ sweep = [1, 2] }",
        "model.random-forest.trees=3",
    ];
    let table = study.export("model", &sets);
    assert_eq!(
        names(&table),
        ["id", "fold", "observed", "predicted", "model.method", "model.mlp.epochs"]
    );
    assert_eq!(
        texts(&table, "model.method").iter().step_by(90).collect::<Vec<_>>(),
        ["mlp", "mlp", "random-forest"]
    );
    assert_eq!(numbers(&table, "model.mlp.epochs")[89..91], [1.0, 2.0]);
}

#[test]
fn a_failed_point_stops_only_what_lies_below_it() {
    let outcome = Study::new(CHAIN)
        .try_run(&["selected.neighbors={ sweep = [500, 5] }"])
        .refused(1, &["neighbors=500"]);
    let statuses = |stage| {
        outcome.nodes_of(stage).iter().map(|node| node["status"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(statuses("selected"), ["failed", "ran"]);
    assert_eq!(statuses("model"), ["skipped", "ran"]);
}

#[test]
fn a_list_joins_by_id_reports_what_it_drops_and_names_clashes_apart() {
    let side = |name: &str| {
        format!(
            "[stages.{name}_file]\nkind = 'load'\npath = '{name}.csv'\n[stages.{name}]\nkind = 'featurize'\ninput = '{name}_file'\nmethod = 'columns'\ncolumns = ['x', '{name}_only']\n"
        )
    };
    let study = Study::new(&format!(
        "{}{}[stages.both]\nkind = 'filter'\ninput = ['p', 'q']\nsample = 99",
        side("p"),
        side("q")
    ));
    study
        .write("p.csv", "id,x,p_only\na,1,10\nb,2,20\nc,3,30\n")
        .write("q.csv", "id,x,q_only\nc,-3,-30\nz,0,0\na,-1,-10\n");
    let table = study.export("both", &[]);
    assert_eq!(names(&table), ["id", "p.x", "p_only", "q.x", "q_only"]);
    assert_eq!(texts(&table, "id"), ["a", "c"]);
    assert_eq!([numbers(&table, "p.x"), numbers(&table, "q.x")], [[1.0, 3.0], [-1.0, -3.0]]);
    let notes = study.run(&[]).nodes_of("both")[0]["notes"].to_string();
    assert!(notes.contains("1 molecule of `p`") && notes.contains("`z`"), "{notes}");
    study.write("q.csv", "id,x,q_only\nz,0,0\n").try_run(&[]).refused(1, &["no id in common"]);
}
