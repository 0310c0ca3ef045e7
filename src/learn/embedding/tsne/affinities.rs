//! The joint probabilities with which rows pick each other as neighbours.

use rayon::prelude::*;

use crate::learn::neighbors::{Neighbor, nearest};
use crate::learn::{LearnError, Matrix};

/// How near the entropy must come to the logarithm of the perplexity.
const TOLERANCE: f64 = 1e-5;
/// Smaller probabilities count as zero, since their products would be subnormal, and slow, in f32.
const NEGLIGIBLE: f64 = 1e-15;

/// A symmetric sparse matrix whose entries add up to 1.
pub struct Affinities {
    /// The nonzero entries of each row.
    pub rows: Vec<Vec<Link>>,
}

#[derive(Clone, Copy)]
pub struct Link {
    pub other: u32,
    pub weight: f32,
}

impl Affinities {
    pub fn new(features: &Matrix, perplexity: f64) -> Result<Self, LearnError> {
        let share = 0.5 / features.rows() as f64;
        let halve = |list: Vec<Neighbor>| -> Vec<Link> {
            let links =
                list.iter().zip(conditional(&list, perplexity)).filter(|&(_, p)| p > NEGLIGIBLE);
            links
                .map(|(near, p)| Link { other: near.index as u32, weight: (share * p) as f32 })
                .collect()
        };
        let lists = nearest(features, (3.0 * perplexity) as usize + 1)?;
        let outgoing: Vec<_> = lists.into_par_iter().map(halve).collect();
        let mut incoming = vec![Vec::new(); outgoing.len()];
        for (row, links) in (0..).zip(&outgoing) {
            for &link in links {
                incoming[link.other as usize].push(Link { other: row, ..link });
            }
        }
        let merge = |(mut links, incoming): (Vec<Link>, Vec<Link>)| {
            links.extend(incoming);
            links.sort_by_key(|link| link.other);
            links.dedup_by(|later, kept| {
                let is_mutual = later.other == kept.other;
                if is_mutual {
                    kept.weight += later.weight;
                }
                is_mutual
            });
            links.shrink_to_fit();
            links
        };
        Ok(Self { rows: outgoing.into_par_iter().zip(incoming).map(merge).collect() })
    }

    /// The same matrix with its rows and columns in another order.
    pub fn reordered(&self, order: &[u32]) -> Self {
        let mut places = vec![0; order.len()];
        (0..).zip(order).for_each(|(place, &row)| places[row as usize] = place);
        let renumber = |link: &Link| Link { other: places[link.other as usize], ..*link };
        Self {
            rows: order
                .par_iter()
                .map(|&row| self.rows[row as usize].iter().map(renumber).collect())
                .collect(),
        }
    }
}

/// Gaussian probabilities of the given perplexity over neighbours that go by distance.
///
/// If more neighbours than that tie for nearest, they share all the probability.
pub fn conditional(neighbors: &[Neighbor], perplexity: f64) -> Vec<f64> {
    let excess = |near: &Neighbor| near.squared_distance - neighbors[0].squared_distance;
    let typical =
        excess(&neighbors[(perplexity as usize).min(neighbors.len() - 1)]).max(f64::MIN_POSITIVE);
    let gaps: Vec<f64> = neighbors.iter().map(|near| (excess(near) / typical).min(1e100)).collect();

    // Newton's method on the logarithm of the precision, inside a bracket that only shrinks.
    let (mut low, mut log_precision, mut high) = (-240.0, 1.0f64, 240.0);
    let mut weights = vec![0.0; gaps.len()];
    for _ in 0..100 {
        let precision = log_precision.exp();
        let (mut sum, mut first, mut second) = (0.0, 0.0, 0.0);
        for (weight, gap) in weights.iter_mut().zip(&gaps) {
            let energy = (precision * gap).min(100.0);
            *weight = (-energy).exp();
            sum += *weight;
            first += *weight * energy;
            second += *weight * energy * energy;
        }
        weights.iter_mut().for_each(|weight| *weight /= sum);
        let mean = first / sum;
        let surplus = (sum / perplexity).ln() + mean;
        if surplus.abs() < TOLERANCE || high - low < TOLERANCE {
            break;
        }
        *(if surplus > 0.0 { &mut low } else { &mut high }) = log_precision;
        let newton = log_precision + surplus / (second / sum - mean * mean);
        log_precision = if low < newton && newton < high { newton } else { low.midpoint(high) };
    }
    weights
}
