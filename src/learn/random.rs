//! Random streams that depend on what they are for, never on the thread that draws them.

pub use fastrand::Rng;

/// The root of a tree of independent streams: pipeline seed, then fold, then item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seed(u64);

impl Seed {
    /// The root for a number that the user chose.
    pub fn new(seed: u64) -> Self {
        Self(mix(seed))
    }

    /// The stream of one fold, tree or other numbered item.
    pub fn child(self, item: u64) -> Self {
        Self(mix(self.0 ^ mix(!item)))
    }

    /// A generator at the start of this stream.
    pub fn rng(self) -> Rng {
        Rng::with_seed(self.0)
    }
}

/// The SplitMix64 finaliser (Steele, Lea and Flood 2014), so that near seeds give unrelated streams.
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A standard normal draw, by the Box-Muller transform.
pub fn normal(rng: &mut Rng) -> f64 {
    let radius = (-2.0 * (1.0 - rng.f64()).ln()).sqrt();
    radius * (std::f64::consts::TAU * rng.f64()).cos()
}
