//! Rows to folds, with groups of rows kept together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use arrow_array::StringArray;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contract::{Input, StageError};
use crate::chem::identity;
use crate::learn::communities::components;
use crate::wording::count;

const MAX_FOLDS: u32 = 10_000;

// The parameters that `split` and `cv-train` share.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dealing {
    /// The number of folds.
    #[schemars(range(min = 2, max = MAX_FOLDS))]
    pub folds: u32,
    /// Decides the folds, so that models with different seeds still share them.
    pub split_seed: u64,
    /// Whether repeats of a molecule, however spelled, share a fold. With false a model may be scored on a molecule that it was trained on.
    pub group_repeats: bool,
}

impl Default for Dealing {
    fn default() -> Self {
        Self { folds: 10, split_seed: 0, group_repeats: true }
    }
}

impl Dealing {
    /// Each row's fold. Within each of the `strata`, if there are any, the folds are even too.
    pub fn deal(&self, input: &Input, strata: Option<&[u32]>) -> Result<Vec<u32>, StageError> {
        let repeats = self.repeats(input);
        if repeats.count() >= self.folds as usize {
            return Ok(repeats.deal(input.ids(), strata, self.folds, self.split_seed));
        }
        let Self { folds, .. } = self;
        Err(match input.rows() {
            rows if rows < *folds as usize => StageError::data(
                format!(
                    "cross-validation with {folds} folds needs at least {folds} rows, and there are {rows}"
                ),
                "lower `folds`, or load more molecules",
            ),
            rows => StageError::data(
                format!(
                    "repeats of a molecule share a fold, and the {rows} rows hold {} for {folds} folds",
                    count(repeats.count(), "distinct molecule")
                ),
                "lower `folds`, load more molecules, or set group_repeats = false",
            ),
        })
    }

    /// The same, with rows of equal labels kept together.
    pub fn deal_whole(
        &self,
        input: &Input,
        labels: Vec<u64>,
        noun: &str,
    ) -> Result<Vec<u32>, StageError> {
        let groups = Groups::new(labels.into_iter().map(Some)).joined(&self.repeats(input));
        if groups.count() < self.folds as usize {
            let cause = format!(
                "the rows form {}, too few for {} folds",
                count(groups.count(), noun),
                self.folds
            );
            return Err(StageError::data(cause, "lower `folds`, or choose another method"));
        }
        Ok(groups.deal(input.ids(), None, self.folds, self.split_seed))
    }

    fn repeats(&self, input: &Input) -> Arc<Groups> {
        if self.group_repeats {
            Groups::of_repeats(input)
        } else {
            Groups::new(vec![None; input.rows()]).into()
        }
    }
}

/// The folds that a property's values stand for, numbered in the values' order.
pub fn of_column(input: &Input, column: &str) -> Result<Vec<u32>, StageError> {
    let folds = input.categories(column)?;
    match folds.iter().max().map_or(0, |last| last + 1) {
        2..=MAX_FOLDS => Ok(folds),
        values => Err(StageError::data(
            format!("`{column}` has {} in these rows", count(values as usize, "different value")),
            format!("folds need 2 to {MAX_FOLDS}"),
        )),
    }
}

/// Rows that must share a fold.
pub struct Groups {
    /// Each row with its group's label, sorted. A row without a label is a group of its own.
    members: Vec<(Option<u64>, u32)>,
}

impl Groups {
    /// Takes a label for each row.
    pub fn new(labels: impl IntoIterator<Item = Option<u64>>) -> Self {
        let mut members: Vec<_> = labels.into_iter().zip(0..).collect();
        members.par_sort_unstable();
        Self { members }
    }

    /// The repeats of each molecule, however it is spelled. There are none without structures.
    pub fn of_repeats(input: &Input) -> Arc<Self> {
        if !input.has_structures() {
            return Arc::new(Self::new(vec![None; input.rows()]));
        }
        input.host.of_structures().get(&"repeats", || {
            let labels =
                (0..input.rows()).into_par_iter().map(|row| identity(&input.molecule(row)));
            let groups = Self::new(labels.collect::<Vec<_>>());
            let bytes = size_of_val(groups.members.as_slice());
            (groups, bytes)
        })
    }

    fn each(&self) -> impl Iterator<Item = &[(Option<u64>, u32)]> {
        self.members.chunk_by(|a, b| a.0.is_some() && a.0 == b.0)
    }

    pub fn count(&self) -> usize {
        self.each().count()
    }

