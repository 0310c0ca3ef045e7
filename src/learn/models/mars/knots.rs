//! The best knot for one parent term and one feature.
//!
//! With `b` the parent, the pair of hinges at `t` spans the same as the line `b (x - lowest)` and the
//! hinge `b max(0, x - t)`. One pass from the highest `x` down updates the hinge's products with
//! itself, the residuals and the model's axes (Friedman 1991, equation 52), and ends at the line.

use super::forward::{Basis, DEPENDENT, Product};
use super::projection::{AXES, Block, Overlap, Path, Projection};
use crate::learn::models::white_box::columns::Entry;
use crate::learn::models::white_box::least_squares::clearly_above;
use crate::learn::simd::Arch;

/// The chance that a run of noise passes for a knot, in Friedman's rules for the spans.
const FALSE_ALARM: f64 = 0.05;
/// Marks a row where the parent is zero.
const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Knot {
    /// A row whose value is the knot, or `None` for the column's lowest value.
    pub row: Option<u32>,
    /// Whether it is the support's lowest value, so that the feature enters as a line.
    pub is_lowest: bool,
    /// The fall in squared error.
    pub gain: f64,
}

/// A parent term on the rows where it is not zero, which are its support.
pub struct Parent {
    /// Each row's place in the support.
    places: Vec<u32>,
    rows: Vec<u32>,
    /// `b`, `b²` and `b` times the residual.
    moments: Vec<[f64; 3]>,
    /// `b` times the axes that are new to this parent, a block of them at a time.
    blocks: Vec<Vec<Block>>,
    /// The fewest rows between two knots.
    min_span: usize,
    /// The fewest rows between a knot and either end.
    end_span: usize,
    /// The least share of a hinge's variance that must be new to the model.
    novelty: f64,
}

impl Parent {
    pub fn new(basis: &Basis, product: &Product, width: usize) -> Self {
        let values = &product.values;
        let rows: Vec<u32> =
            (0..values.len() as u32).filter(|&i| values[i as usize] > 0.0).collect();
        let mut places = vec![ABSENT; values.len()];
        (0..).zip(&rows).for_each(|(place, &row)| places[row as usize] = place);
        let support = || rows.iter().map(|&row| (row as usize, values[row as usize]));
        let block = |axes: &[Vec<f64>]| {
            let entry = |(row, b): (usize, f64)| {
                Block(std::array::from_fn(|i| axes.get(i).map_or(0.0, |axis| b * axis[row])))
            };
            support().map(entry).collect()
        };

        // Friedman's equations 43 and 45. Like earth, interactions keep thrice as far from the ends.
        let tests = (width * rows.len()) as f64;
        let min_span = ((tests / -(1.0 - FALSE_ALARM).ln()).log2() / 2.5) as usize;
        let end_span = (3.0 + (width as f64 / FALSE_ALARM).log2()) as usize;
        let end_span = if product.factors.is_empty() { end_span } else { 3 * end_span };
        Self {
            moments: support().map(|(row, b)| [b, b * b, b * basis.residuals[row]]).collect(),
            blocks: basis.axes[product.known_axes..].chunks(AXES).map(block).collect(),
            min_span: min_span.max(1),
            end_span: end_span.min((values.len() / 2).saturating_sub(1)).max(1),
            // As in earth, a small model spends no terms on knots close to those that it has.
            novelty: if basis.products.len() < 14 { 1e-2 } else { 1e-5 },
            places,
            rows,
        }
    }
}

/// Sums over the rows of a hinge `h` at one knot.
#[derive(Clone, Copy)]
struct Hinge {
    height: f64,
    /// Of `h`, `h b`, `h` times the residual, and `h²`.
    sum: f64,
    with_parent: f64,
    with_residuals: f64,
    square: f64,
}

/// The buffers of a search, which serve one feature after another.
#[derive(Default)]
pub struct Scanner {
    /// The places and heights of the support's rows, from the highest down. Only the first of the
    /// rows at the column's lowest value is there, and it has no place.
    places: Vec<u32>,
    heights: Vec<f64>,
    /// For each knot, the number of rows above it. The last is the lowest value.
    stops: Vec<u32>,
    hinges: Vec<Hinge>,
    coordinates: Vec<Block>,
}

