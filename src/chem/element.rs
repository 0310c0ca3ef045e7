//! The periodic table.

#[rustfmt::skip]
const SYMBOLS: [&str; 118] = [
    "H", "He",
    "Li", "Be", "B", "C", "N", "O", "F", "Ne",
    "Na", "Mg", "Al", "Si", "P", "S", "Cl", "Ar",
    "K", "Ca", "Sc", "Ti", "V", "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zn", "Ga", "Ge", "As", "Se", "Br", "Kr",
    "Rb", "Sr", "Y", "Zr", "Nb", "Mo", "Tc", "Ru", "Rh", "Pd", "Ag", "Cd", "In", "Sn", "Sb", "Te", "I", "Xe",
    "Cs", "Ba", "La", "Ce", "Pr", "Nd", "Pm", "Sm", "Eu", "Gd", "Tb", "Dy", "Ho", "Er", "Tm", "Yb", "Lu",
    "Hf", "Ta", "W", "Re", "Os", "Ir", "Pt", "Au", "Hg", "Tl", "Pb", "Bi", "Po", "At", "Rn",
    "Fr", "Ra", "Ac", "Th", "Pa", "U", "Np", "Pu", "Am", "Cm", "Bk", "Cf", "Es", "Fm", "Md", "No", "Lr",
    "Rf", "Db", "Sg", "Bh", "Hs", "Mt", "Ds", "Rg", "Cn", "Nh", "Fl", "Mc", "Lv", "Ts", "Og",
];

pub fn exists(atomic_number: u8) -> bool {
    (1..=SYMBOLS.len()).contains(&atomic_number.into())
}

/// The mass number of an element's commonest isotope.
pub fn commonest_isotope(atomic_number: u8) -> u16 {
    super::constants::of(atomic_number).exact_mass.round() as u16
}

/// `*` for what is no element.
pub fn symbol(atomic_number: u8) -> &'static str {
    SYMBOLS.get(usize::from(atomic_number).wrapping_sub(1)).unwrap_or(&"*")
}

/// The atomic number of a symbol in any case, or of the number written out.
pub fn parse(text: &str) -> Option<u8> {
    match SYMBOLS.iter().position(|symbol| symbol.eq_ignore_ascii_case(text)) {
        Some(index) => Some(index as u8 + 1),
        None => text.parse().ok().filter(|&number| exists(number)),
    }
}

/// Sorts as formulas are written: carbon, hydrogen, then the alphabet.
pub fn hill_order(atomic_number: u8) -> impl Ord {
    (atomic_number != 6, atomic_number != 1, symbol(atomic_number))
}

/// Symbols with hyphens between them, as in `C-O-H`.
pub fn joined(atomic_numbers: impl IntoIterator<Item = u8>) -> String {
    atomic_numbers.into_iter().map(symbol).collect::<Vec<_>>().join("-")
}
