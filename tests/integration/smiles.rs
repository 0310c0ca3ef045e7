//! SMILES files, and repeats of a molecule in folds.

use std::fs;

use crate::study::{Study, names, numbers, repository, texts};

const LOAD: &str = "[stages.molecules]\nkind = 'load'\npath = 'data.smi'\n";

#[test]
fn names_are_ids_in_plain_and_compressed_files() {
    let text = fs::read(repository("tests/data/cage.smi")).unwrap();
    let study = Study::new(LOAD);
    study.write("data.smi", ["\u{feff}".as_bytes(), &text].concat());
    study.write("data.smiles.zst", zstd::encode_all(&text[..], 1).unwrap());
    for path in ["molecules.path=data.smi", "molecules.path=data.smiles.zst"] {
        let table = study.export("molecules", &[path]);
        assert_eq!(names(&table), ["id", "smiles"]);
        assert_eq!(texts(&table, "id"), ["benzene", "fullerene_C60", "adamantane"]);
        assert_eq!(texts(&table, "smiles")[0], "c1ccccc1");
    }
}

#[test]
fn missing_and_repeated_names_get_ids_and_a_note() {
    let study = Study::new(LOAD);
    study.write("data.smi", "# six\nC a\nCC\nCCC a\nN\nO 4\nS a#3\n");
    assert_eq!(
        texts(&study.export("molecules", &[]), "id"),
        ["a", "2", "a#3#3", "4#4", "4", "a#3"]
    );
    let notes = study.run(&[]).nodes_of("molecules")[0]["notes"].to_string();
    assert!(notes.contains("2 records with no name") && notes.contains("line 4"), "{notes}");
    study.try_run(&["molecules.id=name"]).refused(1, &["line 3", "has no id", "\"a\" is also"]);
}

/// Forty rows of `distinct` molecules.
fn repeating(distinct: usize) -> Study {
    let study = Study::new(&format!(
        "target = 'y'\n{LOAD}[stages.features]\nkind = 'featurize'\ninput = 'molecules'\nmethod = 'columns'\ncolumns = ['x']\n\
         [stages.model]\nkind = 'cv-train'\ninput = 'features'\nmethod = 'ridge'\nfolds = 4"
    ));
    let line = |row: usize| format!("O{} m{row} {row} {}\n", "C".repeat(row % distinct), row * row);
    study.write(
        "data.smi",
        (0..40)
            .map(line)
            .fold("canonical_smiles name x y\n".to_string(), |text, line| text + &line),
    );
    study
}

#[test]
fn repeats_share_a_fold_unless_told_otherwise() {
    let folds =
        |distinct, sets: &[&str]| numbers(&repeating(distinct).export("model", sets), "fold");
    let grouped = folds(30, &[]);
    assert_eq!(grouped[..10], grouped[30..]);
    assert_eq!(grouped.iter().filter(|&&fold| fold == 0.0).count(), 10);
    assert!(repeating(30).run(&[]).stdout.contains("kept 10 repeats"));
    let apart = folds(30, &["model.group_repeats=false"]);
    assert_ne!(apart[..10], apart[30..]);
    assert_eq!(folds(40, &[]), apart);
    repeating(3).try_run(&[]).refused(1, &["3 distinct molecules", "4 folds", "group_repeats"]);
}
