use arrow_array::cast::AsArray;

use super::*;
use crate::table::Structures;

/// A V2000 record of atoms along a helix.
fn record(symbols: &[&str], bonds: &[[usize; 3]], rest: &str) -> String {
    let mut text = format!(
        "name\n\n\n{:3}{:3}  0  0  0  0  0  0  0  0999 V2000\n",
        symbols.len(),
        bonds.len()
    );
    for (index, symbol) in (0..).zip(symbols) {
        let angle = f64::from(index);
        text += &format!("{:10.4}{:10.4}{angle:10.4} {symbol:<3} 0  0\n", angle.cos(), angle.sin());
    }
    text.extend(bonds.iter().map(|[a, b, order]| format!("{a:3}{b:3}{order:3}  0\n")));
    format!("{text}{rest}$$$$\n")
}

fn column(sheet: &Sheet, name: &str) -> Vec<String> {
    let values = &sheet.columns.iter().find(|column| column.0 == name).unwrap().1;
    values.as_string::<i32>().iter().map(|cell| cell.unwrap_or_default().into()).collect()
}

#[test]
fn connection_tables_become_smiles() {
    let ring = |orders: [usize; 5]| {
        (1..=5).zip(orders).map(|(atom, order)| [atom, atom % 5 + 1, order]).collect::<Vec<_>>()
    };
    let pyrrole = [ring([4; 5]), vec![[1, 6, 1]]].concat();
    let cases = [
        (record(&["C", "C", "O", "O"], &[[1, 2, 1], [2, 3, 2], [2, 4, 1]], "M  END\n"), "CC(=O)O"),
        (
            record(&["C", "N", "Cl"], &[[1, 2, 1]], "M  CHG  2   2   1   3  -1\nM  END\n"),
            "C[NH3+].[Cl-]",
        ),
        (record(&["O", "C", "C", "C", "C"], &ring([1, 2, 1, 2, 1]), "M  END\n"), "O1C=CC=C1"),
        (record(&["N", "C", "C", "C", "C", "H"], &pyrrole, "M  END\n"), "[nH]1cccc1"),
        (
            record(&["C", "D", "H"], &[[1, 2, 1], [1, 3, 1]], "M  RAD  1   1   2\nM  END\n"),
            "[CH2][2H]",
        ),
    ];
    for (text, smiles) in cases {
        assert_eq!(column(&read(&text).unwrap(), "smiles"), [smiles]);
    }
}

#[test]
fn over_99_rings_can_be_open_at_once() {
    // A ladder, written up one rail and down the other.
    let rails = (1..240).map(|atom| [atom, atom + 1, 1]);
    let bonds: Vec<_> = rails.chain((1..120).map(|atom| [atom, 241 - atom, 1])).collect();
    let sheet = read(&record(&["C"; 240], &bonds, "M  END\n")).unwrap();
    let rings = crate::chem::Mordred::families(["RingCount"]).unwrap();
    let values = rings.values(&column(&sheet, "smiles")[0]).unwrap();
    assert_eq!((values["nRing"], values["n4Ring"]), (119.0, 119.0));
}

#[test]
fn version_3000_has_continued_lines_and_its_own_numbers() {
    let atoms = "M  V30 7 C 0 0 0 0\nM  V30 9 O 1.4 0 -\nM  V30 0.1 0 CHG=-1\n";
    let text = format!(
        "x\n\n\n  0  0  0     0  0            999 V3000\nM  V30 BEGIN CTAB\nM  V30 COUNTS 2 1 0 0 0\nM  V30 BEGIN ATOM\n{atoms}\
         M  V30 END ATOM\nM  V30 BEGIN BOND\nM  V30 1 1 7 9\nM  V30 END BOND\nM  V30 END CTAB\nM  END\n"
    );
    let sheet = read(&text).unwrap();
    assert_eq!(column(&sheet, "smiles"), ["C[O-]"]);
    let structures = Structures::new(1, sheet.geometries, None);
    let geometry = structures.geometry(0).unwrap();
    assert_eq!(
        (geometry.positions[1], geometry.flaw),
        ([1.4, 0.0, 0.1], Some(Flaw::MissingHydrogens))
    );
    let without_bond = read(&text.replace("M  V30 1 1 7 9\n", "")).unwrap();
    assert!(without_bond.rejected[0].reason.contains("2 atoms and 0 bonds"));
}

#[test]
fn a_bad_record_costs_only_itself() {
    let good = |y: u8| record(&["O"], &[], &format!("M  END\n> <y>\n{y}\n\n"));
    let cases = [
        (record(&["R#"], &[], "M  END\n"), "not an element"),
        (record(&["C"], &[[1, 2, 1]], "M  END\n"), "does not join"),
        (record(&["C", "C"], &[], "  1  2  1  0\nM  END\n"), "more bonds"),
        (record(&["C"], &[], ""), "M  END"),
        (good(2).replace("$$$$\n", "") + &good(2), "second molecule"),
    ];
    for (bad, reason) in cases {
        let sheet = read(&format!("{}{bad}\n{}", good(1), good(3))).unwrap();
        assert_eq!(
            (column(&sheet, "y"), column(&sheet, "title")),
            (vec!["1".into(), "3".into()], vec!["name".into(); 2])
        );
        assert!(sheet.rejected[0].reason.contains(reason), "{}", sheet.rejected[0].reason);
        assert_eq!(sheet.places[1].record, 3);
    }
}

#[test]
fn a_mass_difference_counts_unless_isotopes_are_listed() {
    for (rest, smiles) in [("M  END\n", "[13CH3]O"), ("M  ISO  1   2  18\nM  END\n", "C[18OH]")] {
        let text = record(&["C", "O"], &[[1, 2, 1]], rest).replace("C   0", "C   1");
        assert_eq!(column(&read(&text).unwrap(), "smiles"), [smiles]);
    }
}
