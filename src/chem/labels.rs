//! Short names for parts of a molecule, equal where the parts are equal.

/// A name for `label` followed by `next`. Sums of such names stand for unordered sets of them.
///
/// Two different parts get one name about once in 2^64 pairs.
#[inline]
pub fn extend(label: u64, next: u64) -> u64 {
    let product =
        u128::from(label ^ 0x2d35_8dcc_aa6c_78a5) * u128::from(next ^ 0x8bb8_4b93_962e_acc9);
    product as u64 ^ (product >> 64) as u64
}
