//! Folders, archives, label files, and the cases in `tests/data`, each of which has tripped another tool.

use std::io::{Cursor, Write};

use moldag::table::RecordBatch;

use crate::study::{NOTHING, Study, assert_close, numbers, repository, texts};

/// A study of `molecules`, with these lines in the stage, beside copies of the cases.
pub fn loading(lines: &str) -> Study {
    let study = Study::new(&format!("[stages.molecules]\nkind = 'load'\n{lines}"));
    for entry in std::fs::read_dir(repository("tests/data"))
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        std::fs::copy(entry.path(), study.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    study
}

fn featurizing(method: &str) -> String {
    format!("\n[stages.features]\nkind = 'featurize'\ninput = 'molecules'\nmethod = '{method}'\n")
}

fn labelled(table: &RecordBatch) -> Vec<(String, f64)> {
    texts(table, "id").into_iter().zip(numbers(table, "y")).collect()
}

const HYDROGEN: &str = "2\n\nH 0 0 0\nH 0 0 0.74\n";
const MEMBERS: [(&str, &str); 5] = [
    ("set/xyz/m10.xyz", HYDROGEN),
    ("set/xyz/m2.xyz", HYDROGEN),
    ("set/xyz/._m2.xyz", "\0\u{5}"),
    ("set/labels.txt", "xyz/m10.xyz  10\nxyz/m2.xyz  2\n"),
    ("set/LICENSE", "text"),
];

pub fn zipped(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_folder_a_pattern_and_archives_give_the_same_molecules() {
    let study =
        loading("path = 'set'\nproperties_member = 'labels.txt'\nproperties_columns = ['id', 'y']");
    let mut tar = tar::Builder::new(Vec::new());
    for (name, text) in MEMBERS {
        tar.append_path_with_name(study.write(name, text).path(name), name).unwrap();
    }
    study
        .write("set.tar.zst", zstd::encode_all(&tar.into_inner().unwrap()[..], 1).unwrap())
        .write("set.zip", zipped(&MEMBERS));
    let expected = [("m2".to_string(), 2.0), ("m10".to_string(), 10.0)];
    for path in ["set", "set.tar.zst", "set.zip", "set/**/*"] {
        assert_eq!(
            labelled(&study.export(
                "molecules",
                &[&format!("molecules.path='{path}'"), "molecules.members='*.xyz'"]
            )),
            expected,
            "{path}"
        );
    }
    study.run(&[]);
    assert_eq!(study.write("set/notes.md", "no molecule").run(&[]).ran(), NOTHING);
    let added = study.write("set/xyz/m3.xyz", HYDROGEN).run(&[]);
    assert!(
        added.metric("molecules", "rows") == 3.0
            && added.stdout.contains("found no label for 1 molecule")
    );
    study
        .write("set/xyz/m3.xyz", "2\n\nH 0 0 0\n")
        .try_run(&[])
        .refused(1, &["xyz/m3.xyz, line 1"]);
}

#[test]
fn labels_join_by_id_and_never_by_a_doubtful_position() {
    let study = loading("path = 'm.smi'\nproperties = 'y.csv'");
    study.write("m.smi", "C a\nN b\nO c\n");
    for labels in ["id,y\nc,3\nx,9\na,1\nb,2\n", "Compound;y\nb;2,0\nc;3\na;1\n", "y\n1\n2\n3\n"] {
        assert_eq!(
            numbers(&study.write("y.csv", labels).export("molecules", &[]), "y"),
            [1.0, 2.0, 3.0],
            "{labels}"
        );
    }
    study
        .write("y.csv", "id,y\na,1\nb,2\na,3\n")
        .try_run(&[])
        .refused(1, &["y.csv", "\"a\" twice", "line 2", "line 4"]);
    study
        .write("y.csv", "id,y\nx,1\ny,2\nz,3\n")
        .try_run(&[])
        .refused(1, &["no `id` of the labels"]);
    study.write("m.smi", "C\nN\nO\n").write("y.csv", "id,y\n3,3\n1,1\n2,2\n");
    assert_eq!(numbers(&study.export("molecules", &[]), "y"), [1.0, 2.0, 3.0]);
    study.write("y.csv", "id,y\n2,3\n0,1\n1,2\n").try_run(&[]).refused(1, &["not in the order"]);
}

#[test]
fn a_label_file_of_another_length_is_refused_with_both_counts() {
    loading("path = 'sidecar_count.sdf'\nproperties = 'sidecar_count.sdf.csv'")
        .try_run(&[])
        .refused(1, &["4 records and 3 labels"]);
}

#[test]
fn a_bad_valence_shifts_no_label_and_stops_only_2d_methods() {
    let study = loading(
        &("path = 'sidecar_bad_valence.sdf'\nproperties = 'sidecar_bad_valence.sdf.csv'"
            .to_string()
            + &featurizing("mordred")),
    );
    study.try_run(&[]).refused(1, &["row 2", "valence"]);
    assert_eq!(study.run(&["features.method=coulomb"]).metric("features", "rows"), 3.0);
    let kept = texts(&study.export("features", &["features.on_invalid=skip"]), "id");
    let all = labelled(&study.export("molecules", &[]));
    assert_eq!((&kept[1], all[2].1), (&all[2].0, 30.0));
}

#[test]
fn a_space_on_a_blank_line_loses_no_record() {
    let table = loading("path = 'space_in_blank_line.sdf'").export("molecules", &[]);
    assert_eq!(
        (numbers(&table, "logS"), texts(&table, "smiles")),
        (vec![1.1, 0.0], vec!["CCO".into(), "CCCCO".into()])
    );
}

#[test]
fn a_drawing_is_no_geometry_but_still_a_molecule() {
    let study =
        loading(&("path = 'cm_without_geometry.sdf'".to_string() + &featurizing("coulomb")));
    study.try_run(&[]).refused(1, &["2D drawing", "3D coordinates with hydrogens"]);
    assert_eq!(numbers(&study.export("features", &["features.method=composition"]), "n_H"), [6.0]);
    for (frame, cause) in [
        ("2\n\nC 0 0 0\nO 0 0 1.43\n", "hydrogens are missing"),
        ("2\n\nH 0 0 0\nH 0 0 0\n", "in one place"),
        ("1\nLattice=\"3 0 0 0 3 0 0 0 3\"\nFe 0 0 0\n", "periodic"),
    ] {
        study.write("m.xyz", frame).try_run(&["molecules.path=m.xyz"]).refused(1, &[cause]);
    }
}

#[test]
fn qm9s_own_format_has_its_properties_and_exponents() {
    let study = loading(&("path = 'qm9_star_exponent.xyz'".to_string() + &featurizing("coulomb")));
    let table = study.export("molecules", &[]);
    assert_eq!(
        (texts(&table, "id"), texts(&table, "smiles"), numbers(&table, "u0")),
        (vec!["gdb_900001".into()], vec!["O".into()], vec![-76.4])
    );
    let plain = study.write(
        "plain.xyz",
        "3\nid=gdb_900001\nO 4.25e-6 0 -7.5e-7\nH 0.96 0 0\nH -0.24 0.93 3e-6\n",
    );
    assert_eq!(
        plain.export("features", &["molecules.path=plain.xyz"]),
        study.export("features", &[])
    );
}

#[test]
fn free_atoms_are_subtracted_and_units_derived() {
    let study = loading(
        "path = 'total_vs_atomization.csv'\natom_reference = 'atoms.csv'\nderive = { a_log = 'log10(-u0_atom)', u0_atom = 'u0_atom * 627.509474' }",
    );
    study.write("atoms.csv", "element,u0\nH,-0.500273\nC,-37.846772\nN,-54.583861\nO,-75.064579\n");
    let table = study.export("molecules", &[]);
    assert_close(&numbers(&table, "u0_atom"), &[-210.137, -300.636, -481.649], 5e-4);
    assert_close(&numbers(&table, "a_log")[..1], &[210.137f64.log10()], 1e-5);
    study
        .try_run(&["molecules.atom_reference={u0={H=-0.5,O=-75}}"])
        .refused(1, &["no `u0` for C", "line 3"]);
    study.try_run(&["molecules.derive={a='b',b='a'}"]).refused(2, &["derived from each other"]);
}

#[test]
fn an_exclusion_list_counts_from_one() {
    let study = loading("path = 'exclude_ids.csv'\nexclude = 'list.txt'");
    for list in [
        "59 of these differ.\n=====\n#  Index  SMILES\n=====\n   58   NC\n   61   N\n   80   O\n=====\n",
        "gdb_58\r\ngdb_61\r\n",
    ] {
        assert_eq!(
            numbers(&study.write("list.txt", list).export("molecules", &[]), "y"),
            [1.0, 3.0, 4.0, 6.0]
        );
    }
}

#[test]
fn a_workbook_gives_the_table_of_its_csv() {
    let study = loading("path = 'measurements.xlsx'");
    study.write("m.csv", "id,SMILES,y\n007,CCO,1.5\n12,CCN,\n");
    assert_eq!(
        study.export("molecules", &[]),
        study.export("molecules", &["molecules.path=m.csv"])
    );
    study.try_run(&["molecules.sheet=Dta"]).refused(1, &["did you mean `Data`"]);
}

#[test]
fn a_matlab_file_is_in_bohr_and_padded() {
    let study = loading(&("path = 'two.mat'".to_string() + &featurizing("coulomb")));
    assert_eq!(numbers(&study.export("molecules", &[]), "T"), [-109.5, -141.0]);
    assert_close(
        &numbers(&study.export("features", &[]), "cm_2_1"),
        &[1.0 / 1.4, 9.0 / 1.75],
        1e-12,
    );
}

#[test]
fn a_missing_atom_reference_is_refused_once_a_molecule_needs_it() {
    let study = loading("path = 'm.csv'\natom_reference = 'atoms.csv'");
    study.write("atoms.csv", "element,u0\nH,1\nC,10\nO,NA\n").write("m.csv", "smiles,u0\nC,20\n");
    assert_eq!(numbers(&study.export("molecules", &[]), "u0_atom"), [6.0]);
    study
        .write("m.csv", "smiles,u0\nC,20\nO,5\n")
        .try_run(&[])
        .refused(1, &["no `u0` for O", "line 3"]);
}
