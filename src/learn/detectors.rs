//! Which predictions will be far off, told without the molecule's own label.
//!
//! Whatever a detector learns about errors, it learns from the other folds.

use rayon::prelude::*;

use super::models::Regressor;
use super::models::ridge::{Ridge, RidgeParams};
use super::stats::mean;
use super::{LearnError, Matrix, Seed, Silent};

/// The nearest rows that each row lists. Those in its own fold tell nothing.
pub const LISTED: usize = 20;

/// What is known of every row.
pub struct Evidence<'a> {
    /// Absolute, and held out.
    pub errors: &'a [f64],
    pub folds: &'a [u32],
    /// The share of rows that count as anomalous.
    pub fraction: f64,
    pub spreads: Option<&'a [f64]>,
    pub communities: Option<&'a [u32]>,
    /// Its nearest rows, nearest first.
    pub neighbors: &'a [Vec<u32>],
}

/// Whether each row is among the `fraction` with the highest values; earlier rows win ties.
pub fn highest(values: &[f64], fraction: f64) -> Vec<bool> {
    let mut flags = vec![false; values.len()];
    let mut rows: Vec<usize> = (0..values.len()).collect();
    let count = ((fraction * values.len() as f64).round() as usize).max(1);
    if count < rows.len() {
        rows.select_nth_unstable_by(count, |&a, &b| {
            values[b].total_cmp(&values[a]).then(a.cmp(&b))
        });
    }
    rows.iter().take(count).for_each(|&row| flags[row] = true);
    flags
}

impl Evidence<'_> {
    /// Each detector's name and its score for every row. A higher score expects a larger error.
    pub fn scores(&self) -> Result<Vec<(&'static str, Vec<f64>)>, LearnError> {
        let mut folds = self.folds.to_vec();
        folds.sort_unstable();
        folds.dedup();
        let names = [self.spreads.map(|_| "spread"), self.communities.map(|_| "community")];
        let names = names.into_iter().flatten().chain(["neighbors", "combined"]);
        let mut scores: Vec<_> = names.map(|name| (name, vec![0.0; self.errors.len()])).collect();
        let cells = self.communities.map(|communities| Cells::new(communities, self.folds));
        for fold in folds {
            let (held_out, known): (Vec<usize>, Vec<usize>) =
                (0..self.folds.len()).partition(|&row| self.folds[row] == fold);
            let mut signals: Vec<Vec<f64>> = self.spreads.map(<[_]>::to_vec).into_iter().collect();
            signals.extend(cells.as_ref().map(|cells| self.community_rates(cells, &known)));
            signals.push(self.nearby_errors(fold, &known));
            let combined = self.combine(&signals, &known, &held_out)?;
            let own = signals.iter().map(|signal| pick(signal, &held_out)).chain([combined]);
            for ((_, scores), own) in scores.iter_mut().zip(own) {
                held_out.iter().zip(own).for_each(|(&row, score)| scores[row] = score);
            }
        }
        Ok(scores)
    }

    /// For each row, the share of anomalies among the `known` rows of its community in other folds.
    /// One more member, of average risk, stands in where there are few.
    fn community_rates(&self, cells: &Cells, known: &[usize]) -> Vec<f64> {
        let mut in_cell = vec![[0.0; 2]; self.errors.len()];
        let mut in_community = in_cell.clone();
        for (&row, is_anomalous) in
            known.iter().zip(highest(&pick(self.errors, known), self.fraction))
        {
            let (community, cell) = cells.0[row];
            for counts in [&mut in_community[community], &mut in_cell[cell]] {
                *counts = [counts[0] + f64::from(is_anomalous), counts[1] + 1.0];
            }
        }
        let rate = |&(community, cell): &(usize, usize)| {
            let [anomalous, all] = [0, 1].map(|i| in_community[community][i] - in_cell[cell][i]);
            (anomalous + self.fraction) / (all + 1.0)
        };
        cells.0.iter().map(rate).collect()
    }

    /// For each row, the mean error of its neighbours outside its own fold and `fold`. The k-th of
    /// them weighs 1 / k.
    fn nearby_errors(&self, fold: u32, known: &[usize]) -> Vec<f64> {
        let usual = mean(&pick(self.errors, known));
        let nearby = |(neighbors, &own): (&Vec<u32>, &u32)| {
            let rows = neighbors.iter().map(|&row| row as usize);
            let usable = rows.filter(|&row| self.folds[row] != own && self.folds[row] != fold);
            let (sum, weight) = usable.zip(1..).fold((0.0, 0.0), |(sum, weight), (row, rank)| {
                (sum + self.errors[row] / f64::from(rank), weight + 1.0 / f64::from(rank))
            });
            if weight > 0.0 { sum / weight } else { usual }
        };
        self.neighbors.par_iter().zip(self.folds).with_min_len(4096).map(nearby).collect()
    }

    /// The expected error, by a ridge regression of its logarithm on the signals' logarithms.
    fn combine(
        &self,
        signals: &[Vec<f64>],
        known: &[usize],
        held_out: &[usize],
    ) -> Result<Vec<f64>, LearnError> {
        // Adding the mean keeps zeros finite, and gives the large values the most say.
        let logarithms = |values: &[f64], rows: &[usize]| -> Vec<f64> {
            let floor = mean(&pick(values, known)).max(f64::MIN_POSITIVE);
            rows.iter().map(|&row| (values[row] / floor).ln_1p()).collect()
        };
        let of =
            |rows| signals.par_iter().map(|signal| logarithms(signal, rows)).collect::<Vec<_>>();
        let (params, target) = (RidgeParams { penalty: Some(1.0) }, logarithms(self.errors, known));
        let model =
            Ridge::fit(&params, &Matrix::from_columns(&of(known)), &target, Seed::new(0), &Silent)?;
        let usual = mean(&pick(self.errors, known));
        Ok(model
            .predict(&Matrix::from_columns(&of(held_out)))
            .iter()
            .map(|score| usual * score.exp_m1())
            .collect())
    }
}

