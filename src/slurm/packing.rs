//! Which work is worth a job, and how much of it goes into one task.

use crate::engine::Work;

/// A stage's ready work runs in the driver if it is known to take less than this in all.
const DRIVER_SECONDS: f64 = 5.0;
/// The most tasks that one stage is given at a time, which is below Slurm's usual limit on jobs.
const MOST_TASKS: usize = 4000;

/// Ready pieces of one stage, each with its seconds if those are known.
pub type Pieces = [(Work, Option<f64>)];

pub fn suits_driver(pieces: &Pieces) -> bool {
    pieces
        .iter()
        .map(|piece| piece.1)
        .sum::<Option<f64>>()
        .is_some_and(|seconds| seconds < DRIVER_SECONDS)
}

/// Tasks of about `seconds` each. A piece of unknown length is taken to fill one.
pub fn pack(pieces: &Pieces, seconds: f64) -> Vec<Vec<Work>> {
    let (least, mut tasks, mut filled) =
        (pieces.len().div_ceil(MOST_TASKS), Vec::<Vec<Work>>::new(), 0.0);
    for &(work, estimate) in pieces {
        let estimate = estimate.unwrap_or(f64::INFINITY);
        match tasks.last_mut().filter(|task| filled + estimate < seconds || task.len() < least) {
            Some(task) => task.push(work),
            None => {
                tasks.push(vec![work]);
                filled = 0.0;
            }
        }
        filled += estimate;
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_pieces_share_a_task_and_long_or_unknown_ones_do_not() {
        let work = Work { node: 0.into(), fold: None, key: blake3::hash(b"") };
        let sizes = |estimates: &[Option<f64>]| {
            pack(&estimates.iter().map(|&seconds| (work, seconds)).collect::<Vec<_>>(), 60.0)
                .iter()
                .map(Vec::len)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            sizes(&[Some(25.0), Some(25.0), Some(25.0), Some(90.0), None, Some(1.0), Some(1.0)]),
            [2, 1, 1, 1, 2]
        );
        assert_eq!(sizes(&[None; 10_000]).len(), 3334);
        assert!(
            suits_driver(&[(work, Some(1.0)); 4])
                && !suits_driver(&[(work, Some(1.0)); 9])
                && !suits_driver(&[(work, None)])
        );
    }
}
