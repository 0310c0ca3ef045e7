//! Elements and coordinates, as text formats write them.

use crate::chem::element;
use crate::wording::excerpt;

/// The most atoms in one record.
pub const MAX_ATOMS: usize = 100_000;

pub fn atomic_number(symbol: &str) -> Result<u8, String> {
    element::parse(symbol).ok_or_else(|| format!("\"{}\" is not an element", excerpt(symbol)))
}

pub fn position([x, y, z]: [&str; 3]) -> Result<[f64; 3], String> {
    Ok([coordinate(x)?, coordinate(y)?, coordinate(z)?])
}

fn coordinate(text: &str) -> Result<f64, String> {
    // Mathematica writes an exponent as `*^`, and Fortran as `D`.
    let parsed = fast_float2::parse(text)
        .or_else(|_| fast_float2::parse(text.replace("*^", "e").replace(['D', 'd'], "e")));
    parsed
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or_else(|| format!("the coordinate \"{}\" is not a number", excerpt(text)))
}
