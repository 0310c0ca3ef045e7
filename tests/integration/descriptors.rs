//! Descriptors from SMILES, against Mordred's and RDKit's own values.

use std::fs;

use moldag::chem::{AtomOrder, Fragments, Mordred};
use moldag::table::RecordBatch;

use crate::study::{NOTHING, Study, names, numbers, repository, texts};

/// A file of `tests/data`, described by `method`.
fn study(file: &str, method: &str) -> Study {
    let study = Study::new(&format!(
        "[stages.molecules]\nkind = 'load'\npath = '{file}'\n\
         [stages.features]\nkind = 'featurize'\ninput = 'molecules'\nmethod = '{method}'\n"
    ));
    if let Ok(bytes) = fs::read(repository("tests/data").join(file)) {
        study.write(file, bytes);
    }
    study
}

/// The bits of each row, so that missing values compare equal.
fn rows(table: &RecordBatch) -> Vec<Vec<u64>> {
    let columns: Vec<Vec<f64>> =
        names(table)[1..].iter().map(|name| numbers(table, name)).collect();
    let bits = |value: f64| if value.is_nan() { u64::MAX } else { value.to_bits() };
    let row = |row| columns.iter().map(|column: &Vec<f64>| bits(column[row])).collect();
    (0..table.num_rows()).map(row).collect()
}

#[test]
fn every_descriptor_equals_mordreds() {
    let study = study("mordred.csv.zst", "mordred");
    let expected = study.export("molecules", &[]);
    let found = study.export("features", &["features.atom_order=as-written"]);
    assert_eq!(names(&found)[1..], names(&expected)[2..]);
    assert_eq!(found.num_columns(), 1 + 1613);
    let smiles = texts(&expected, "smiles");
    for name in &names(&found)[1..] {
        let pairs = numbers(&found, name).into_iter().zip(numbers(&expected, name));
        for ((ours, theirs), smiles) in pairs.zip(&smiles) {
            let is_close = (ours - theirs).abs() <= 1e-8 + 1e-6 * theirs.abs();
            assert!(
                is_close || (ours.is_nan() && theirs.is_nan()),
                "{name} of {smiles}: {ours}, not {theirs}"
            );
        }
    }
}

#[test]
fn spellings_of_one_molecule_give_one_row() {
    let rows = rows(&study("same_molecule.smi", "mordred").export("features", &[]));
    assert!(rows[1..4].iter().all(|row| *row == rows[0]));
    assert!(rows[4] == rows[5] && rows[4] != rows[0]);
}

#[test]
fn fragments_have_no_distance_unless_the_largest_is_kept() {
    let study = study("salts.csv", "mordred");
    let whole = study.export("features", &[]);
    for name in ["WPath", "Diameter", "ECIndex", "BalabanJ"] {
        let missing: Vec<bool> = numbers(&whole, name).iter().map(|value| value.is_nan()).collect();
        assert_eq!(missing, [true, false, true, false], "{name}");
    }
    let largest = study.export("features", &["features.fragments=largest"]);
    assert_eq!(numbers(&largest, "WPath")[..2], [18.0, 18.0]);
    assert!(rows(&largest)[0] == rows(&whole)[1]);
}

#[test]
fn the_library_gives_the_rows_of_the_stage() {
    let study = study("salts.csv", "mordred");
    let table =
        study.export("features", &["features.fragments=largest", "features.atom_order=as-written"]);
    let mordred =
        Mordred::all().with_fragments(Fragments::Largest).with_atom_order(AtomOrder::AsWritten);
    for (row, smiles) in texts(&study.export("molecules", &[]), "smiles").iter().enumerate() {
        for (name, ours) in mordred.values(smiles).unwrap().iter() {
            let stages = numbers(&table, name)[row];
            assert!(ours == stages || (ours.is_nan() && stages.is_nan()), "{name} of {smiles}");
        }
    }
}

#[test]
fn undefined_values_are_missing() {
    let table = study("undefined_descriptors.csv", "mordred").export("features", &[]);
    let missing =
        |row: &Vec<u64>| row.iter().filter(|&&bits| !f64::from_bits(bits).is_finite()).count();
    assert_eq!(
        rows(&table).iter().map(missing).collect::<Vec<_>>(),
        [534, 529, 601, 429, 169, 398]
    );
}