impl Scanner {
    /// `heights` are the scaled values of the column's `entries`. `overlaps` are empty, or as the last
    /// search of this parent and column left them.
    pub fn best_knot(
        &mut self,
        level: Arch,
        parent: &Parent,
        entries: &[Entry],
        heights: &[f64],
        overlaps: &mut Vec<Overlap>,
    ) -> Option<Knot> {
        let count = self.gather(parent, entries, heights);
        if count == 0 || self.heights[0] == self.heights[count] {
            return None;
        }
        self.walk(parent, count);
        let path = Path { places: &self.places, heights: &self.heights, stops: &self.stops };
        overlaps.resize(self.stops.len(), Overlap::default());
        let coordinates = &mut self.coordinates;
        level.dispatch(Projection { path, blocks: &parent.blocks, coordinates, overlaps });
        let (index, gain) = self.choose(parent, overlaps);
        let place = self.places[self.stops[index] as usize];
        let row = (place != ABSENT).then(|| parent.rows[place as usize]);
        Some(Knot { row, is_lowest: index + 1 == self.stops.len(), gain })
    }

    /// Lists the support in order, and returns the index of the last row listed.
    fn gather(&mut self, parent: &Parent, entries: &[Entry], heights: &[f64]) -> usize {
        self.places.resize(parent.rows.len() + 1, 0);
        self.heights.resize(parent.rows.len() + 1, 0.0);
        let (kept_places, kept_heights) = (&mut self.places[..], &mut self.heights[..]);
        let mut count = 0;
        for (entry, &height) in entries.iter().zip(heights) {
            let place = parent.places[entry.row as usize];
            (kept_places[count], kept_heights[count]) = (place, height);
            count += usize::from(place != ABSENT);
        }
        (kept_places[count], kept_heights[count]) = (ABSENT, 0.0);
        count.min(parent.rows.len() - 1)
    }

    /// Places the knots, and sums their hinges.
    fn walk(&mut self, parent: &Parent, count: usize) {
        let heights = &self.heights[..=count];
        self.stops.clear();
        let mut stop = parent.end_span;
        while stop < count && stop + parent.end_span < parent.rows.len() {
            if heights[stop] == heights[count] {
                break;
            }
            let is_tied = heights[stop] == heights[stop - 1];
            self.stops.extend((!is_tied).then_some(stop as u32));
            stop += if is_tied { 1 } else { parent.min_span };
        }
        self.stops.push(count as u32);

        self.hinges.clear();
        let (mut slopes, mut sums, mut square, mut start) = ([0.0; 3], [0.0; 3], 0.0, 0);
        for stop in self.stops.iter().map(|&stop| stop as usize) {
            for (&place, pair) in self.places[start..stop].iter().zip(heights[start..].windows(2)) {
                let (fall, before) = (pair[0] - pair[1], sums[1]);
                for (i, moment) in parent.moments[place as usize].iter().enumerate() {
                    slopes[i] += moment;
                    sums[i] += fall * slopes[i];
                }
                square += fall * (before + sums[1]);
            }
            let ([sum, with_parent, with_residuals], height) = (sums, heights[stop]);
            self.hinges.push(Hinge { height, sum, with_parent, with_residuals, square });
            start = stop;
        }
    }

    /// The index and gain of the best knot. Of equals, the line wins, and then the highest knot.
    fn choose(&self, parent: &Parent, overlaps: &[Overlap]) -> (usize, f64) {
        let last = self.hinges.len() - 1;
        let line = self.hinges[last];
        let per_row = 1.0 / parent.places.len() as f64;
        let variance = |hinge: &Hinge| hinge.square - hinge.sum * hinge.sum * per_row;
        let outside = variance(&line) - overlaps[last].with_itself;
        // Subtraction leaves `outside` less exact than the test that a term passes when it is added.
        let inverse = if outside > 10.0 * DEPENDENT * line.square { 1.0 / outside } else { 0.0 };
        let line_gain = line.with_residuals * line.with_residuals * inverse;

        let mut best = (last, line_gain);
        for (index, (hinge, overlap)) in self.hinges[..last].iter().zip(overlaps).enumerate() {
            let with_line = hinge.square + (hinge.height - line.height) * hinge.with_parent
                - hinge.sum * line.sum * per_row
                - overlap.with_line;
            let along = with_line * inverse;
            let outside = variance(hinge) - overlap.with_itself - along * with_line;
            let reach = hinge.with_residuals - along * line.with_residuals;
            let gain = line_gain + reach * reach / outside;
            if clearly_above(gain, best.1) && outside > parent.novelty * variance(hinge) {
                best = (index, gain);
            }
        }
        best
    }
}
