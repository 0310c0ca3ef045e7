//! Values kept in memory, so that nodes that need the same one make it once.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, TryLockError};

use blake3::Hash;

use super::lock;
use super::scheduler::Workers;

pub struct Memory<T> {
    shelf: Mutex<Shelf<T>>,
    /// Past this many bytes, the values that were used longest ago are let go, all but the latest.
    budget: fn() -> usize,
}

struct Shelf<T> {
    entries: HashMap<Hash, Entry<T>>,
    by_last_use: BTreeMap<u64, Hash>,
    clock: u64,
    bytes: usize,
}

struct Entry<T> {
    slot: Arc<Mutex<Option<T>>>,
    last_use: u64,
    bytes: usize,
}

impl<T: Clone + Send> Memory<T> {
    pub fn new(budget: fn() -> usize) -> Self {
        Self {
            shelf: Mutex::new(Shelf {
                entries: HashMap::new(),
                by_last_use: BTreeMap::new(),
                clock: 0,
                bytes: 0,
            }),
            budget,
        }
    }

    /// The value under `key`; `make` gives it with its bytes. While one lane makes it, others that want it help.
    pub fn get_or_make<E>(
        &self,
        key: Hash,
        workers: &Workers,
        make: impl FnOnce() -> Result<(T, usize), E>,
    ) -> Result<T, E> {
        let slot = lock(&self.shelf).touch(key).slot.clone();
        let mut held = loop {
            match slot.try_lock() {
                Ok(held) => break held,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => workers.help_during(|| drop(lock(&slot))),
            }
        };
        if let Some(value) = &*held {
            return Ok(value.clone());
        }
        let (value, bytes) = make()?;
        lock(&self.shelf).weigh(key, bytes, (self.budget)());
        Ok(held.insert(value).clone())
    }
}

impl<T> Shelf<T> {
    fn touch(&mut self, key: Hash) -> &mut Entry<T> {
        self.clock += 1;
        let entry = self.entries.entry(key).or_insert_with(|| Entry {
            slot: Arc::default(),
            last_use: 0,
            bytes: 0,
        });
        self.by_last_use.remove(&entry.last_use);
        self.by_last_use.insert(self.clock, key);
        entry.last_use = self.clock;
        entry
    }

    fn weigh(&mut self, key: Hash, bytes: usize, budget: usize) {
        let before = std::mem::replace(&mut self.touch(key).bytes, bytes);
        self.bytes = self.bytes - before + bytes;
        while self.bytes > budget && self.entries.len() > 1 {
            let oldest =
                self.by_last_use.pop_first().and_then(|(_, oldest)| self.entries.remove(&oldest));
            self.bytes -= oldest.map_or(0, |entry| entry.bytes);
        }
    }
}
