//! A k-d order of the points, in which each panel fits a small box along the sketch's leading axes.

use super::grid::{Grid, TASK};
use super::lanes::{Kernel, LANES, Lanes};
use super::sketch::AXIS_STEP;

/// The leading axes that order the points and make up the boxes.
pub const BOX_AXES: usize = AXIS_STEP;

/// A point's place along the leading axes.
type Corner = [i16; BOX_AXES];

/// The point at each position, and the box around each panel of positions.
pub fn order_into_panels(sketch: &Grid) -> (Vec<usize>, Vec<Bounds>) {
    let mut corners: Vec<_> =
        (0..sketch.len()).map(|point| (corner(sketch, point), point)).collect();
    arrange(&mut corners);
    let boxes = corners
        .chunks(LANES)
        .map(|panel| Bounds::around(panel.iter().map(|&(at, _)| Bounds::at(at))));
    (corners.iter().map(|&(_, point)| point).collect(), boxes.collect())
}

fn corner(sketch: &Grid, point: usize) -> Corner {
    let coordinates = &sketch.point(point)[..BOX_AXES];
    std::array::from_fn(|axis| coordinates[axis])
}

/// Where a run of panels is cut in two, both to order the points and to sweep them.
pub fn half(panels: usize) -> usize {
    panels / 2
}

/// Orders points so that each half, down to single panels, lies to one side along its most varied axis.
fn arrange(points: &mut [(Corner, usize)]) {
    if points.len() <= LANES {
        return;
    }
    let sample = points.iter().step_by(points.len().div_ceil(64));
    let count = sample.len() as f32;
    let (mut sums, mut squares) = ([0.0; BOX_AXES], [0.0; BOX_AXES]);
    for (corner, _) in sample {
        for axis in 0..BOX_AXES {
            let offset = f32::from(corner[axis] - points[0].0[axis]);
            sums[axis] += offset;
            squares[axis] += offset * offset;
        }
    }
    let spread = |axis: usize| squares[axis] - sums[axis] * sums[axis] / count;
    let axis =
        (0..BOX_AXES).fold(0, |best, axis| if spread(axis) > spread(best) { axis } else { best });

    let middle = half(points.len().div_ceil(LANES)) * LANES;
    points.select_nth_unstable_by_key(middle, |(corner, _)| corner[axis]);
    let (left, right) = points.split_at_mut(middle);
    if middle >= TASK {
        rayon::join(|| arrange(left), || arrange(right));
    } else {
        arrange(left);
        arrange(right);
    }
}

/// A box along the leading axes.
#[derive(Clone, Copy)]
pub struct Bounds {
    low: Corner,
    high: Corner,
}

impl Bounds {
    fn at(corner: Corner) -> Self {
        Self { low: corner, high: corner }
    }

    pub fn around(parts: impl Iterator<Item = Self>) -> Self {
        parts.fold(Self { low: [i16::MAX; _], high: [i16::MIN; _] }, |all, part| Self {
            low: std::array::from_fn(|axis| all.low[axis].min(part.low[axis])),
            high: std::array::from_fn(|axis| all.high[axis].max(part.high[axis])),
        })
    }

    /// The squared distance to another box.
    pub fn gap(&self, other: &Self) -> i32 {
        let gap = |axis: usize| {
            (self.low[axis] - other.high[axis]).max(other.low[axis] - self.high[axis]).max(0)
        };
        (0..BOX_AXES).map(|axis| i32::from(gap(axis)).pow(2)).sum()
    }

    /// The squared distance to each point of a panel of the sketch.
    #[inline(always)]
    pub fn gaps<K: Kernel>(&self, simd: K, panel: &[Lanes]) -> Lanes {
        let mut sums = Lanes::splat(0);
        for ((&low, &high), &at) in
            self.low.as_chunks().0.iter().zip(self.high.as_chunks().0).zip(&panel[..BOX_AXES / 2])
        {
            let inside =
                at.max_pairs(simd, Lanes::splat_pair(low)).min_pairs(simd, Lanes::splat_pair(high));
            let gap = at.sub_pairs(simd, inside);
            sums = sums.add(simd, gap.dot_pairs(simd, gap));
        }
        sums
    }
}
