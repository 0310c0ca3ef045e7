use super::*;
use crate::chem::{Descriptor, Gaps, Molecule, MoleculeError};
use crate::stages::contract::MakeBlock;
use crate::table::Structures;

/// Reads a number. `check` refuses other text, and only `describe` refuses a negative one.
/// The parameter says whether the layout is fixed.
#[derive(Serialize, Deserialize)]
struct Number;

fn number(molecule: &Molecule) -> Result<f64, MoleculeError> {
    molecule.smiles.and_then(|text| text.parse().ok()).ok_or(MoleculeError::NoSmiles)
}

impl Descriptor for Number {
    type Params = bool;

    fn fixed_layout(is_fixed: &bool) -> Option<Self> {
        is_fixed.then_some(Self)
    }

    fn check(_: &bool, molecule: &Molecule) -> Result<(), MoleculeError> {
        number(molecule).map(drop)
    }

    fn layout(is_fixed: &bool, _: &[Molecule]) -> Self {
        assert!(!is_fixed);
        Self
    }

    fn names(&self) -> Vec<String> {
        vec!["zero".into(), "value".into()]
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        row[1] = number(molecule)?;
        if row[1] < 0.0 {
            return Err(MoleculeError::NoEigenvalues);
        }
        Ok(if row[1] % 200.0 == 5.0 { vec!["one", "another"] } else { Gaps::new() })
    }
}

/// Collects the column `value`, from blocks of 150 rows.
impl FeatureSink for Vec<f64> {
    fn write(
        &mut self,
        _: &[String],
        rows: usize,
        make: MakeBlock,
    ) -> Result<Vec<Vec<u8>>, StageError> {
        let collect = |start: usize| {
            let Block { rows, columns, findings } = make(start..rows.min(start + 150))?;
            assert_eq!(columns[0], vec![0.0; rows]);
            self.extend(&columns[1]);
            Ok(findings)
        };
        (0..rows).step_by(150).map(collect).collect()
    }
}

/// Describes 400 rows that hold their own number, but for the `bad` ones.
fn run(
    is_fixed: bool,
    on_invalid: OnInvalid,
    bad: &[(usize, &str)],
) -> Result<(Vec<f64>, Output), StageError> {
    let mut cells: Vec<String> = (0..400).map(|row| row.to_string()).collect();
    bad.iter().for_each(|&(row, text)| cells[row] = text.into());
    let structures = Some(Structures::new(400, None, Some(table::texts(cells))));
    let input = Input { structures, ..Input::bare(400) };
    let mut values = Vec::new();
    let written =
        describe::<Number>(&is_fixed, Job { input: &input, sink: &mut values, on_invalid })?;
    Ok((values, written.into_output(400)))
}

#[test]
fn skipping_shifts_no_row_and_gaps_are_listed() {
    let bad = [(0, "-1"), (1, "x"), (63, "-1"), (64, "-1"), (149, "x"), (150, "-1"), (399, "x")];
    for is_fixed in [false, true] {
        let (values, Output { main, report, .. }) = run(is_fixed, OnInvalid::Skip, &bad).unwrap();
        assert_eq!(values.len(), 400 - bad.len());
        assert!(main.rows.unwrap().into_iter().map(f64::from).eq(values));
        let rows = |index: usize| table::as_numbers(&report.tables[index].1["row"]).unwrap();
        assert_eq!(rows(0), bad.map(|(row, _)| row as f64 + 1.0));
        assert_eq!(rows(1), [6.0, 6.0, 206.0, 206.0]);
        assert_eq!((report.metrics["incomplete"].as_u64(), report.notes.len()), (Some(2), 2));
    }
}

#[test]
fn failing_lists_the_first_fault_and_all_that_a_check_finds_after_it() {
    let faults = |is_fixed, on_invalid, bad: &[(usize, &str)]| match run(is_fixed, on_invalid, bad)
    {
        Err(StageError::Rows { faults, .. }) => faults.iter().map(|fault| fault.row).collect(),
        _ => Vec::new(),
    };
    let bad = [(160, "-1"), (170, "x"), (290, "-1"), (399, "x")];
    assert_eq!(faults(true, OnInvalid::Fail, &bad), [160, 170, 399]);
    assert_eq!(faults(false, OnInvalid::Fail, &bad), [170, 399]);
    assert_eq!(faults(false, OnInvalid::Fail, &bad[..1]), [160]);
    let all: Vec<_> = (0..400).map(|row| (row, "-1")).collect();
    assert_eq!(faults(true, OnInvalid::Skip, &all).len(), 400);
}
