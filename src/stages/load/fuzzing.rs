//! Arbitrary bytes through `load`, for fuzzers and property tests. An error is a right answer; a panic is not.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use bytes::Bytes;
use serde_json::{Value, json};

use crate::stages::Registry;
use crate::stages::contract::{Contents, Input, Role, Stage};

/// Loads `bytes` as molecules in `format`.
pub fn molecules(format: &str, bytes: &[u8]) {
    load(json!({ "format": format }), &[bytes]);
}

/// Loads `bytes` as each of the files that may come with the molecules.
pub fn companions(bytes: &[u8]) {
    for key in ["properties", "exclude", "atom_reference"] {
        load(
            json!({ "format": "csv", key: "file" }),
            &[b"id,smiles,u0\ngdb_1,C,1\ngdb_2,O,2\n", bytes],
        );
    }
}

fn load(mut parameters: Value, files: &[&[u8]]) {
    (parameters["path"], parameters["on_invalid"]) = ("file".into(), "skip".into());
    // Checking the parameters takes far longer than reading a small file.
    static STAGES: LazyLock<Mutex<HashMap<String, &dyn Stage>>> = LazyLock::new(Mutex::default);
    let build = || {
        let parameters = parameters.as_object().cloned().unwrap_or_default();
        let registry = Registry::default();
        let built =
            registry.get("load").expect("a shipped kind").build(parameters, &|_| PathBuf::new());
        &**Box::leak(Box::new(built.expect("valid parameters").0))
    };
    let stage =
        *STAGES.lock().expect("no panic").entry(parameters.to_string()).or_insert_with(build);
    let files = files.iter().map(|bytes| Contents::File(Bytes::copy_from_slice(bytes))).collect();
    if let Role::Compute(load) = stage.role()
        && let Ok(output) = load.run(&Input { files, ..Input::bare(0) })
    {
        let rows = output.main.ids.expect("every row has an id").len();
        assert!(output.main.properties.iter().all(|property| property.values.len() == rows));
        assert!(output.main.structures.is_none_or(|structures| structures.rows() == rows));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;

    #[test]
    fn no_mangled_sample_panics() {
        const PIECES: [&str; 14] = [
            "\n", "\r", " ", ",", ";", "\"", "=", "-", "é", "0", "999", "$$$$\n", "M  END\n", "\t",
        ];
        let samples = [
            ("sdf", "sidecar_bad_valence.sdf"),
            ("sdf", "space_in_blank_line.sdf"),
            ("xyz", "qm9_star_exponent.xyz"),
            ("xyz", "cm_eigen_order.xyz"),
            ("smi", "same_molecule.smi"),
            ("csv", "exclude_ids.csv"),
            ("xlsx", "measurements.xlsx"),
            ("mat", "two.mat"),
        ];
        for (seed, (format, name)) in (0..).zip(samples) {
            let (clean, mut rng) = (
                std::fs::read(
                    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name),
                )
                .unwrap(),
                Seed::new(seed).rng(),
            );
            for _ in 0..400 {
                let mut bytes = clean.clone();
                for _ in 0..rng.usize(1..4) {
                    let at = rng.usize(..=bytes.len());
                    let end = bytes.len().min(at + [0, 1, 3, 40][rng.usize(..4)]);
                    bytes.splice(at..end, PIECES[rng.usize(..PIECES.len())].bytes());
                }
                molecules(format, &bytes);
                companions(&bytes);
            }
        }
    }
}
