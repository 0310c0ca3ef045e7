//! A binary space partition of the map, for the approximation of Barnes and Hut (1986).
//!
//! The tree is walked once for a whole group of nearby points. Its shape may be some steps old: boxes
//! and centres are measured anew at every step, so an old shape costs time and never accuracy.

use std::array::from_fn;
use std::ops::Range;

/// The most points of a cell that is not split.
const LEAF: usize = 6;
/// The most points that share one walk.
const GROUP: usize = 64;
/// The kernel is flat at distances below 1, so cells look this much farther away, squared, than they are.
const FLATNESS: f32 = 0.25;

/// A point of the map and the state of its descent.
#[derive(Clone, Copy)]
pub struct Point<const D: usize> {
    pub position: [f32; D],
    pub velocity: [f32; D],
    pub gain: [f32; D],
    pub row: u32,
}

#[derive(Clone, Copy)]
pub struct Bounds<const D: usize> {
    pub low: [f32; D],
    pub high: [f32; D],
}

impl<const D: usize> Bounds<D> {
    fn of(points: &[Point<D>]) -> Self {
        let empty = Self { low: [f32::INFINITY; D], high: [f32::NEG_INFINITY; D] };
        points.iter().fold(empty, |bounds, point| {
            bounds.union(Self { low: point.position, high: point.position })
        })
    }

    fn union(self, other: Self) -> Self {
        Self {
            low: from_fn(|axis| -larger(-self.low[axis], -other.low[axis])),
            high: from_fn(|axis| larger(self.high[axis], other.high[axis])),
        }
    }

    #[inline(always)]
    fn squared_distance(&self, position: [f32; D]) -> f32 {
        let gap = |axis: usize| {
            larger(larger(self.low[axis] - position[axis], position[axis] - self.high[axis]), 0.0)
        };
        (0..D).map(|axis| gap(axis) * gap(axis)).sum()
    }
}

/// One instruction, which `f32::max` is not, for the sake of NaN.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Cells are stored depth first, so a cell's first child follows it.
#[derive(Clone, Copy)]
struct Cell<const D: usize> {
    centre: [f32; D],
    /// The square of the distance from the centre to the farthest corner.
    reach: f32,
    first: u32,
    count: u32,
    /// The first cell that is not a descendant.
    next: u32,
}

impl<const D: usize> Cell<D> {
    fn points(&self) -> Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }
}

#[derive(Default)]
pub struct Tree<const D: usize> {
    cells: Vec<Cell<D>>,
    bounds: Vec<Bounds<D>>,
    /// The cells whose points share a walk. In order, they hold every point once.
    groups: Vec<usize>,
}

impl<const D: usize> Tree<D> {
    /// Takes a new shape, and reorders the points so that each cell's are adjacent.
    pub fn rebuild(&mut self, points: &mut [Point<D>]) {
        self.cells.clear();
        self.bounds.clear();
        self.groups.clear();
        self.split(points, 0, usize::MAX);
    }

    fn split(&mut self, points: &mut [Point<D>], first: usize, parent_count: usize) {
        let (index, count, bounds) = (self.cells.len(), points.len(), Bounds::of(points));
        self.cells.push(Cell {
            centre: [0.0; D],
            reach: 0.0,
            first: first as u32,
            count: count as u32,
            next: 0,
        });
        self.bounds.push(bounds);
        if count <= GROUP && parent_count > GROUP {
            self.groups.push(index);
        }
        if count > LEAF {
            let extent = |axis: usize| bounds.high[axis] - bounds.low[axis];
            let axis = (0..D).max_by(|&a, &b| extent(a).total_cmp(&extent(b))).unwrap_or(0);
            let middle = bounds.low[axis].midpoint(bounds.high[axis]);
            let mut below = 0;
            for at in 0..count {
                let is_below = points[at].position[axis] < middle;
                points.swap(below, at);
                below += usize::from(is_below);
            }
            // Points on one spot are simply halved.
            let cut = if below == 0 || below == count { count / 2 } else { below };
            self.split(&mut points[..cut], first, count);
            self.split(&mut points[cut..], first + cut, count);
        }
        self.cells[index].next = self.cells.len() as u32;
    }

    /// Measures every cell where its points now are.
    pub fn refit(&mut self, points: &[Point<D>]) {
        for index in (0..self.cells.len()).rev() {
            let cell = self.cells[index];
            let (bounds, sum): (_, [f32; D]) = if cell.count as usize <= LEAF {
                let points = &points[cell.points()];
                (
                    Bounds::of(points),
                    from_fn(|axis| points.iter().map(|point| point.position[axis]).sum()),
                )
            } else {
                let (left, right) = (index + 1, self.cells[index + 1].next as usize);
                let moment = |child: usize, axis: usize| {
                    self.cells[child].centre[axis] * self.cells[child].count as f32
                };
                (
                    self.bounds[left].union(self.bounds[right]),
                    from_fn(|axis| moment(left, axis) + moment(right, axis)),
                )
            };
            let centre = sum.map(|sum| sum / cell.count as f32);
            let farthest = |axis: usize| {
                larger(centre[axis] - bounds.low[axis], bounds.high[axis] - centre[axis])
            };
            let reach = (0..D).map(|axis| farthest(axis).powi(2)).sum();
            (self.cells[index], self.bounds[index]) = (Cell { centre, reach, ..cell }, bounds);
        }
    }

    /// The centre and the bounds of the whole map.
    pub fn root(&self) -> ([f32; D], Bounds<D>) {
        (self.cells[0].centre, self.bounds[0])
    }

    pub fn groups(&self) -> usize {
        self.groups.len()
    }

    pub fn members(&self, group: usize) -> Range<usize> {
        self.cells[self.groups[group]].points()
    }

    /// Visits positions and masses that stand for all points outside a group.
    ///
    /// A cell counts as one mass if its radius is less than `angle` times its distance from the group.
    #[inline(always)]
    pub fn walk(
        &self,
        group: usize,
        points: &[Point<D>],
        angle: f32,
        mut visit: impl FnMut([f32; D], f32),
    ) {
        let own = self.groups[group];
        let (bounds, mut index) = (self.bounds[own], 0);
        while let Some(cell) = self.cells.get(index) {
            let holds_group = (index..cell.next as usize).contains(&own);
            if !holds_group
                && cell.reach < angle * angle * (bounds.squared_distance(cell.centre) + FLATNESS)
            {
                visit(cell.centre, cell.count as f32);
                index = cell.next as usize;
            } else if index == own {
                index = cell.next as usize;
            } else {
                if cell.count as usize <= LEAF {
                    points[cell.points()].iter().for_each(|point| visit(point.position, 1.0));
                }
                index += 1;
            }
        }
    }
}
