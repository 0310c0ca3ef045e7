//! Why an algorithm cannot work on the data that it was given.

/// Each message gives the cause and then the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LearnError {
    #[error("{purpose} needs at least {needed} rows, and there are {rows}; {remedy}")]
    TooFewRows { purpose: String, needed: usize, rows: usize, remedy: &'static str },
    #[error("{purpose} takes at most {limit} rows, and there are {rows}; {remedy}")]
    TooManyRows { purpose: String, limit: usize, rows: usize, remedy: &'static str },
    #[error(
        "the target has the same value in every row, so there is nothing to learn; choose another `target`"
    )]
    ConstantTarget,
    #[error(
        "every feature has the same value in every row; use features that tell the molecules apart"
    )]
    NoVaryingFeature,
    /// The numbers left the range in which the algorithm works.
    #[error("{cause}; {remedy}")]
    Numerical { cause: String, remedy: &'static str },
}
