//! How a long computation says how far it is.

/// Receives the steps of a long computation, from any thread.
pub trait Progress: Sync {
    /// Announces `total` steps, named by a plural such as "epochs".
    fn begin(&self, total: u64, unit: &'static str);

    /// Tells that `steps` more are done.
    fn advance(&self, steps: u64);
}

/// Reports to no one.
pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _total: u64, _unit: &'static str) {}

    fn advance(&self, _steps: u64) {}
}
