//! The forward pass: each step multiplies a term by the pair of hinges that removes the most error.

use rayon::prelude::*;

use super::MarsParams;
use super::knots::{Knot, Parent, Scanner};
use super::projection::Overlap;
use crate::learn::models::white_box::columns::Data;
use crate::learn::models::white_box::formula::{Factor, Shape};
use crate::learn::models::white_box::least_squares::{
    LeastSquares, add_scaled, clearly_above, dot,
};
use crate::learn::{Progress, simd, stats};

/// A sum of squares of the scaled target that is no more than rounding.
pub const EXACT_FIT: f64 = 1e-13;
/// A term with less than this share of its squared length outside the model adds nothing to it.
pub const DEPENDENT: f64 = 1e-9;
/// The parents searched in one step: earth's `fast.k`.
const PARENTS_TRIED: usize = 20;
/// No further parent's overlaps are kept once this many are, which take 64 MiB.
const OVERLAPS_KEPT: usize = 1 << 22;

/// A term without its coefficient.
pub struct Product {
    /// Their columns count those of [`Data`], and their knots are in the features' own units.
    pub factors: Vec<Factor>,
    /// At each row, from the scaled features.
    pub values: Vec<f64>,
    /// The most that a child could gain when it was last searched, and the step of that search.
    promise: f64,
    searched: usize,
    /// For each column and knot, what the first `known_axes` axes span. Axes never change, so the
    /// next search adds only the newer ones.
    overlaps: Vec<Vec<Overlap>>,
    pub known_axes: usize,
}

/// The terms so far, the constant first.
pub struct Basis<'a> {
    data: &'a Data<'a>,
    pub products: Vec<Product>,
    /// Of the centred target on the centred terms, labelled by their places in `products`.
    pub fit: LeastSquares,
    /// Orthonormal vectors that span the centred terms.
    pub axes: Vec<Vec<f64>>,
    pub residuals: Vec<f64>,
    overlaps_kept: usize,
}

#[derive(Clone, Copy)]
struct Candidate {
    parent: usize,
    column: usize,
    knot: Knot,
}

impl Candidate {
    /// Of equals, the first.
    fn better(self, other: Self) -> Self {
        if clearly_above(other.knot.gain, self.knot.gain) { other } else { self }
    }
}

impl<'a> Basis<'a> {
    pub fn new(data: &'a Data) -> Self {
        let residuals = centred(&data.target);
        let values = vec![1.0; residuals.len()];
        Self {
            data,
            products: vec![Product::new(Vec::new(), values)],
            fit: LeastSquares::new(dot(&residuals, &residuals)),
            axes: Vec::new(),
            residuals,
            overlaps_kept: 0,
        }
    }

    pub fn grow(params: &MarsParams, data: &'a Data, progress: &dyn Progress) -> Self {
        let limit = params.term_limit(data.columns.len()).max(1);
        progress.begin(limit as u64, "terms");
        let mut basis = Self::new(data);
        let least_gain = (params.threshold * basis.fit.error).max(EXACT_FIT);
        let heights = heights(data);
        for step in 0.. {
            let before = basis.products.len();
            if before + 2 > limit || basis.fit.error < least_gain {
                break;
            }
            let parents = basis.queue(params.degree, step).into_iter();
            let found = parents.filter_map(|parent| basis.search(parent, step, &heights));
            match found.reduce(Candidate::better) {
                Some(best) if best.knot.gain >= least_gain => basis.add_pair(best),
                _ => break,
            }
            if basis.products.len() == before {
                break;
            }
            progress.advance((basis.products.len() - before) as u64);
        }
        progress.advance((limit + 1 - basis.products.len()) as u64);
        basis
    }

    /// The parents to search, by Fast MARS (Friedman 1993): those that promised most when last
    /// searched, each moved up one place for every step that it has waited since.
    fn queue(&self, degree: usize, step: usize) -> Vec<usize> {
        let products = &self.products;
        let mut queue: Vec<usize> =
            (0..products.len()).filter(|&index| products[index].factors.len() < degree).collect();
        // Single precision leaves promises tied that differ only by rounding.
        queue.sort_by_key(|&index| std::cmp::Reverse((products[index].promise as f32).to_bits()));
        let mut aged: Vec<(usize, usize)> = (queue.into_iter().enumerate())
            .map(|(place, index)| (place + products[index].searched.min(step), index))
            .collect();
        aged.sort_unstable();
        let mut chosen: Vec<usize> = aged.iter().take(PARENTS_TRIED).map(|pair| pair.1).collect();
        chosen.sort_unstable();
        chosen
    }

