//! Tables kept in memory, so that nodes that need the same one load it once.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, TryLockError};

use blake3::Hash;

use super::scheduler::Workers;
use super::{RunError, lock};
use crate::table::RecordBatch;

/// Past this many bytes, the tables that were used longest ago are let go, all but the latest.
const BUDGET: usize = 3 << 29;

type Slot = Arc<Mutex<Option<RecordBatch>>>;

#[derive(Default)]
pub struct Memory(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    entries: HashMap<Hash, Entry>,
    by_last_use: BTreeMap<u64, Hash>,
    clock: u64,
    bytes: usize,
}

#[derive(Default)]
struct Entry {
    slot: Slot,
    last_use: u64,
    bytes: usize,
}

impl Memory {
    /// The table under `key`. While one lane loads it, others that want it help.
    pub fn get_or_load(
        &self,
        key: Hash,
        workers: &Workers,
        load: impl FnOnce() -> Result<RecordBatch, RunError>,
    ) -> Result<RecordBatch, RunError> {
        let slot = lock(&self.0).touch(key).slot.clone();
        let mut held = loop {
            match slot.try_lock() {
                Ok(held) => break held,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => workers.help_during(|| drop(lock(&slot))),
            }
        };
        if let Some(table) = &*held {
            return Ok(table.clone());
        }
        let table = held.insert(load()?).clone();
        lock(&self.0).weigh(key, table.get_array_memory_size());
        Ok(table)
    }
}

impl Shelf {
    fn touch(&mut self, key: Hash) -> &mut Entry {
        self.clock += 1;
        let entry = self.entries.entry(key).or_default();
        self.by_last_use.remove(&entry.last_use);
        self.by_last_use.insert(self.clock, key);
        entry.last_use = self.clock;
        entry
    }

    fn weigh(&mut self, key: Hash, bytes: usize) {
        let before = std::mem::replace(&mut self.touch(key).bytes, bytes);
        self.bytes = self.bytes - before + bytes;
        while self.bytes > BUDGET && self.entries.len() > 1 {
            let oldest =
                self.by_last_use.pop_first().and_then(|(_, oldest)| self.entries.remove(&oldest));
            self.bytes -= oldest.map_or(0, |entry| entry.bytes);
        }
    }
}
