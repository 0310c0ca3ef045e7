//! Dot products and distances between a few points of a grid and a panel of [`LANES`] points.

use bytemuck::{cast, cast_slice};
use rayon::prelude::*;

use super::grid::{Grid, TASK};
use super::lanes::{Kernel, LANES, Lanes, Level, Pair, flatten, vectorized};

/// The points that meet a panel together, so that each of its loads serves them all.
pub const BATCH: usize = 4;

/// A grid that is also held by panel: [`LANES`] points side by side, the last panel padded with zeros.
pub struct Panels {
    grid: Grid,
    /// For each panel, a [`Pair`] of each point at a time.
    columns: Vec<Lanes>,
    norms: Vec<Lanes>,
    /// For each panel, the fours of coordinates that are not zero in all its points.
    filled: Vec<Vec<u32>>,
}

impl Panels {
    /// For a small grid.
    pub fn of(level: Level, grid: Grid) -> Self {
        let mut panels = Self::blank(grid);
        let Self { grid, columns, norms, filled } = &mut panels;
        fill(level, grid.values(), grid.width(), columns, norms, filled);
        panels
    }

    /// Takes the points of `source` in the given order.
    pub fn ordered(level: Level, source: &Grid, order: &[usize]) -> Self {
        let width = source.width();
        let mut panels = Self::blank(Grid::zeros(order.len(), width));
        let tasks = (
            order.par_chunks(TASK),
            panels.grid.values_mut().par_chunks_mut(TASK * width),
            panels.columns.par_chunks_mut(TASK / LANES * width / 2),
            panels.norms.par_chunks_mut(TASK / LANES),
            panels.filled.par_chunks_mut(TASK / LANES),
        );
        tasks.into_par_iter().for_each(|(order, values, columns, norms, filled)| {
            for (row, &point) in values.chunks_exact_mut(width).zip(order) {
                row.copy_from_slice(source.point(point));
            }
            fill(level, values, width, columns, norms, filled);
        });
        panels
    }

    fn blank(grid: Grid) -> Self {
        let panels = grid.len().div_ceil(LANES);
        let zeros = |count| vec![Lanes::splat(0); count];
        Self {
            columns: zeros(panels * grid.width() / 2),
            norms: zeros(panels),
            filled: vec![Vec::new(); panels],
            grid,
        }
    }

    pub fn len(&self) -> usize {
        self.grid.len()
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> &[Lanes] {
        let pairs = self.grid.width() / 2;
        &self.columns[panel * pairs..][..pairs]
    }

    /// The squared length of each point.
    #[inline(always)]
    pub fn norms(&self) -> &[i32] {
        flatten(&self.norms)
    }

    /// A panel against the points of another grid of the same width.
    #[inline(always)]
    pub fn tile_with<'a>(&'a self, grid: &'a Grid, panel: usize) -> Tile<'a> {
        Tile {
            rows: cast_slice(grid.values()),
            columns: self.panel(panel).as_chunks().0,
            filled: &self.filled[panel],
        }
    }

    /// A panel against the points of this grid.
    #[inline(always)]
    pub fn tile(&self, panel: usize) -> DistanceTile<'_> {
        DistanceTile {
            tile: self.tile_with(&self.grid, panel),
            norms: self.norms(),
            panel_norms: self.norms[panel],
        }
    }
}

fn fill(
    level: Level,
    values: &[i16],
    width: usize,
    columns: &mut [Lanes],
    norms: &mut [Lanes],
    filled: &mut [Vec<u32>],
) {
    let panels = values.chunks(LANES * width).zip(columns.chunks_mut(width / 2));
    for ((rows, columns), (norms, filled)) in panels.zip(norms.iter_mut().zip(filled)) {
        for (lane, row) in (0..LANES).zip(rows.chunks_exact(width)) {
            for (column, &pair) in columns.iter_mut().zip(row.as_chunks::<2>().0) {
                column.0[lane] = cast(pair);
            }
        }
        filled.reserve(width / 4);
        vectorized!(level, |simd| for (index, &[a, b]) in (0..).zip(columns.as_chunks().0) {
            let squares = a.dot_pairs(simd, a).add(simd, b.dot_pairs(simd, b));
            *norms = norms.add(simd, squares);
            if Lanes::splat(1).any_at_most(simd, squares) {
                filled.push(index);
            }
        });
    }
}

/// The points of a grid against one panel, two pairs of coordinates at a time.
#[derive(Clone, Copy)]
pub struct Tile<'a> {
    rows: &'a [[Pair; 2]],
    columns: &'a [[Lanes; 2]],
    /// The indices of the columns that are not all zero.
    filled: &'a [u32],
}

impl Tile<'_> {
    /// The dot products of each of some points with the points of the panel.
    #[inline(always)]
    pub fn dots(self, simd: impl Kernel, points: [usize; BATCH]) -> [Lanes; BATCH] {
        if self.filled.len() == self.columns.len() {
            self.dots_over(simd, points, 0..self.columns.len())
        } else {
            self.dots_over(simd, points, self.filled.iter().map(|&index| index as usize))
        }
    }

    #[inline(always)]
    fn dots_over(
        self,
        simd: impl Kernel,
        points: [usize; BATCH],
        indices: impl Iterator<Item = usize>,
    ) -> [Lanes; BATCH] {
        let length = self.columns.len();
        let mut rows = [self.rows; BATCH];
        for (row, point) in rows.iter_mut().zip(points) {
            *row = &self.rows[point * length..][..length];
        }
        let mut dots = [Lanes::splat(0); BATCH];
        for index in indices {
            for (offset, column) in self.columns[index].iter().enumerate() {
                for (dot, row) in dots.iter_mut().zip(rows) {
                    *dot = dot
                        .add(simd, column.dot_pairs(simd, Lanes::splat_pair(row[index][offset])));
                }
            }
        }
        dots
    }
}

/// A [`Tile`] with the squared lengths that turn dot products into distances.
pub struct DistanceTile<'a> {
    tile: Tile<'a>,
    norms: &'a [i32],
    panel_norms: Lanes,
}

impl DistanceTile<'_> {
    /// The squared distances from each of some points to the points of the panel.
    #[inline(always)]
    pub fn distances(&self, simd: impl Kernel, points: [usize; BATCH]) -> [Lanes; BATCH] {
        let mut values = self.tile.dots(simd, points);
        for (value, point) in values.iter_mut().zip(points) {
            let norms = self.panel_norms.add(simd, Lanes::splat(self.norms[point]));
            *value = norms.sub(simd, value.add(simd, *value));
        }
        values
    }
}