/// For each row, a number for its community and one for that community's part in its fold. Both
/// are below the number of rows.
struct Cells(Vec<(usize, usize)>);

impl Cells {
    fn new(communities: &[u32], folds: &[u32]) -> Self {
        let mut rows: Vec<usize> = (0..folds.len()).collect();
        rows.par_sort_unstable_by_key(|&row| (communities[row], folds[row]));
        let mut cells = vec![(0, 0); rows.len()];
        for community in rows.chunk_by(|&a, &b| communities[a] == communities[b]) {
            for cell in community.chunk_by(|&a, &b| folds[a] == folds[b]) {
                cell.iter().for_each(|&row| cells[row] = (community[0], cell[0]));
            }
        }
        Self(cells)
    }
}

fn pick(values: &[f64], rows: &[usize]) -> Vec<f64> {
    rows.iter().map(|&row| values[row]).collect()
}

/// The shares of the other rows and of the anomalous ones that are found as the threshold falls.
/// Points nearer to the last than `step` are left out.
pub fn roc_curve(scores: &[f64], anomalous: &[bool], step: f64) -> Vec<[f64; 2]> {
    let hits = anomalous.iter().filter(|&&is| is).count() as f64;
    let totals = [anomalous.len() as f64 - hits, hits];
    let (mut at, mut last) = ([0.0; 2], [0.0; 2]);
    let mut curve = vec![last];
    for tied in by_falling_score(scores, anomalous).chunk_by(|a, b| a.0 == b.0) {
        for axis in tied.iter().map(|&(_, is_anomalous)| usize::from(is_anomalous)) {
            at[axis] += totals[axis].recip();
        }
        if at[0] - last[0] + at[1] - last[1] >= step {
            curve.push(at);
            last = at;
        }
    }
    curve.push([1.0; 2]);
    curve
}

fn by_falling_score(scores: &[f64], anomalous: &[bool]) -> Vec<(f64, bool)> {
    let mut rows: Vec<(f64, bool)> =
        scores.iter().copied().zip(anomalous.iter().copied()).collect();
    rows.par_sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    rows
}

