//! Feature selection by a genetic search that the Gamma test guides, after "Characterization of
//! Quantum Derived Electronic Properties of Molecules", section 3.2.
//!
//! The paper gives the fitness, one-point crossover and bit mutation. It does not say how parents are
//! chosen: here they win tournaments, and the best mask always survives. The first generation is
//! random but for the mask of all features, so the result is never less fit than no selection.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gamma::{check_testable, gamma_test};
use super::random::Rng;
use super::stats::Scale;
use super::{LearnError, Matrix, Progress, Seed};

/// The number of masks that compete to be a parent.
const TOURNAMENT: usize = 4;

/// The settings of the search.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GeneticParams {
    /// The number of feature subsets in each generation.
    #[schemars(range(min = 2, max = 100_000))]
    pub population: usize,
    /// The number of generations, counting the random first one.
    #[schemars(range(min = 1, max = 100_000))]
    pub generations: usize,
    /// Stop after this many generations in a row that find no better subset.
    #[schemars(range(min = 1, max = 100_000))]
    pub patience: Option<usize>,
    /// The chance that two parents swap their features beyond a random point.
    #[schemars(range(min = 0, max = 1))]
    pub crossover: f64,
    /// The chance that each feature of a new subset is switched on or off.
    #[schemars(range(min = 0, max = 1))]
    pub mutation: f64,
    /// How much the fitness counts unexplained variance, roughness and the number of features.
    #[schemars(inner(range(min = 0, max = 1000)))]
    pub weights: [f64; 3],
    /// The number of near neighbours in each Gamma test.
    #[schemars(range(min = 2, max = 1000))]
    pub neighbors: usize,
}

impl Default for GeneticParams {
    fn default() -> Self {
        Self {
            population: 100,
            generations: 100,
            patience: None,
            crossover: 0.5,
            mutation: 0.05,
            weights: [0.8, 0.1, 0.1],
            neighbors: 10,
        }
    }
}

/// The best subset that a search found.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// Positions in the feature matrix, ascending.
    pub columns: Vec<usize>,
    /// Lower is better.
    pub fitness: f64,
    /// The V-ratio of the Gamma test on these columns.
    pub v_ratio: f64,
    /// The distinct masks that this search met, whether or not the memo knew them.
    pub evaluations: usize,
    /// An entry for each generation that was run.
    pub history: Vec<Generation>,
}

/// The state of the search after one generation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Generation {
    /// The least fitness so far.
    pub best_fitness: f64,
    /// The mean over this generation's masks.
    pub mean_fitness: f64,
    /// The V-ratio of the best mask.
    pub v_ratio: f64,
    /// The number of features in the best mask.
    pub selected: usize,
    /// The distinct masks met so far.
    pub evaluations: usize,
}

/// The Gamma statistics of masks, or `None` for those that cannot be tested.
///
/// It holds for one set of features, target and `neighbors`, whatever the seed and other parameters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ScoreMemo(BTreeMap<Mask, Option<Score>>);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Score {
    v_ratio: f64,
    gradient: f64,
}

/// Searches for the columns with the least fitness.
///
/// `checkpoint` sees the memo after each generation. Passing that memo to another search saves time
/// and changes no result.
pub fn select_features(
    params: &GeneticParams,
    features: &Matrix,
    target: &[f64],
    seed: Seed,
    mut memo: ScoreMemo,
    checkpoint: &mut dyn FnMut(&ScoreMemo),
    progress: &dyn Progress,
) -> Result<Selection, LearnError> {
    let problem = Problem::new(params, features, target)?;
    let generations = params.generations.max(1);
    progress.begin(generations as u64, "generations");

    let mut masks = first_generation(params, problem.genes.len(), &mut seed.child(0).rng());
    let mut met = BTreeSet::new();
    let mut history: Vec<Generation> = Vec::new();
    loop {
        met.extend(masks.iter().cloned());
        let ranked = problem.rank(masks, &mut memo);
        let best = &ranked[0];
        let Some(Score { v_ratio, .. }) = best.score else {
            return Err(problem.why_untestable());
        };
        history.push(Generation {
            best_fitness: best.fitness,
            mean_fitness: ranked.iter().map(|one| one.fitness).sum::<f64>() / ranked.len() as f64,
            v_ratio,
            selected: best.mask.genes().count(),
            evaluations: met.len(),
        });
        checkpoint(&memo);
        progress.advance(1);

        let stalled =
            history.iter().rev().take_while(|past| past.best_fitness == best.fitness).count();
        if history.len() == generations
            || params.patience.is_some_and(|patience| stalled > patience)
        {
            let columns = problem.columns(&best.mask).collect();
            return Ok(Selection {
                columns,
                fitness: best.fitness,
                v_ratio,
                evaluations: met.len(),
                history,
            });
        }
        masks = breed(
            params,
            &ranked,
            problem.genes.len(),
            &mut seed.child(history.len() as u64).rng(),
        );
    }
}

/// What masks are scored on.
struct Problem<'a> {
    params: &'a GeneticParams,
    features: &'a Matrix<'a>,
    /// The column that each bit of a mask stands for.
    genes: Vec<usize>,
    /// In z-scores, because the paper's gradient term depends on the target's unit.
    target: Vec<f64>,
    target_range: f64,
}