#[test]
fn a_cage_ends_its_searches_and_says_so() {
    let study = study("cage.smi", "mordred");
    let table = study.export("features", &[]);
    assert_eq!(numbers(&table, "WPath"), [27.0, 8340.0, 96.0]);
    assert_eq!(numbers(&table, "nRing")[1], 32.0);
    let detour = numbers(&table, "DetourIndex");
    assert!(detour[1].is_nan() && detour[2] == 324.0);
    let incomplete = study.export("features.incomplete", &[]);
    assert!(texts(&incomplete, "id").iter().all(|id| id == "fullerene_C60"));
    assert!(texts(&incomplete, "reason").concat().contains("DetourMatrix is missing"));
}

#[test]
fn families_are_chosen_by_name_in_any_spelling_and_order() {
    let study = study("salts.csv", "mordred");
    let chosen = study.export("features", &["features.families=['wiener-index', 'SLogP']"]);
    assert_eq!(names(&chosen), ["id", "SLogP", "SMR", "WPath", "WPol"]);
    assert_eq!(study.run(&["features.families=['slogp', 'WienerIndex']"]).ran(), NOTHING);
    study.try_run(&["features.families=['RingCounts']"]).refused(2, &["RingCounts", "`RingCount`"]);
}

#[test]
fn an_invalid_smiles_is_named_and_shifts_no_label() {
    for method in ["mordred", "morgan", "composition"] {
        let study = study("data.csv", method);
        study.write("data.csv", "id,smiles,y\na,CCO,1\nb,C1CC,2\nc,,3\nd,c1ccccc1,4\n");
        study
            .try_run(&[])
            .refused(1, &["row 2 (id b", "C1CC", "ring closure", "row 3 (id c", "on_invalid"]);
        let skip = ["features.on_invalid=skip"];
        assert_eq!(texts(&study.export("features", &skip), "id"), ["a", "d"]);
        assert_eq!(texts(&study.export("features.rejected", &skip), "id"), ["b", "c"]);
    }
}

#[test]
fn a_lone_dot_is_no_molecule() {
    let study = study("data.csv", "mordred");
    study.write("data.csv", "id,smiles\na,CCO\nb,.\n");
    study.try_run(&[]).refused(1, &["row 2 (id b", "no atoms"]);
}

#[test]
fn morgan_sets_rdkits_bits() {
    let study = study("data.csv", "morgan");
    study.write("data.csv", "smiles\nCC(=O)Oc1ccccc1C(=O)O\nC[13CH2][NH3+].[Cl-]\n");
    let set = |row: &Vec<u64>| (0..row.len()).filter(|&bit| row[bit] != 0).collect::<Vec<_>>();
    let rows = rows(&study.export("features", &[]));
    assert_eq!(
        set(&rows[0]),
        [
            389, 456, 650, 695, 807, 909, 1017, 1035, 1047, 1057, 1088, 1199, 1380, 1410, 1447,
            1468, 1616, 1729, 1750, 1775, 1873, 1917, 1970, 1991
        ]
    );
    assert_eq!(set(&rows[1]), [17, 80, 294, 397, 1057, 1835, 1866]);
}

#[test]
fn composition_counts_the_hydrogens_of_a_smiles() {
    let table = study("salts.csv", "composition").export("features", &[]);
    assert_eq!(names(&table)[1..], ["n_C", "n_H", "n_Cl", "n_N", "n_Na", "n_O"]);
    assert_eq!(numbers(&table, "n_H"), [5.0, 5.0, 8.0, 6.0]);
}

#[test]
fn the_example_for_a_csv_of_smiles_learns_its_target() {
    let study = Study::new(&fs::read_to_string(repository("pipelines/smiles.toml")).unwrap());
    let data = fs::read_to_string(repository("pipelines/data/heat-capacity.csv")).unwrap();
    study.write("data/heat-capacity.csv", data.split_inclusive('\n').take(200).collect::<String>());
    let outcome = study.run(&["cache='cache'", "model.folds=4", "model.random-forest.trees=20"]);
    assert!(outcome.metric("model", "r") > 0.9);
}
