//! Bad data gets an error that names its place, and finished stages stay cached.

use crate::study::{CHAIN, NOTHING, Study, measurements, numbers, repository, texts, to_csv};

/// The measurements with one cell of row `m4` replaced.
fn with_cell(column: usize, cell: &str) -> String {
    let mut rows = measurements(90);
    rows[4][column] = 123_456.0;
    to_csv(&rows)
        .replace("123456,", &format!("{cell},"))
        .replace(",123456\n", &format!(",{cell}\n"))
}

#[test]
fn each_fault_fails_its_stage_and_leaves_those_above_cached() {
    let good = to_csv(&measurements(90));
    let constant = to_csv(
        &measurements(90).into_iter().map(|[a, b, c, d, _]| [a, b, c, d, 1.5]).collect::<Vec<_>>(),
    );
    let direct = "model.input=scaled";
    // The data, the overrides, the stages that fail, and phrases of the error.
    type Words<'a> = &'a [&'a str];
    let cases: &[(&str, Words, Words, Words)] = &[
        (&good, &["molecules.path=absent.csv"], &["molecules"], &["absent.csv", "check the path"]),
        ("", &[], &["molecules"], &["data.csv", "no records"]),
        (
            &with_cell(1, "1,2"),
            &[],
            &["molecules"],
            &["data.csv", "line 6", "7 cells", "on_invalid"],
        ),
        (&format!("{good}Total,1,2,3,4,5\n"), &[], &["molecules"], &["line 92", "summary"]),
        (&good.replace("m5,", "m4,"), &[], &["molecules"], &["line 7", "\"m4\"", "line 6"]),
        (&good, &["features.columns=['e']"], &["features"], &["`e` is not a property", "data.csv"]),
        (&with_cell(0, "oops"), &[], &["features"], &["`a` is not numeric", "row 5", "m4", "oops"]),
        (
            &with_cell(0, ""),
            &[],
            &["scaled"],
            &["feature `a`", "row 5 (id m4 in data.csv)", "`prune`", "finite(a)"],
        ),
        (
            &good,
            &["target=Y", direct],
            &["selected", "model"],
            &["target `Y`", "did you mean `y`?"],
        ),
        (
            &with_cell(4, ">10"),
            &[direct],
            &["selected", "model"],
            &["`y` is not numeric", "m4", ">10"],
        ),
        (&with_cell(4, "NA"), &[direct], &["selected", "model"], &["target `y`", "m4", "missing"]),
        (&constant, &[direct], &["selected", "model"], &["same value in every row"]),
        (
            &to_csv(&measurements(8)),
            &[direct, "model.folds=9"],
            &["selected", "model"],
            &["neighbors", "9 folds", "there are 8"],
        ),
        (
            &to_csv(&measurements(12)),
            &[],
            &["model"],
            &["fitting \"selected\" again in fold", "neighbors"],
        ),
    ];
    for (data, sets, failed, phrases) in cases {
        let study = Study::new(CHAIN);
        let outcome = study.write("data.csv", data).try_run(sets).refused(1, phrases);
        assert_eq!(outcome.with_status("failed"), *failed, "{}", outcome.stderr);
        let again = study.try_run(&[sets, &["model.refit=false"][..]].concat());
        assert_eq!(
            again.ran().iter().filter(|stage| *stage != "model").collect::<Vec<_>>(),
            NOTHING
        );
    }
}

#[test]
fn the_remedy_that_an_error_offers_works() {
    let filter = "[stages.labelled]\nkind = 'filter'\ninput = 'molecules'\nwhere = 'finite(y)'";
    let study =
        Study::new(&(CHAIN.replace("input = \"molecules\"", "input = \"labelled\"") + filter));
    for cell in ["NA", ">10", "inf"] {
        assert_eq!(
            study.write("data.csv", with_cell(4, cell)).run(&[]).metric("labelled", "rows"),
            89.0
        );
    }
}

#[test]
fn the_remedy_spells_any_column_so_that_a_filter_reads_it() {
    let filter = "[stages.some]\nkind = 'filter'\ninput = 'molecules'\nsample = 90";
    let study = Study::new(&(CHAIN.to_string() + filter));
    for name in ["13C", "in", "log S"] {
        study.write("data.csv", with_cell(0, "").replacen(",a,", &format!(",{name},"), 1));
        let condition = format!("finite(`{name}`)");
        study.try_run(&[&format!("features.columns=['{name}']")]).refused(1, &[&condition]);
        assert_eq!(study.export("some", &[&format!("some.where='{condition}'")]).num_rows(), 89);
    }
}

const GEOMETRIES: &str = "[stages.molecules]\nkind = 'load'\npath = 'data.xyz'\n\
                          [stages.features]\nkind = 'featurize'\ninput = 'molecules'\nmethod = 'coulomb'\n\
                          [stages.labels]\nkind = 'featurize'\ninput = 'features'\nmethod = 'columns'\ncolumns = ['y']";

#[test]
fn skipped_rows_are_listed_and_no_label_shifts() {
    let frame = |y: u32, atom: &str| format!("2\ny={y}\nH 0 0 0\n{atom}\n");
    let study = Study::new(GEOMETRIES);
    study.write(
        "data.xyz",
        [frame(10, "H 1 0 0"), frame(20, "H one 0 0"), frame(30, "H 0 0 0"), frame(40, "H 2 0 0")]
            .concat(),
    );
    study.try_run(&[]).refused(1, &["line 8 (record 2)", "\"one\" is not a number"]);
    study
        .try_run(&["molecules.on_invalid=skip"])
        .refused(1, &["id 3", "in one place", "on_invalid"]);
    let sets = ["molecules.on_invalid=skip", "features.on_invalid=skip"];
    let kept = study.export("labels", &sets);
    assert_eq!(
        (texts(&kept, "id"), numbers(&kept, "y")),
        (vec!["1".into(), "4".into()], vec![10.0, 40.0])
    );
    assert_eq!(numbers(&study.export("molecules.rejected", &sets), "line"), [8.0]);
    assert_eq!(texts(&study.export("features.rejected", &sets), "id"), ["3"]);

    // Ids are not in the key of `featurize`, and its table shows today's all the same.
    let renamed = [sets[0], sets[1], "molecules.id=y"];
    assert_eq!(study.try_run(&renamed).nodes_of("features")[0]["status"], "cached");
    assert_eq!(texts(&study.export("features.rejected", &renamed), "id"), ["30"]);
}

#[test]
fn a_coulomb_matrix_needs_a_geometry() {
    let path =
        format!("molecules.path={}", repository("tests/data/cm_without_geometry.csv").display());
    Study::new(GEOMETRIES).try_run(&[&path]).refused(1, &["3D coordinates with hydrogens"]);
}

#[test]
fn decimal_commas_are_read_unless_they_are_ambiguous() {
    let study = Study::new(CHAIN);
    let with_cell =
        |cell: &str| study.write("data.csv", format!("a;b;c;d;y\n−1,5;0;0;0;0\n{cell};0;0;0;0\n"));
    assert_eq!(numbers(&with_cell("2").export("features", &[]), "a"), [-1.5, 2.0]);
    with_cell("1.041,05").try_run(&[]).refused(1, &["row 2", "1.041,05"]);
    with_cell("1.041").try_run(&[]).refused(1, &["`a` is not numeric"]);
}