    /// The smallest groups that keep both these and the `others` whole.
    fn joined(&self, others: &Self) -> Self {
        let pairs = self
            .each()
            .chain(others.each())
            .flat_map(|group| group.iter().map(|member| (group[0].1, member.1)));
        let (sources, targets): (Vec<u32>, Vec<u32>) = pairs.unzip();
        Self::new(
            components(self.members.len(), &sources, &targets)
                .into_iter()
                .map(|label| Some(label.into())),
        )
    }

    /// How many groups lie in more than one fold.
    pub fn parted_by(&self, folds: &[u32]) -> usize {
        let fold = |member: &(_, u32)| folds[member.1 as usize];
        self.each()
            .filter(|group| group.iter().any(|member| fold(member) != fold(&group[0])))
            .count()
    }

    /// Each row's fold; with fewer groups than folds, the last folds stay empty.
    ///
    /// Groups go, a stratum at a time and largest first, to the fold that has the fewest rows of that
    /// stratum and then the fewest of all, so lone rows even the folds out at the end. Groups of one
    /// size go in the order of a seeded hash of their ids, which depends on neither labels, features
    /// nor the order of the file.
    pub fn deal(
        &self,
        ids: &StringArray,
        strata: Option<&[u32]>,
        folds: u32,
        seed: u64,
    ) -> Vec<u32> {
        let key = *blake3::hash(&seed.to_le_bytes()).as_bytes();
        let rank = |&(_, row): &(_, u32)| {
            let hash = blake3::keyed_hash(&key, ids.value(row as usize).as_bytes());
            // Words sort as the bytes do, and sooner.
            u64::from_be_bytes(hash.as_bytes().as_chunks().0[0])
        };
        let stratum = |group: &[(_, u32)]| {
            strata.and_then(|strata| group.iter().map(|member| strata[member.1 as usize]).min())
        };
        let mut groups: Vec<_> = self.each().collect();
        groups.par_sort_by_cached_key(|group| {
            (stratum(group), Reverse(group.len()), group.iter().map(rank).min())
        });
        let mut sizes: BinaryHeap<_> = (0..folds).map(|fold| Reverse((0, 0, fold))).collect();
        let mut assignment = vec![0; self.members.len()];
        for groups in groups.chunk_by(|a, b| stratum(a) == stratum(b)) {
            for group in groups {
                let Some(mut emptiest) = sizes.peek_mut() else { break };
                let Reverse((in_stratum, in_all, fold)) = &mut *emptiest;
                *in_stratum += group.len();
                *in_all += group.len();
                group.iter().for_each(|&(_, row)| assignment[row as usize] = *fold);
            }
            sizes = sizes
                .into_iter()
                .map(|Reverse((_, in_all, fold))| Reverse((0, in_all, fold)))
                .collect();
        }
        assignment
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;

    fn deal(rows: &[(String, Option<u64>)], folds: u32) -> Vec<u32> {
        let ids = StringArray::from_iter_values(rows.iter().map(|row| &row.0));
        Groups::new(rows.iter().map(|row| row.1)).deal(&ids, None, folds, 3)
    }

    #[test]
    fn lone_rows_go_round_the_folds_in_the_order_of_their_hashes() {
        let rows: Vec<_> = (0..50).map(|i| (format!("m{i}"), (i % 2 == 0).then_some(i))).collect();
        let key = *blake3::hash(&3u64.to_le_bytes()).as_bytes();
        let mut dealt: Vec<_> = rows.iter().zip(deal(&rows, 7)).collect();
        dealt.sort_by_key(|(row, _)| *blake3::keyed_hash(&key, row.0.as_bytes()).as_bytes());
        assert!(dealt.iter().map(|(_, fold)| *fold).eq((0..7).cycle().take(50)));
    }

    #[test]
    fn groups_stay_whole_in_even_folds_whatever_the_order() {
        for seed in 0..20 {
            let mut rng = Seed::new(seed).rng();
            let row = |i| (format!("m{i}"), rng.bool().then(|| rng.u64(..30)));
            let mut rows: Vec<_> = (0..203).map(row).collect();
            let folds = deal(&rows, 5);
            for (row, fold) in rows.iter().zip(&folds).filter(|(row, _)| row.1.is_some()) {
                assert_eq!(*fold, folds[rows.iter().position(|other| other.1 == row.1).unwrap()]);
            }
            for fold in 0..5 {
                assert!((40..=41).contains(&folds.iter().filter(|&&other| other == fold).count()));
            }
            rows.reverse();
            assert!(deal(&rows, 5).iter().rev().eq(&folds));
        }
    }
}
