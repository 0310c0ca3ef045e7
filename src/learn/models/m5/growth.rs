//! Grows one tree: splits on the way down, fits and prunes on the way up, and then smooths.

use super::M5Params;
use super::linear::Linear;
use super::split::{Cut, Group, Moments};
use super::tree::{Leaf, Tree};
use crate::learn::models::threshold_between;
use crate::learn::models::white_box::columns::{Data, extremes, out_of_range};
use crate::learn::models::white_box::formula::{Factor, Formula, Shape, Term};
use crate::learn::models::white_box::least_squares::clearly_above;
use crate::learn::{LearnError, simd};

/// A node with less than this share of the root's deviation is not split.
const SETTLED: f64 = 0.05;
/// A model whose error is below this share of the root's deviation needs no subtree.
const EXACT: f64 = 1e-5;
/// In smoothing, a parent's model counts as this many rows against its child's.
const PARENT_ROWS: f64 = 15.0;
/// How far a rule may predict beyond its rows' targets, as a share of their range. It also gets
/// the deviation at which splitting stops, so that a few equal targets do not pin it.
const OVERSHOOT: f64 = 0.25;

/// `draws` says how often each row counts.
pub fn grow(params: &M5Params, data: &Data, draws: &[u32]) -> Result<Tree, LearnError> {
    let group = Group::root(data, draws);
    let deviation = Moments::of(&group.samples, &data.target).deviation;
    let grower = Grower { params, data, deviation };
    let blend = Blend { constant: 0.0, slopes: vec![0.0; data.columns.len()], share: 1.0 };
    grower.finish(&grower.branch(group, &[]), blend)
}

struct Node {
    model: Linear,
    weight: f64,
    /// The least and the greatest scaled target.
    range: (f64, f64),
    /// The columns that splits from here down tested before pruning, ascending.
    tested: Vec<usize>,
    /// The squared error and the parameters of the pruned tree from here down.
    error: f64,
    parameters: usize,
    split: Option<Split>,
}

struct Split {
    column: usize,
    threshold: f64,
    sides: Box<[Node; 2]>,
}

impl Node {
    fn leaf(model: Linear, weight: f64, range: (f64, f64), tested: Vec<usize>) -> Self {
        let (error, parameters) = (model.error, model.slopes.len() + 1);
        Self { model, weight, range, tested, error, parameters, split: None }
    }
}

fn union(sets: &[&[usize]]) -> Vec<usize> {
    let mut all = sets.concat();
    all.sort_unstable();
    all.dedup();
    all
}

/// The root mean squared error to expect on new rows, with Weka's allowance for the parameters.
fn expected_error(error: f64, weight: f64, parameters: usize) -> f64 {
    let spent = parameters as f64;
    let allowance = if weight > spent { (weight + 2.0 * spent) / (weight - spent) } else { 10.0 };
    allowance * (error / weight).sqrt()
}

/// What the nodes above contribute to a smoothed model, and the share that they leave.
#[derive(Clone)]
struct Blend {
    constant: f64,
    slopes: Vec<f64>,
    share: f64,
}

impl Blend {
    /// Gives `part` of the remaining share to `model`.
    fn with(mut self, model: &Linear, part: f64) -> Self {
        let share = self.share * part;
        self.constant += share * model.constant;
        model.slopes.iter().for_each(|&(column, slope)| self.slopes[column] += share * slope);
        self.share -= share;
        self
    }
}

struct Grower<'a> {
    params: &'a M5Params,
    data: &'a Data<'a>,
    /// Of the scaled target at the root.
    deviation: f64,
}

impl Grower<'_> {
    /// `above` are the columns that the splits on the way to this node tested.
    fn branch(&self, group: Group, above: &[usize]) -> Node {
        let target = &self.data.target;
        let moments = Moments::of(&group.samples, target);
        let range = extremes(group.samples.iter().map(|sample| target[sample.row]));
        let splittable = moments.weight >= 2.0 * self.params.min_leaf as f64
            && clearly_above(moments.deviation, SETTLED * self.deviation);
        let Some(cut) = splittable
            .then(|| group.best_cut(simd::level(), target, moments, self.params.min_leaf))
            .flatten()
        else {
            return Node::leaf(Linear::mean(moments), moments.weight, range, Vec::new());
        };
        let threshold = self.threshold(&group, cut);
        let (samples, [lower, upper]) = group.divide(cut);
        let path = union(&[above, &[cut.column]]);
        let (lower, upper) =
            rayon::join(|| self.branch(lower, &path), || self.branch(upper, &path));

        let tested = union(&[&lower.tested, &upper.tested, &[cut.column]]);
        // Columns from above are offered only where there are rows enough to judge them.
        let inherited = if samples.len() > 2 * above.len() { above } else { &[] };
        let model = Linear::fit(self.data, &samples, moments, &union(&[&tested, inherited]));
        let pruned = Node::leaf(model, moments.weight, range, tested);
        let (error, parameters) =
            (lower.error + upper.error, lower.parameters + upper.parameters + 1);
        let alone = expected_error(pruned.error, moments.weight, pruned.parameters);
        let divided = expected_error(error, moments.weight, parameters);
        if self.params.prune && !clearly_above(alone, divided.max(EXACT * self.deviation)) {
            return pruned;
        }
        let split = Some(Split { column: cut.column, threshold, sides: Box::new([lower, upper]) });
        Node { error, parameters, split, ..pruned }
    }

    fn threshold(&self, group: &Group, cut: Cut) -> f64 {
        let (column, (below, above)) = (&self.data.columns[cut.column], group.gap(cut));
        threshold_between(
            below.map_or(column.span.low, |row| column.values[row]),
            column.values[above],
        )
    }

    /// Folds the smoothing into the leaves, and returns to the caller's units.
    fn finish(&self, node: &Node, blend: Blend) -> Result<Tree, LearnError> {
        let Some(Split { column, threshold, sides }) = &node.split else {
            return self.leaf(node, &blend.with(&node.model, 1.0)).map(Tree::Leaf);
        };
        let [lower, upper] = sides.each_ref().map(|side| {
            let part =
                if self.params.smooth { PARENT_ROWS / (side.weight + PARENT_ROWS) } else { 0.0 };
            self.finish(side, blend.clone().with(&node.model, part))
        });
        let (column, sides) = (self.data.columns[*column].index, Box::new([lower?, upper?]));
        Ok(Tree::Split { column, threshold: *threshold, sides })
    }

    fn leaf(&self, node: &Node, blend: &Blend) -> Result<Leaf, LearnError> {
        let span = self.data.span;
        let (mut constant, mut terms) = (span.restore(blend.constant), Vec::new());
        for (column, &slope) in self.data.columns.iter().zip(&blend.slopes) {
            if slope != 0.0 {
                let coefficient = slope * (span.width / column.span.width);
                constant -= coefficient * column.span.low;
                let factors = vec![Factor { column: column.index, shape: Shape::Line(0.0) }];
                terms.push(Term { coefficient, factors });
            }
        }
        let (low, high) = node.range;
        let margin = OVERSHOOT * (high - low) + SETTLED * self.deviation;
        let limits = match terms.len() {
            0 => [constant; 2],
            _ => [low - margin, high + margin].map(|limit| span.restore(limit)),
        };
        let formula = Formula::new(constant, terms, span.width);
        if !formula.is_representable() || limits.iter().any(|limit| limit.is_infinite()) {
            return Err(out_of_range());
        }
        Ok(Leaf { rows: node.weight as usize, formula, limits })
    }
}
