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
    /// How many running nodes use each value. Letting such a value go would free nothing.
    pins: HashMap<Hash, usize>,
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
                pins: HashMap::new(),
                clock: 0,
                bytes: 0,
            }),
            budget,
        }
    }

    pub fn pin(&self, key: Hash) {
        *lock(&self.shelf).pins.entry(key).or_default() += 1;
    }

    pub fn unpin(&self, key: Hash) {
        lock(&self.shelf).pins.retain(|pinned, users| {
            *users -= usize::from(*pinned == key);
            *users > 0
        });
    }

    /// Lets values go until those that are not pinned take at most `bytes`, and gives what they take.
    pub fn trim(&self, bytes: usize) -> usize {
        let mut shelf = lock(&self.shelf);
        let pinned: usize = shelf
            .pins
            .keys()
            .filter_map(|key| shelf.entries.get(key))
            .map(|entry| entry.bytes)
            .sum();
        shelf.shrink(bytes.saturating_add(pinned), None);
        shelf.bytes - pinned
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
        lock(&self.shelf).weigh(key, bytes, self.budget);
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

    fn weigh(&mut self, key: Hash, bytes: usize, budget: fn() -> usize) {
        let before = std::mem::replace(&mut self.touch(key).bytes, bytes);
        self.bytes = self.bytes - before + bytes;
        if bytes > 0 {
            self.shrink(budget(), Some(key));
        }
    }

    /// Values that are still being made weigh nothing yet, and stay.
    fn shrink(&mut self, budget: usize, kept: Option<Hash>) {
        while self.bytes > budget {
            let may_go = |key: &Hash| {
                Some(*key) != kept && !self.pins.contains_key(key) && self.entries[key].bytes > 0
            };
            let Some((&time, &key)) = self.by_last_use.iter().find(|(_, key)| may_go(key)) else {
                return;
            };
            self.by_last_use.remove(&time);
            self.bytes -= self.entries.remove(&key).map_or(0, |entry| entry.bytes);
        }
    }
}
