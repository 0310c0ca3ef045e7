//! What a running stage may borrow from the engine to save time.

use std::convert::Infallible;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::encode_state;
use crate::learn::sharing::{Sharing, Unshared};
use crate::learn::{Progress, Silent};

/// What the engine lends a running stage. It may change the time taken, never the result.
/// The defaults lend nothing.
pub trait Host: Sync {
    /// Where the stage says how far it is.
    fn progress(&self) -> &dyn Progress {
        &Silent
    }

    /// Holds values for all nodes and folds that are given the same features.
    fn of_features(&self) -> &dyn Derived {
        &Unshared
    }

    /// The same, for all that are given the same structures.
    fn of_structures(&self) -> &dyn Derived {
        &Unshared
    }

    /// The values of a parameter at all of this stage's sweep points that have the same input.
    fn swept(&self, _key: &str) -> Vec<Value> {
        Vec::new()
    }

    /// What a node last saved that differs from this one only in `Reads::scratch_ignores`.
    fn scratch(&self) -> Option<Vec<u8>> {
        None
    }

    /// Replaces what [`Host::scratch`] gives to later nodes.
    fn save_scratch(&self, _bytes: &[u8]) {}
}

impl Host for Silent {}

/// Values that follow from one part of a stage's input, made once for all who need them.
///
/// Besides sharing values in memory, it stores them for later runs of the same kind of stage. It may
/// forget any, so it changes the time and never the result.
pub trait Derived: Sharing {
    /// The bytes stored under this name, if they are still there.
    fn read(&self, name: &str) -> Option<Vec<u8>>;

    /// Stores bytes under this name.
    fn write(&self, name: &str, bytes: &[u8]);
}

impl Derived for Unshared {
    fn read(&self, _name: &str) -> Option<Vec<u8>> {
        None
    }

    fn write(&self, _name: &str, _bytes: &[u8]) {}
}

impl dyn Derived + '_ {
    /// Shares a value in memory only, as [`Sharing`] does.
    pub fn get<T: Send + Sync + 'static>(
        &self,
        name: &impl Serialize,
        make: impl FnMut() -> (T, usize),
    ) -> Arc<T> {
        (self as &dyn Sharing).get(name, make)
    }

    /// What a run has stored under this name.
    pub fn stored<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        postcard::from_bytes(&self.read(name)?).ok()
    }

    /// Keeps a value for later runs, which find it with `stored`.
    pub fn store(&self, name: &str, value: &impl Serialize) {
        self.write(name, &encode_state(value));
    }

    /// The value from memory, else from an earlier run, else from `make`.
    pub fn kept<T>(&self, name: &str, make: impl Fn() -> T) -> Arc<T>
    where
        T: Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        let Ok(value) = self.try_kept(name, || Ok::<_, Infallible>(make()));
        value
    }

    /// The same, if `make` can fail. A failure is not stored.
    pub fn try_kept<T, E>(&self, name: &str, make: impl Fn() -> Result<T, E>) -> Result<Arc<T>, E>
    where
        T: Serialize + DeserializeOwned + Send + Sync + 'static,
        E: Clone + Send + Sync + 'static,
    {
        let shared = self.get(&name, || {
            let bytes = self.read(name).unwrap_or_default();
            if let Ok(value) = postcard::from_bytes(&bytes) {
                return (Ok(Arc::new(value)), bytes.len());
            }
            match make() {
                Ok(value) => {
                    let bytes = encode_state(&value);
                    self.write(name, &bytes);
                    (Ok(Arc::new(value)), bytes.len())
                }
                Err(error) => (Err(error), 0),
            }
        });
        Result::clone(&shared)
    }
}
