//! Why an algorithm cannot work on the data that it was given.

/// Each message gives the cause and then the remedy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LearnError {
    /// There are too few rows for the algorithm, or for its settings.
    #[error("{purpose} needs at least {needed} rows, and there are {rows}; {remedy}")]
    TooFewRows {
        /// What the rows are for, such as "t-SNE".
        purpose: String,
        /// The fewest rows that would do.
        needed: usize,
        /// The rows that there are.
        rows: usize,
        /// What the user can do about it.
        remedy: &'static str,
    },
    /// There are more rows than the algorithm can hold.
    #[error("{purpose} takes at most {limit} rows, and there are {rows}; {remedy}")]
    TooManyRows {
        /// What the rows are for.
        purpose: String,
        /// The most rows that it takes.
        limit: usize,
        /// The rows that there are.
        rows: usize,
        /// What the user can do about it.
        remedy: &'static str,
    },
    /// All labels are equal.
    #[error(
        "the target has the same value in every row, so there is nothing to learn; choose another `target`"
    )]
    ConstantTarget,
    /// All rows are equal.
    #[error(
        "every feature has the same value in every row; use features that tell the molecules apart"
    )]
    NoVaryingFeature,
    /// The numbers left the range in which the algorithm works.
    #[error("{cause}; {remedy}")]
    Numerical {
        /// Which numbers, and how.
        cause: String,
        /// What the user can do about it.
        remedy: &'static str,
    },
}
