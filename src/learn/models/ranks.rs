//! Features as ranks, which do not depend on their units.

use rayon::prelude::*;

use crate::learn::Matrix;
use crate::learn::stats::extremes;

pub fn of_columns(features: &Matrix) -> Vec<Vec<u32>> {
    features.columns().par_iter().map(|column| ranks(column)).collect()
}

/// Integers in the order of `values`, equal where they are equal.
///
/// Equal values get the middle of the places that they fill, so a value that many rows share lies
/// far from its neighbours and has a bucket of the split search to itself.
pub fn ranks(values: &[f64]) -> Vec<u32> {
    // Padding and absent elements put many rows at the lowest value, and those need no sorting.
    let [lowest, highest] = extremes(values);
    let mut entries = vec![0; values.len()];
    let mut count = 0;
    // A row is sorted by its step between the extremes, and then exactly among rows on the same step.
    let scale = f64::from(STEPS - 1) / (highest - lowest);
    for (row, &value) in (0..).zip(values) {
        entries[count] = u64::from((((value - lowest) * scale) as u32).min(STEPS - 1)) << 32 | row;
        count += usize::from(value != lowest);
    }
    entries.truncate(count);
    sort_by_step(&mut entries);

    let row = |entry: u64| entry as u32 as usize;
    let mut place = values.len() - count;
    let mut ranks = vec![place as u32 / 2; values.len()];
    for close in entries.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
        if let [only] = *close {
            ranks[row(only)] = place as u32;
            place += 1;
            continue;
        }
        close.sort_unstable_by_key(|&entry| key(values[row(entry)]));
        for equal in close.chunk_by(|&a, &b| values[row(a)] == values[row(b)]) {
            equal.iter().for_each(|&entry| ranks[row(entry)] = (place + equal.len() / 2) as u32);
            place += equal.len();
        }
    }
    ranks
}

const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 3;
const STEPS: u32 = 1 << (DIGIT_BITS * DIGITS as u32);

/// A radix sort on the steps, which are in the high half of the entries.
fn sort_by_step(entries: &mut Vec<u64>) {
    let digit = |entry: u64, position: usize| {
        usize::from((entry >> (32 + DIGIT_BITS * position as u32)) as u8)
    };
    let mut counts = [[0u32; 1 << DIGIT_BITS]; DIGITS];
    for &entry in entries.iter() {
        (0..DIGITS).for_each(|position| counts[position][digit(entry, position)] += 1);
    }
    let mut sorted = vec![0; entries.len()];
    for (position, places) in counts.iter_mut().enumerate() {
        places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
        for &entry in entries.iter() {
            let place = &mut places[digit(entry, position)];
            sorted[*place as usize] = entry;
            *place += 1;
        }
        std::mem::swap(entries, &mut sorted);
    }
}

/// An integer that sorts as `value` does, the same for both zeros.
fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}
