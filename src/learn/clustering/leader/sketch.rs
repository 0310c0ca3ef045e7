//! Rows projected on a few orthonormal axes, which can only shorten the distances between them.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use pulp::{Simd, WithSimd};

use crate::learn::clustering::rows::{Real, Rows, middle};
use crate::learn::simd::Arch;
use crate::learn::{Matrix, Seed};

const AXES: usize = 96;
/// A panel is given up after any this many axes, if they rule out all its leaders.
const STAGE: usize = 16;
/// The leaders that are screened at once: a bit of a `u64` each.
pub const PANEL: usize = 64;
/// Rows farther than this many units from the origin would overflow f32, and are not screened.
const FARTHEST: f64 = 1e15;

pub struct Sketch {
    coordinates: [f32; AXES],
    /// No row within the threshold has a sketch at a larger computed squared distance.
    limit: f32,
}

pub struct Projection {
    /// Padded as the rows are.
    origin: Vec<f64>,
    /// The length that is 1 in a sketch.
    unit: f64,
    /// In multiples of `unit`.
    threshold: f64,
    /// An axis in each row.
    axes: Mat<f32>,
}

impl Projection {
    /// Finds axes near the principal ones of a sample. Poor axes would cost time, and change no result.
    pub fn new(features: &Matrix, threshold: f64) -> Self {
        let (mut origin, width) = (middle(features), features.width());
        let count = (features.rows() / 32).clamp(2 * AXES, 2048);
        let mut sample = Mat::from_fn(count, width, |row, column| {
            let value = features.column(column)[row * features.rows() / count] - origin[column];
            if value.is_finite() { value } else { 0.0 }
        });
        let unit = sample.norm_max().clamp(1e-100, 1e100);
        sample *= faer::Scale(1.0 / unit);

        // Sums of rows with random weights, then one step of subspace iteration.
        let mut rng = Seed::new(0).rng();
        let weights = Mat::from_fn(count, AXES.min(width), |_, _| rng.f64() - 0.5);
        let sums = sample.transpose() * weights;
        let mut axes = (sample.transpose() * (&sample * sums)).qr().compute_thin_Q();
        if !axes.is_all_finite() {
            axes = Mat::identity(width, axes.ncols());
        }
        origin.resize(Rows::<f64>::zeros(0, width).stride(), 0.0);
        let loading = |axis, column| {
            if axis < axes.ncols() && column < width { axes[(column, axis)] as f32 } else { 0.0 }
        };
        Self {
            axes: Mat::from_fn(AXES, origin.len(), loading),
            origin,
            unit,
            threshold: threshold / unit,
        }
    }

    /// `None` if a value is missing, or so large that its square is not a number.
    pub fn sketch(&self, level: Arch, rows: &Rows<f64>) -> Option<Vec<Sketch>> {
        level.dispatch(Project { projection: self, rows })
    }

    /// The [`Sketch::limit`] of a row that lies `norm` units from the origin.
    fn limit(&self, norm: f64) -> f32 {
        // Rounding moves each coordinate by at most (width + 2) ε/2 of the row's norm, and a row within
        // the threshold has a norm of at most `norm + threshold`. The constants cover underflow and the
        // rounding of the squared distance.
        let rounding =
            (AXES as f64).sqrt() * (self.origin.len() + 2) as f64 * f64::from(f32::EPSILON);
        let reach = self.threshold + rounding * (norm + self.threshold) + 1e-15;
        if norm + self.threshold < FARTHEST {
            (1.0001 * reach * reach) as f32
        } else {
            f32::INFINITY
        }
    }
}

struct Project<'a> {
    projection: &'a Projection,
    rows: &'a Rows<f64>,
}

impl WithSimd for Project<'_> {
    type Output = Option<Vec<Sketch>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { projection, rows } = self;
        let (count, stride, scale) = (rows.count(), rows.stride(), 1.0 / projection.unit);
        let (mut centred, mut limits) =
            (Rows::<f32>::zeros(count, stride), Vec::with_capacity(count));
        for at in 0..count {
            let norm = f64::squared_distance(simd, rows.get(at), &projection.origin).sqrt();
            if !norm.is_finite() {
                return None;
            }
            limits.push(projection.limit(norm * scale));
            // A row left at the origin is out of reach of all that have a finite limit.
            if norm * scale < 2.0 * FARTHEST {
                for ((cell, value), origin) in
                    centred.get_mut(at).iter_mut().zip(rows.get(at)).zip(&projection.origin)
                {
                    *cell = ((value - origin) * scale) as f32;
                }
            }
        }
        let mut coordinates = vec![[0.0; AXES]; count];
        let product =
            MatMut::from_column_major_slice_mut(coordinates.as_flattened_mut(), AXES, count);
        let centred = MatRef::from_column_major_slice(centred.values(), stride, count);
        matmul(product, Accum::Replace, &projection.axes, centred, 1.0, Par::Seq);
        Some(
            coordinates
                .into_iter()
                .zip(limits)
                .map(|(coordinates, limit)| Sketch { coordinates, limit })
                .collect(),
        )
    }
}

/// The sketches of some leaders, an axis at a time.
#[repr(align(64))]
pub struct Panel([[f32; PANEL]; AXES]);

impl Panel {
    /// Empty places lie out of reach.
    pub fn new() -> Self {
        Self([[100.0 * FARTHEST as f32; PANEL]; AXES])
    }

    pub fn set(&mut self, place: usize, sketch: &Sketch) {
        self.0.iter_mut().zip(sketch.coordinates).for_each(|(axis, value)| axis[place] = value);
    }

    /// A bit for each place whose leader may be within the threshold.
    #[inline(always)]
    pub fn screen<S: Simd>(&self, simd: S, sketch: &Sketch) -> u64 {
        let mut squares = [0.0; PANEL];
        let sums = S::as_mut_simd_f32s(&mut squares).0;
        for (axes, coordinates) in
            self.0.as_chunks::<STAGE>().0.iter().zip(sketch.coordinates.as_chunks::<STAGE>().0)
        {
            for (axis, &coordinate) in axes.iter().zip(coordinates) {
                let coordinate = simd.splat_f32s(coordinate);
                for (sum, &leaders) in sums.iter_mut().zip(S::as_simd_f32s(axis).0) {
                    let gap = simd.sub_f32s(coordinate, leaders);
                    *sum = simd.mul_add_e_f32s(gap, gap, *sum);
                }
            }
            let mut least = sums[0];
            for &sum in &sums[1..] {
                least = simd.min_f32s(least, sum);
            }
            if simd.reduce_min_f32s(least) > sketch.limit {
                return 0;
            }
        }
        let mut bits = 0;
        for (place, &square) in squares.iter().enumerate() {
            bits |= u64::from(square <= sketch.limit) << place;
        }
        bits
    }
}
