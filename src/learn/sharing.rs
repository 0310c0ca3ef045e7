//! Work that several folds on the same features need, done once.

use std::any::Any;
use std::sync::Arc;

/// A value of any type, held by all who use it.
pub type Shared = Arc<dyn Any + Send + Sync>;

/// Keeps values by name. It may forget any of them, so it changes the time and never the result.
pub trait Sharing: Sync {
    /// The value called `name`, made now if need be; `make` also gives its size in bytes.
    ///
    /// The name must cover all that the value depends on, besides the features. This may wait for
    /// another thread, so it must not be called from inside a parallel loop.
    fn share(&self, name: &[u8], make: &mut dyn FnMut() -> (Shared, usize)) -> Shared;
}

impl dyn Sharing + '_ {
    /// [`Sharing::share`] for a value of a known type, named by any plain data.
    pub fn get<T: Any + Send + Sync>(
        &self,
        name: &impl serde::Serialize,
        mut make: impl FnMut() -> (T, usize),
    ) -> Arc<T> {
        let name =
            postcard::to_stdvec(&(std::any::type_name::<T>(), name)).expect("a name is plain data");
        let value = self.share(&name, &mut || {
            let (value, bytes) = make();
            (Arc::new(value), bytes)
        });
        value.downcast().expect("the type is part of the name")
    }
}

/// Keeps nothing.
pub struct Unshared;

impl Sharing for Unshared {
    fn share(&self, _name: &[u8], make: &mut dyn FnMut() -> (Shared, usize)) -> Shared {
        make().0
    }
}
