//! Keeps the work that is running within the memory budget, by what each piece is estimated to need.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Condvar, Mutex};

use blake3::Hash;

use super::call::{Slot, read_parts};
use super::frame::{Frame, Part, Recipe, Source};
use super::{Engine, RunError, lock};
use crate::pipeline::NodeId;
use crate::stages::contract::{Role, Size};
use crate::system::{NEGLIGIBLE_BYTES, check_memory, memory_budget};

/// The share of the budget that is given out. The rest is for the allocator, and for estimates that are low.
const GIVEN_OUT: f64 = 0.75;

/// What one piece of work needs.
#[derive(Default)]
struct Need {
    /// Tables from the cache, which all who need them share.
    tables: HashMap<Hash, f64>,
    own: f64,
}

#[derive(Default)]
pub struct Budget {
    ledger: Mutex<Ledger>,
    freed: Condvar,
}

#[derive(Default)]
struct Ledger {
    running: usize,
    bytes: f64,
    users: HashMap<Hash, usize>,
}

impl Ledger {
    fn added(&self, need: &Need) -> f64 {
        need.own
            + need
                .tables
                .iter()
                .filter(|(key, _)| !self.users.contains_key(key))
                .map(|(_, bytes)| bytes)
                .sum::<f64>()
    }

    fn has_room(&self, need: &Need) -> bool {
        self.running == 0 || self.bytes + self.added(need) <= GIVEN_OUT * memory_budget()
    }
}

/// Gives the memory back when it is dropped.
pub struct Reservation<'a>(&'a Engine<'a>, Need);

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let (Self(engine, need), mut ledger) = (&*self, lock(&self.0.budget.ledger));
        need.tables.keys().for_each(|&key| engine.stored.unpin(key));
        ledger.users.retain(|key, users| {
            *users -= usize::from(need.tables.contains_key(key));
            *users > 0
        });
        ledger.bytes -= ledger.added(need);
        ledger.running -= 1;
        engine.budget.freed.notify_all();
    }
}

impl Engine<'_> {
    /// Waits until there is room for `node` to work on `frame`, or refuses it if there never can be.
    pub(super) fn reserve(
        &self,
        node: NodeId,
        frame: &Frame,
        in_fold: bool,
    ) -> Result<Option<Reservation<'_>>, RunError> {
        let need = self.need(node, frame, in_fold)?;
        let total = Ledger::default().added(&need);
        if total < NEGLIGIBLE_BYTES {
            return Ok(None);
        }
        check_memory(|| format!("working on {} rows", frame.rows), total)
            .map_err(RunError::Memory)?;
        let Budget { ledger, freed } = &self.budget;
        let mut ledger = loop {
            let held = lock(ledger);
            if held.has_room(&need) {
                break held;
            }
            drop(held);
            self.workers.help_during(|| {
                drop(freed.wait_while(lock(ledger), |ledger| !ledger.has_room(&need)))
            });
        };
        ledger.bytes += ledger.added(&need);
        ledger.running += 1;
        for &key in need.tables.keys() {
            *ledger.users.entry(key).or_default() += 1;
            self.stored.pin(key);
        }
        // What is only kept for later gets the room that is left.
        let mut room = (GIVEN_OUT * memory_budget() - ledger.bytes) as usize;
        room -= self.stored.trim(room).min(room);
        room -= self.shared.trim(room).min(room);
        self.derived.trim(room);
        Ok(Some(Reservation(self, need)))
    }

    fn need(&self, node: NodeId, frame: &Frame, in_fold: bool) -> Result<Need, RunError> {
        let (node, mut need, mut seen) =
            (self.pipeline.node(node), Need::default(), HashSet::new());
        let mut size = Size { rows: frame.rows, features: 0, other_bytes: 0.0, in_fold };
        for (slot, part) in read_parts(node, frame, &[])? {
            if slot == Slot::Features {
                size.features = part.extent.width;
                self.add_part(
                    if in_fold { self.unmapped(part)?.0 } else { part },
                    &mut need,
                    &mut seen,
                );
            } else {
                size.other_bytes += part.extent.bytes as f64;
                self.add_part(part, &mut need, &mut seen);
            }
        }
        need.own += node.stage.memory(size);
        Ok(need)
    }

    /// Adds the tables that a part is made from, and each copy on the way.
    fn add_part(&self, part: &Part, need: &mut Need, seen: &mut HashSet<*const Recipe>) {
        if !seen.insert(Arc::as_ptr(part)) {
            return;
        }
        let bytes = part.extent.bytes as f64;
        match &part.source {
            Source::Stored { blob, .. }
            | Source::Learned { stored: Some(blob), .. }
            | Source::Mapped { stored: blob, .. } => {
                *need.tables.entry(blob.digest).or_default() += bytes;
            }
            Source::Taken { from, .. } => {
                need.own += bytes;
                self.add_part(from, need, seen);
            }
            Source::Joined(members) => {
                members.iter().for_each(|(_, member)| self.add_part(member, need, seen))
            }
            Source::Learned { node, input, .. } => {
                let is_free = matches!(self.pipeline.node(*node).stage.role(), Role::Learn(learner) if learner.shares_columns());
                need.own += if is_free { 0.0 } else { bytes };
                input.features.iter().for_each(|features| self.add_part(features, need, seen));
            }
        }
    }
}
