//! Values that follow from one part of a stage's input, made once for all who need them.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::encode_state;
use crate::learn::sharing::{Sharing, Unshared};

/// Besides sharing values in memory, it stores them for later runs of the same kind of stage. It may
/// forget any, so it changes the time and never the result.
pub trait Derived: Sharing {
    fn read(&self, name: &str) -> Option<Vec<u8>>;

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

    pub fn stored<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        postcard::from_bytes(&self.read(name)?).ok()
    }

    pub fn store(&self, name: &str, value: &impl Serialize) {
        self.write(name, &encode_state(value));
    }

    /// The value from memory, else from an earlier run, else from `make`.
    pub fn kept<T>(&self, name: &str, make: impl Fn() -> T) -> Arc<T>
    where
        T: Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        self.get(&name, || {
            let bytes = self.read(name).unwrap_or_default();
            if let Ok(value) = postcard::from_bytes(&bytes) {
                return (value, bytes.len());
            }
            let value = make();
            let bytes = encode_state(&value);
            self.write(name, &bytes);
            (value, bytes.len())
        })
    }
}
