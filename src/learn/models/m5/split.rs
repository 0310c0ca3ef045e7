//! The rows of a node in the order of each feature, and the cut that most reduces their deviation.

use pulp::{Simd, WithSimd};

use crate::learn::models::white_box::columns::{Data, Entry};
use crate::learn::simd::Arch;

/// A row of the training data.
#[derive(Clone, Copy)]
pub struct Sample {
    pub row: usize,
    /// How often it was drawn.
    pub weight: f64,
}

/// The weight of some rows, and the mean and population deviation of their targets.
#[derive(Clone, Copy)]
pub struct Moments {
    pub weight: f64,
    pub mean: f64,
    pub deviation: f64,
}

impl Moments {
    pub fn of(samples: &[Sample], target: &[f64]) -> Self {
        let sum = |term: &dyn Fn(f64) -> f64| {
            samples.iter().map(|sample| sample.weight * term(target[sample.row])).sum::<f64>()
        };
        let (weight, origin) = (sum(&|_| 1.0), target[samples[0].row]);
        let mean = origin + sum(&|value| value - origin) / weight;
        Self { weight, mean, deviation: (sum(&|value| (value - mean).powi(2)) / weight).sqrt() }
    }
}

/// Puts the first `count` entries of a column on the upper side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub column: usize,
    pub count: usize,
}

/// The rows of a node.
pub struct Group {
    pub samples: Vec<Sample>,
    /// The descending entries of one column after another. Their rows are places in `samples`.
    entries: Vec<Entry>,
    /// Where each column's entries start, and where the last one's end.
    starts: Vec<usize>,
}

impl Group {
    /// The rows that were drawn at least once.
    pub fn root(data: &Data, draws: &[u32]) -> Self {
        let mut samples = Vec::new();
        let mut places = Vec::with_capacity(draws.len());
        for (row, &count) in draws.iter().enumerate() {
            places.push(samples.len() as u32);
            samples.extend((count > 0).then_some(Sample { row, weight: f64::from(count) }));
        }
        let total: usize = data.columns.iter().map(|column| column.descending.len()).sum();
        let (mut entries, mut starts, mut end) = (vec![Entry::default(); total], vec![0], 0);
        for column in &data.columns {
            for &Entry { row, rank } in &column.descending {
                entries[end] = Entry { row: places[row as usize], rank };
                end += usize::from(draws[row as usize] > 0);
            }
            starts.push(end);
        }
        entries.truncate(end);
        Self { samples, entries, starts }
    }

    fn column(&self, column: usize) -> &[Entry] {
        &self.entries[self.starts[column]..self.starts[column + 1]]
    }

    /// The cut with the least sum over both sides of weight times deviation. Of equals, the highest
    /// in the first column. Each side keeps `min_leaf` rows and, as in Weka, more than a fifth of them.
    pub fn best_cut(
        &self,
        level: Arch,
        target: &[f64],
        moments: Moments,
        min_leaf: usize,
    ) -> Option<Cut> {
        // Whole numbers whose squares sum exactly in any order, so that columns which make the same
        // two sides tie exactly, whatever the target's unit.
        let scale = ((1u64 << 50) as f64 / moments.weight).sqrt() / moments.deviation;
        let term = |sample: &Sample| {
            let value = ((target[sample.row] - moments.mean) * scale).round();
            [sample.weight, sample.weight * value, sample.weight * value * value]
        };
        let terms: Vec<[f64; 3]> = self.samples.iter().map(term).collect();
        let total = terms.iter().fold([0.0; 3], |sums, &term| add(sums, term));
        let least = ((moments.weight / 5.0).floor() + 1.0).max(min_leaf as f64);
        level.dispatch(Search::new(self, &terms, total, least))
    }

    /// The rows of the data on the lower and on the upper edge of a cut. The lower is `None` where
    /// it has the column's lowest value.
    pub fn gap(&self, cut: Cut) -> (Option<usize>, usize) {
        let entries = self.column(cut.column);
        let row = |entry: &Entry| self.samples[entry.row as usize].row;
        (entries.get(cut.count).map(row), row(&entries[cut.count - 1]))
    }

