//! A limit on searches that can take exponential time. It counts steps, so every machine agrees.

/// About a tenth of a second. Mordred gets about as far in the minute after which it gives up.
const STEPS: usize = 30_000_000;

pub struct Budget(usize);

impl Budget {
    pub fn new() -> Self {
        Self(STEPS)
    }

    /// `None` once it is spent.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}
