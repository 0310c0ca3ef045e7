//! The target in a form that does not depend on its unit.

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