/// How well scores find the anomalous rows. Rows with equal scores count as in random order.
pub struct Detection {
    /// The chance that an anomalous row scores higher than another.
    pub auroc: f64,
    /// The share of the anomalous rows that are among the `top` share by score.
    pub recall: f64,
}

impl Detection {
    pub fn of(scores: &[f64], anomalous: &[bool], top: f64) -> Self {
        let rows = by_falling_score(scores, anomalous);
        let (mut found, mut passed, mut wins, mut recalled) = (0.0, 0.0, 0.0, 0.0);
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            let (size, hits) = (tied.len() as f64, tied.iter().filter(|row| row.1).count() as f64);
            wins += (size - hits) * (found + hits / 2.0);
            recalled += hits * ((top * rows.len() as f64 - passed) / size).clamp(0.0, 1.0);
            (found, passed) = (found + hits, passed + size);
        }
        Self { auroc: wins / (found * (passed - found)), recall: recalled / found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_auroc_is_the_share_of_pairs_in_the_right_order() {
        let mut rng = Seed::new(2).rng();
        let anomalous: Vec<bool> = (0..300).map(|_| rng.u8(..10) == 0).collect();
        let scores: Vec<f64> =
            anomalous.iter().map(|&is| f64::from(rng.u8(..8) + u8::from(is))).collect();
        let with = |flag| scores.iter().zip(&anomalous).filter(move |(_, is)| **is == flag);
        let pairs: Vec<f64> = with(true)
            .flat_map(|(a, _)| {
                with(false).map(move |(b, _)| f64::from(a > b) + f64::from(a == b) / 2.0)
            })
            .collect();
        assert!((Detection::of(&scores, &anomalous, 0.05).auroc - mean(&pairs)).abs() < 1e-12);
        let flat = Detection::of(&[1.0; 300], &anomalous, 0.05);
        assert!(flat.auroc == 0.5 && (flat.recall - 0.05).abs() < 1e-12);
    }

    #[test]
    fn the_roc_curve_takes_ties_in_one_step_and_leaves_out_near_points() {
        let (scores, anomalous) = ([3.0, 2.0, 2.0, 1.0], [true, true, false, false]);
        assert_eq!(
            roc_curve(&scores, &anomalous, 0.5)[..4],
            [[0.0, 0.0], [0.0, 0.5], [0.5, 1.0], [1.0, 1.0]]
        );
        assert_eq!(roc_curve(&scores, &anomalous, 0.6), [[0.0, 0.0], [0.5, 1.0], [1.0, 1.0]]);
    }

    #[test]
    fn no_score_depends_on_an_error_of_its_own_fold() {
        let mut rng = Seed::new(3).rng();
        let folds: Vec<u32> = (0..400).map(|_| rng.u32(..4)).collect();
        let communities: Vec<u32> = (0..400).map(|row| row / 20).collect();
        let neighbors: Vec<Vec<u32>> =
            (0..400).map(|row| (1..8).map(|step| (row + step) % 400).collect()).collect();
        let errors: Vec<f64> =
            (0..400).map(|row| rng.f64() + if row < 20 { 9.0 } else { 0.0 }).collect();
        let spreads: Vec<f64> = (0..400).map(|_| rng.f64()).collect();
        let scores = |errors: &[f64]| {
            let (spreads, communities) = (Some(&spreads[..]), Some(&communities[..]));
            let evidence = Evidence {
                errors,
                folds: &folds,
                fraction: 0.05,
                spreads,
                communities,
                neighbors: &neighbors,
            };
            evidence.scores().unwrap()
        };
        let changed: Vec<f64> = errors
            .iter()
            .zip(&folds)
            .map(|(&error, &fold)| if fold == 1 { 50.0 * rng.f64() } else { error })
            .collect();
        let own: Vec<usize> = (0..400).filter(|&row| folds[row] == 1).collect();
        for ((name, before), (_, after)) in scores(&errors).iter().zip(scores(&changed)) {
            assert_eq!(pick(before, &own), pick(&after, &own), "{name}");
            let auroc = Detection::of(before, &highest(&errors, 0.05), 0.05).auroc;
            assert!(if *name == "spread" { auroc < 0.7 } else { auroc > 0.9 }, "{name}: {auroc}");
        }
    }
}
