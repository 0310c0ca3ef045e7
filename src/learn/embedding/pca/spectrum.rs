//! The leading eigenvectors of the Gram matrix, by the cheapest method that is accurate.

use faer::{Mat, MatRef};

use super::centred::{Centred, Precision};
use crate::learn::linalg::{add_product, product, symmetric_eigen};
use crate::learn::{LearnError, Seed};

/// A Ritz vector has converged when its residual is this share of its eigenvalue.
const TOLERANCE: f64 = 1e-7;
/// The same with products in f32, which cannot give more.
const SINGLE_TOLERANCE: f64 = 1e-5;

/// The iteration gives up when its basis is wider than the Gram matrix divided by this.
const WIDEST_BASIS: usize = 3;

#[derive(Clone, Copy)]
pub enum Wanted {
    Count(usize),
    Share { share: f64, most: usize },
}

impl Wanted {
    /// How many of some descending shares of the variance to keep; `None` if they are too few.
    fn among(self, shares: &[f64]) -> Option<usize> {
        match self {
            Self::Count(count) => (count <= shares.len()).then_some(count),
            Self::Share { share, most } => {
                let mut explained = 0.0;
                (1..).zip(shares).find_map(|(count, part)| {
                    explained += part;
                    // The slack lets a share of 1 stop at the rank.
                    (explained >= share - 1e-13 || count == most).then_some(count)
                })
            }
        }
    }
}

pub struct Spectrum {
    /// Eigenvalues over the trace, descending.
    pub shares: Vec<f64>,
    pub vectors: Mat<f64>,
}

impl Spectrum {
    /// `trace` is that of the Gram matrix.
    pub fn leading(data: &Centred, trace: f64, wanted: Wanted) -> Result<Self, LearnError> {
        let (side, length) = (data.side() as f64, data.length() as f64);
        // A block must be wider than any run of equal eigenvalues that is wanted.
        let block = match wanted {
            Wanted::Count(count) => (count + 4).next_multiple_of(8),
            Wanted::Share { .. } => 96,
        };
        // Rough costs in multiplications; the iteration takes about ten passes over the data.
        let direct_cost = length * side * side + 20.0 * side.powi(3);
        let iterative_cost = 10.0 * length * side * (4.0 * block as f64 + 40.0);
        let has_room = 8 * block <= data.side() / WIDEST_BASIS;
        if iterative_cost < direct_cost
            && has_room
            && let Some(spectrum) = Self::iterate(data, trace, wanted, block)?
        {
            return Ok(spectrum);
        }
        Self::direct(data, wanted)
    }

    pub fn direct(data: &Centred, wanted: Wanted) -> Result<Self, LearnError> {
        let gram = data.gram();
        // Its own trace has the same rounding, so the shares add up to 1.
        let scale = faer::Scale(1.0 / gram.diagonal().column_vector().sum());
        let all = Self::of((gram * scale).as_ref())?;
        let count = wanted.among(&all.shares).unwrap_or(all.shares.len());
        Ok(all.first(count))
    }

    /// Block Lanczos with full reorthogonalisation (Golub and Underwood 1977), which never forms the
    /// Gram matrix. `None` if the basis grows so large that the direct method is cheaper.
    pub fn iterate(
        data: &Centred,
        trace: f64,
        wanted: Wanted,
        block: usize,
    ) -> Result<Option<Self>, LearnError> {
        let (side, scale) = (data.side(), faer::Scale(1.0 / trace));
        let tolerance = match data.precision {
            Precision::Single => SINGLE_TOLERANCE,
            Precision::Double => TOLERANCE,
        };
        let mut rng = Seed::new(0).rng();
        let mut next = Mat::from_fn(side, block, |_, _| rng.f64() - 0.5).qr().compute_thin_Q();
        let (mut basis, mut projected) = (Mat::<f64>::zeros(side, 0), Mat::<f64>::new());
        while basis.ncols() + block <= side / WIDEST_BASIS {
            let (old, size) = (basis.ncols(), basis.ncols() + block);
            basis.resize_with(side, size, |row, column| next[(row, column - old)]);
            let mut rest = data.gram_times(next.as_ref()) * scale;
            let overlaps = remove_span(&mut rest, basis.as_ref());
            projected.resize_with(size, size, |row, column| {
                row.checked_sub(old).map_or(0.0, |row| overlaps[(column, row)])
            });

            let ritz = Self::of(projected.as_ref())?;
            if let Some(count) = wanted.among(&ritz.shares) {
                // Only the newest block has images outside the basis.
                let residuals = product(rest.as_ref(), ritz.vectors.get(old.., ..count));
                let converged = |(residual, share): (faer::ColRef<f64>, &f64)| {
                    residual.norm_l2() <= tolerance * share + 1e-15
                };
                if residuals.col_iter().zip(&ritz.shares).all(converged) {
                    let Self { shares, vectors } = ritz.first(count);
                    return Ok(Some(Self {
                        shares,
                        vectors: product(basis.as_ref(), vectors.as_ref()),
                    }));
                }
            }
            // Where `rest` is only rounding error, one round leaves it far from orthogonal to the basis.
            next = rest.qr().compute_thin_Q();
            remove_span(&mut next, basis.as_ref());
            next = next.qr().compute_thin_Q();
        }
        Ok(None)
    }

    /// The whole spectrum of a matrix that has been divided by the trace of the Gram matrix.
    fn of(matrix: MatRef<f64>) -> Result<Self, LearnError> {
        let (values, vectors) = symmetric_eigen(matrix)?;
        let shares = values.iter().rev().map(|value| value.clamp(0.0, 1.0)).collect();
        Ok(Self { shares, vectors: vectors.reverse_cols().to_owned() })
    }

    fn first(mut self, count: usize) -> Self {
        self.shares.truncate(count);
        self.vectors.truncate(self.vectors.nrows(), count);
        self
    }
}

/// Takes from `vectors` their parts along an orthonormal `basis`, and returns the sizes of those parts.
fn remove_span(vectors: &mut Mat<f64>, basis: MatRef<f64>) -> Mat<f64> {
    let overlaps = product(basis.transpose(), vectors.as_ref());
    add_product(vectors.as_mut(), -1.0, basis, overlaps.as_ref());
    overlaps
}
