//! What M5 and MARS share: sorted columns, least squares, and formulas that a person can read.

#[cfg(test)]
pub mod checks;
pub mod columns;
pub mod formula;
pub mod least_squares;