    /// The node's samples, and the lower and the upper side of a cut.
    pub fn divide(self, cut: Cut) -> (Vec<Sample>, [Self; 2]) {
        // Each row's place on its side, with the side in the lowest bit.
        let mut moves = vec![0u32; self.samples.len()];
        self.column(cut.column)[..cut.count].iter().for_each(|entry| moves[entry.row as usize] = 1);
        let mut samples = [Vec::new(), Vec::new()];
        for (destination, &sample) in moves.iter_mut().zip(&self.samples) {
            let side = &mut samples[*destination as usize];
            *destination |= (side.len() as u32) << 1;
            side.push(sample);
        }

        // The lower side takes over this node's entries, since it never writes ahead of the reading.
        let Self { mut entries, starts, .. } = self;
        let room = entries.len().min(cut.count * starts.len()) + 1;
        let mut upper = vec![Entry::default(); room];
        let (mut lower_starts, mut upper_starts, mut lower_end) = (vec![0], vec![0], 0);
        let mut upper_end = 0;
        for column in starts.windows(2) {
            for index in column[0]..column[1] {
                let Entry { row, rank } = entries[index];
                let destination = moves[row as usize];
                let moved = Entry { row: destination >> 1, rank };
                (entries[lower_end], upper[upper_end]) = (moved, moved);
                lower_end += (!destination & 1) as usize;
                upper_end += (destination & 1) as usize;
            }
            lower_starts.push(lower_end);
            upper_starts.push(upper_end);
        }
        entries.truncate(lower_end);
        upper.truncate(upper_end);
        let [lower_samples, upper_samples] = samples;
        let lower = Self { samples: lower_samples, entries, starts: lower_starts };
        (
            self.samples,
            [lower, Self { samples: upper_samples, entries: upper, starts: upper_starts }],
        )
    }
}

#[inline(always)]
fn add(sums: [f64; 3], term: [f64; 3]) -> [f64; 3] {
    [sums[0] + term[0], sums[1] + term[1], sums[2] + term[2]]
}

/// Weight times deviation, from the weight, the sum and the sum of squares.
#[inline(always)]
fn spread([weight, sum, squares]: [f64; 3]) -> f64 {
    (weight * squares - sum * sum).abs().sqrt()
}

/// Searches the columns of one node.
struct Search<'a> {
    group: &'a Group,
    /// Each row's weight, and that times its target and its target's square.
    terms: &'a [[f64; 3]],
    total: [f64; 3],
    /// The least weight on a side.
    least: f64,
    /// The three sums over the upper side of each allowed cut, apart so that they fill vectors.
    sums: [Vec<f64>; 3],
    counts: Vec<u32>,
    costs: Vec<f64>,
}

impl WithSimd for Search<'_> {
    type Output = Option<Cut>;

    /// The compiler vectorises the costs, and each level rounds them alike.
    #[inline(always)]
    fn with_simd<S: Simd>(mut self, _: S) -> Option<Cut> {
        let (mut best, mut lowest) = (None, spread(self.total));
        for column in 0..self.group.starts.len() - 1 {
            if let Some((count, cost)) = self.below(lowest, self.group.column(column)) {
                (best, lowest) = (Some(Cut { column, count }), cost);
            }
        }
        best
    }
}

impl<'a> Search<'a> {
    fn new(group: &'a Group, terms: &'a [[f64; 3]], total: [f64; 3], least: f64) -> Self {
        let (counts, costs) = (vec![0; terms.len()], vec![0.0; terms.len()]);
        Self {
            group,
            terms,
            total,
            least,
            sums: std::array::from_fn(|_| costs.clone()),
            counts,
            costs,
        }
    }

    /// The count and cost of a column's best cut, if that costs less than `bound`.
    #[inline(always)]
    fn below(&mut self, bound: f64, entries: &[Entry]) -> Option<(usize, f64)> {
        if entries.len() == self.terms.len() && entries[0].rank == entries[entries.len() - 1].rank {
            return None;
        }
        let (total, size) = (self.total, self.terms.len());
        let [weights, sums, squares] = self.sums.each_mut().map(|sums| &mut sums[..size]);
        let counts = &mut self.counts[..size];
        let (mut upper, mut cuts) = ([0.0; 3], 0);
        for (index, entry) in entries.iter().enumerate() {
            upper = add(upper, self.terms[entry.row as usize]);
            if upper[0] < self.least {
                continue;
            }
            if upper[0] > total[0] - self.least {
                break;
            }
            [weights[cuts], sums[cuts], squares[cuts]] = upper;
            counts[cuts] = index as u32 + 1;
            cuts += usize::from(entries.get(index + 1).is_none_or(|next| next.rank != entry.rank));
        }

        let costs = &mut self.costs[..cuts];
        // Costs are not negative, so their bits order as they do, and an integer minimum vectorises.
        let mut lowest = bound.to_bits() as i64;
        for (((cost, &weight), &sum), &square) in
            costs.iter_mut().zip(&*weights).zip(&*sums).zip(&*squares)
        {
            let lower = [total[0] - weight, total[1] - sum, total[2] - square];
            *cost = spread([weight, sum, square]) + spread(lower);
            lowest = lowest.min(cost.to_bits() as i64);
        }
        let lowest = Some(f64::from_bits(lowest as u64)).filter(|&lowest| lowest < bound)?;
        let place = costs.iter().position(|&cost| cost == lowest)?;
        Some((counts[place] as usize, lowest))
    }
}