    /// The best pair of hinges for one parent.
    fn search(&mut self, parent: usize, step: usize, heights: &[Vec<f64>]) -> Option<Candidate> {
        let (columns, level) = (&self.data.columns, simd::level());
        let prepared = Parent::new(self, &self.products[parent], columns.len());
        let product = &mut self.products[parent];
        let is_kept = !product.overlaps.is_empty();
        product.overlaps.resize(columns.len(), Vec::new());
        let candidates: Vec<Option<Candidate>> = (product.overlaps.par_iter_mut().enumerate())
            .with_min_len(8)
            .filter(|(column, _)| product.factors.iter().all(|factor| factor.column != *column))
            .map_init(Scanner::default, |scanner, (column, overlaps)| {
                let (entries, heights) = (&columns[column].descending, &heights[column]);
                let knot = scanner.best_knot(level, &prepared, entries, heights, overlaps)?;
                Some(Candidate { parent, column, knot })
            })
            .collect();
        let best = candidates.into_iter().flatten().reduce(Candidate::better);

        (product.promise, product.searched) = (best.map_or(0.0, |best| best.knot.gain), step);
        if is_kept {
            product.known_axes = self.axes.len();
        } else if self.overlaps_kept < OVERLAPS_KEPT {
            product.known_axes = self.axes.len();
            self.overlaps_kept += product.overlaps.iter().map(Vec::len).sum::<usize>();
        } else {
            product.overlaps.clear();
        }
        best
    }

    fn add_pair(&mut self, Candidate { parent, column, knot }: Candidate) {
        let feature = &self.data.columns[column];
        let at = knot.row.map_or(feature.span.low, |row| feature.values[row as usize]);
        let shapes: &[Shape] =
            if knot.is_lowest { &[Shape::Line(at)] } else { &[Shape::Above(at), Shape::Below(at)] };
        shapes.iter().for_each(|&shape| self.add(parent, Factor { column, shape }));
    }

    /// Adds the product of a term and a factor, unless the model already spans it.
    pub fn add(&mut self, parent: usize, factor: Factor) {
        let (parent, feature) = (&self.products[parent], &self.data.columns[factor.column]);
        let hinge = feature.values.iter().map(|&value| factor.shape.at(value) / feature.span.width);
        let values: Vec<f64> = hinge.zip(&parent.values).map(|(a, b)| a * b).collect();
        let mut axis = centred(&values);
        let mut coordinates = vec![0.0; self.axes.len()];
        // The second round of Gram-Schmidt removes what rounding left of the first.
        for _ in 0..2 {
            for (other, coordinate) in self.axes.iter().zip(&mut coordinates) {
                let overlap = dot(other, &axis);
                add_scaled(&mut axis, -overlap, other);
                *coordinate += overlap;
            }
        }
        let square = dot(&axis, &axis);
        if square > DEPENDENT * dot(&values, &values) {
            let length = square.sqrt();
            axis.iter_mut().for_each(|value| *value /= length);
            let reach = dot(&axis, &self.residuals);
            add_scaled(&mut self.residuals, -reach, &axis);
            self.fit.add(self.products.len(), &coordinates, length, reach);
            self.axes.push(axis);
            self.products.push(Product::new([&parent.factors[..], &[factor]].concat(), values));
        }
    }
}

impl Product {
    fn new(factors: Vec<Factor>, values: Vec<f64>) -> Self {
        Self {
            factors,
            values,
            promise: f64::INFINITY,
            searched: usize::MAX,
            overlaps: Vec::new(),
            known_axes: 0,
        }
    }
}

/// Each column's scaled values, in the order of its entries.
pub fn heights(data: &Data) -> Vec<Vec<f64>> {
    (data.columns.par_iter())
        .map(|column| {
            let values = column.descending.iter().map(|entry| column.values[entry.row as usize]);
            values.map(|value| column.span.scale(value)).collect()
        })
        .collect()
}

fn centred(values: &[f64]) -> Vec<f64> {
    let mean = stats::mean(values);
    values.iter().map(|value| value - mean).collect()
}