struct Individual {
    mask: Mask,
    score: Option<Score>,
    fitness: f64,
}

impl<'a> Problem<'a> {
    fn new(
        params: &'a GeneticParams,
        features: &'a Matrix<'a>,
        target: &[f64],
    ) -> Result<Self, LearnError> {
        check_testable(target, params.neighbors)?;
        let genes = features.varying_columns();
        if genes.is_empty() {
            return Err(LearnError::NoVaryingFeature);
        }
        let scale = Scale::of(target);
        let target: Vec<f64> = target.iter().map(|&value| scale.standardise(value)).collect();
        let (lowest, highest) = (target.iter())
            .fold((0.0f64, 0.0f64), |(low, high), &score| (low.min(score), high.max(score)));
        Ok(Self { params, features, genes, target, target_range: highest - lowest })
    }

    fn columns(&self, mask: &Mask) -> impl Iterator<Item = usize> {
        mask.genes().map(|gene| self.genes[gene])
    }

    fn score(&self, mask: &Mask) -> Option<Score> {
        let features = self.features.select(self.columns(mask));
        let test = gamma_test(&features, &self.target, self.params.neighbors).ok()?;
        Some(Score { v_ratio: test.v_ratio, gradient: test.gradient })
    }

    /// The fault of the mask of all features, which the first generation holds.
    fn why_untestable(&self) -> LearnError {
        let test = gamma_test(self.features, &self.target, self.params.neighbors);
        test.err().unwrap_or(LearnError::NoVaryingFeature)
    }

    /// Equations 5 and 6. A mask that cannot be tested gets the upper limit of every term.
    fn fitness(&self, mask: &Mask, score: Option<Score>) -> f64 {
        let terms = score.map_or([2.0, 1.0, 1.0], |Score { v_ratio, gradient }| {
            let noise = if v_ratio < 0.0 {
                1.0 - 1.0 / (1.0 - 10.0 * v_ratio)
            } else {
                2.0 - 2.0 / (1.0 + v_ratio)
            };
            let roughness = 1.0 - 1.0 / (1.0 + gradient.abs() / self.target_range);
            [noise, roughness, mask.genes().count() as f64 / self.genes.len() as f64]
        });
        terms.iter().zip(self.params.weights).map(|(term, weight)| term * weight).sum()
    }

    /// Sorts masks from the best down, after testing those that the memo lacks. Of equally fit masks
    /// the earlier comes first, so the best is only ever replaced by a better one.
    fn rank(&self, masks: Vec<Mask>, memo: &mut ScoreMemo) -> Vec<Individual> {
        let unknown: BTreeSet<&Mask> =
            masks.iter().filter(|mask| !memo.0.contains_key(mask)).collect();
        memo.0.par_extend(unknown.into_par_iter().map(|mask| (mask.clone(), self.score(mask))));
        let individual = |mask| {
            let score = memo.0[&mask];
            Individual { fitness: self.fitness(&mask, score), score, mask }
        };
        let mut ranked: Vec<_> = masks.into_iter().map(individual).collect();
        ranked.sort_by(|a, b| {
            a.score.is_none().cmp(&b.score.is_none()).then(a.fitness.total_cmp(&b.fitness))
        });
        ranked
    }
}

fn first_generation(params: &GeneticParams, genes: usize, rng: &mut Rng) -> Vec<Mask> {
    let random = (1..params.population).map(|_| Mask::from_fn(genes, |_| rng.bool()));
    std::iter::once(Mask::from_fn(genes, |_| true)).chain(random).collect()
}

fn breed(params: &GeneticParams, ranked: &[Individual], genes: usize, rng: &mut Rng) -> Vec<Mask> {
    let mut masks = vec![ranked[0].mask.clone()];
    while masks.len() < ranked.len() {
        let [mother, father] = [(); 2].map(|()| {
            // The masks are ranked, so the lowest place drawn wins the tournament.
            let winner =
                (0..TOURNAMENT).map(|_| rng.usize(..ranked.len())).fold(usize::MAX, usize::min);
            &ranked[winner].mask
        });
        let cut =
            if genes > 1 && rng.f64() < params.crossover { rng.usize(1..genes) } else { genes };
        for (head, tail) in [(mother, father), (father, mother)] {
            let inherited = |gene| if gene < cut { head.has(gene) } else { tail.has(gene) };
            masks.push(Mask::from_fn(genes, |gene| {
                inherited(gene) != (rng.f64() < params.mutation)
            }));
        }
    }
    masks.truncate(ranked.len());
    masks
}

/// A subset of the genes, a bit for each.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Mask(Vec<u8>);

impl Mask {
    fn from_fn(genes: usize, mut keep: impl FnMut(usize) -> bool) -> Self {
        let mut bytes = vec![0; genes.div_ceil(8)];
        for gene in 0..genes {
            bytes[gene / 8] |= u8::from(keep(gene)) << (gene % 8);
        }
        Self(bytes)
    }

    fn has(&self, gene: usize) -> bool {
        self.0[gene / 8] >> (gene % 8) & 1 == 1
    }

    fn genes(&self) -> impl Iterator<Item = usize> {
        (0..8 * self.0.len()).filter(|&gene| self.has(gene))
    }
}
