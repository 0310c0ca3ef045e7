//! Features and targets in forms that do not depend on their units.

/// Integers in the order of `values`, equal where they are equal.
///
/// Equal values get the middle of the places that they fill, so a value that many rows share lies
/// far from its neighbours and has a bucket of the split search to itself.
pub fn ranks(values: &[f64]) -> Vec<u32> {
    // Plain integers sort fastest, so the row's number replaces the last bits of its key.
    let row_mask = (values.len() as u64).next_power_of_two() - 1;
    let row = |entry: u64| (entry & row_mask) as usize;
    // Padding and absent elements put many rows at the lowest value, and those need no sorting.
    let lowest = values.iter().map(|&value| key(value)).min().unwrap_or(0);
    let mut entries = vec![0; values.len()];
    let mut count = 0;
    for (row, key) in (0..).zip(values.iter().map(|&value| key(value))) {
        entries[count] = key & !row_mask | row;
        count += usize::from(key != lowest);
    }
    entries.truncate(count);
    entries.sort_unstable_by_key(|entry| entry & !row_mask);

    let mut place = values.len() - count;
    let mut ranks = vec![place as u32 / 2; values.len()];
    for close in entries.chunk_by_mut(|a, b| a ^ b <= row_mask) {
        if close.len() > 1 {
            close.sort_unstable_by_key(|&entry| key(values[row(entry)]));
        }
        for equal in close.chunk_by(|&a, &b| values[row(a)] == values[row(b)]) {
            equal.iter().for_each(|&entry| ranks[row(entry)] = (place + equal.len() / 2) as u32);
            place += equal.len();
        }
    }
    ranks
}

/// An integer that sorts as `value` does, the same for both zeros.
fn key(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

/// The target as whole numbers, from which splits are chosen. It must not be constant.
///
/// Rounding hides the noise that a change of unit leaves in the last bits, which would otherwise
/// decide between tied splits. The grid comes from medians, so that outliers do not coarsen it.
pub fn levels(target: &[f64]) -> Vec<f64> {
    const STEPS_IN_TYPICAL_DISTANCE: f64 = (1u64 << 28) as f64;
    /// Keeps sums of squares finite.
    const LIMIT: f64 = 1e100;
    let centre = median(target.to_vec());
    let offsets = target.iter().map(|value| (value - centre).clamp(f64::MIN, f64::MAX));
    let typical =
        median(offsets.clone().map(f64::abs).filter(|&distance| distance > 0.0).collect());
    offsets
        .map(|offset| (offset / typical * STEPS_IN_TYPICAL_DISTANCE).round().clamp(-LIMIT, LIMIT))
        .collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
