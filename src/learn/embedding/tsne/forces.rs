//! The attraction and repulsion on each point, and the divergence whose gradient they make up.
//!
//! With `ν = D - 1` degrees of freedom, a pair at distance `d` has the closeness `w = 1 / (1 + d²/ν)`
//! and the similarity `w^((ν + 1) / 2)`.

use std::array::from_fn;

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::affinities::{Affinities, Link};
use super::tree::{Point, Tree};
use crate::learn::simd::Arch;

/// The sums of one point over all others.
#[derive(Clone, Copy)]
pub struct Force<const D: usize> {
    /// Of affinity times closeness times the offset from the other.
    pub attraction: [f32; D],
    /// Of similarity times closeness times the offset from the other.
    pub repulsion: [f32; D],
    pub similarity: f32,
}

/// A map at one step.
#[derive(Clone, Copy)]
pub struct Field<'a, const D: usize> {
    pub affinities: &'a Affinities,
    pub tree: &'a Tree<D>,
    /// In the order of the tree.
    pub points: &'a [Point<D>],
    /// In the order of the rows.
    pub positions: &'a [[f32; D]],
}

impl<const D: usize> Field<'_, D> {
    /// The forces on the points of each group, and the sum of all similarities.
    pub fn forces(self, level: Arch, angle: f32) -> (Vec<Vec<Force<D>>>, f64) {
        let of_group = |sources: &mut Sources<D>, group| {
            level.dispatch(GroupForces { field: self, group, angle, sources })
        };
        let forces: Vec<_> =
            (0..self.tree.groups()).into_par_iter().map_init(Sources::new, of_group).collect();
        let total = forces.iter().flatten().map(|force| f64::from(force.similarity)).sum();
        (forces, total)
    }

    /// The Kullback-Leibler divergence, given the sum of all similarities.
    pub fn divergence(self, similarity: f64) -> f64 {
        let freedom = (D - 1) as f64;
        let of_row = |(links, here): (&Vec<Link>, &[f32; D])| -> f64 {
            let term = |&Link { other, weight }| {
                let gaps = here.iter().zip(self.positions[other as usize]);
                let base = 1.0 + gaps.map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>() / freedom;
                let dissimilarity = if D == 2 { base } else { base * base.sqrt() };
                f64::from(weight) * (f64::from(weight) * similarity * dissimilarity).ln()
            };
            links.iter().map(term).sum()
        };
        let sums: Vec<f64> =
            self.affinities.rows.par_iter().zip(self.positions).map(of_row).collect();
        sums.iter().sum::<f64>().max(0.0)
    }
}

/// Weighted positions, laid out for vector loads.
struct Sources<const D: usize> {
    axes: [Vec<f32>; D],
    weights: Vec<f32>,
}

impl<const D: usize> Sources<D> {
    fn new() -> Self {
        Self { axes: from_fn(|_| Vec::new()), weights: Vec::new() }
    }

    /// Makes room for `count` sources, and for those of no weight that fill the last vector.
    #[inline(always)]
    fn reserve(&mut self, count: usize, lanes: usize) {
        if self.weights.len() < count + lanes {
            self.axes
                .iter_mut()
                .chain([&mut self.weights])
                .for_each(|values| values.resize(2 * (count + lanes), 0.0));
        }
    }

    #[inline(always)]
    fn set(&mut self, index: usize, position: [f32; D], weight: f32) {
        self.reserve(index, 1);
        self.axes.iter_mut().zip(position).for_each(|(axis, value)| axis[index] = value);
        self.weights[index] = weight;
    }

    /// Sets the first sources to the rows that `links` names.
    #[inline(always)]
    fn gather(&mut self, links: &[Link], positions: &[[f32; D]]) {
        self.reserve(links.len(), 0);
        self.weights.iter_mut().zip(links).for_each(|(weight, link)| *weight = link.weight);
        let mut axes = self.axes.each_mut().map(|axis| &mut axis[..links.len()]);
        for (index, link) in links.iter().enumerate() {
            axes.iter_mut()
                .zip(positions[link.other as usize])
                .for_each(|(axis, value)| axis[index] = value);
        }
    }

    /// Ends the list after `count` sources, and returns its length in vectors.
    #[inline(always)]
    fn close<S: Simd>(&mut self, count: usize) -> usize {
        self.reserve(count, S::F32_LANES);
        self.weights[count..count + S::F32_LANES].fill(0.0);
        count.div_ceil(S::F32_LANES)
    }

    /// The attraction on a position, or with `REPEL` the repulsion and the sum of similarities.
    #[inline(always)]
    fn act_on<S: Simd, const REPEL: bool>(
        &self,
        simd: S,
        vectors: usize,
        position: [f32; D],
    ) -> ([f32; D], f32) {
        let axes: [_; D] = from_fn(|axis| &S::as_simd_f32s(&self.axes[axis]).0[..vectors]);
        let weights = &S::as_simd_f32s(&self.weights).0[..vectors];
        let (zero, freedom) = (simd.splat_f32s(0.0), simd.splat_f32s((D - 1) as f32));
        let here = position.map(|value| simd.splat_f32s(value));
        let (mut force, mut similarities) = ([zero; D], zero);
        for (at, &(mut weight)) in weights.iter().enumerate() {
            let (mut gaps, mut squared) = (here, freedom);
            for (gap, axis) in gaps.iter_mut().zip(axes) {
                *gap = simd.sub_f32s(*gap, axis[at]);
                squared = simd.mul_add_e_f32s(*gap, *gap, squared);
            }
            let closeness = simd.div_f32s(freedom, squared);
            if REPEL {
                weight = simd.mul_f32s(weight, closeness);
                if D == 3 {
                    weight = simd.mul_f32s(weight, simd.sqrt_f32s(closeness));
                }
                similarities = simd.add_f32s(similarities, weight);
            }
            let strength = simd.mul_f32s(weight, closeness);
            for (force, gap) in force.iter_mut().zip(gaps) {
                *force = simd.mul_add_e_f32s(strength, gap, *force);
            }
        }
        let mut sums = [0.0; D];
        for (sum, force) in sums.iter_mut().zip(force) {
            *sum = simd.reduce_sum_f32s(force);
        }
        (sums, simd.reduce_sum_f32s(similarities))
    }
}

struct GroupForces<'a, const D: usize> {
    field: Field<'a, D>,
    group: usize,
    angle: f32,
    sources: &'a mut Sources<D>,
}

impl<const D: usize> WithSimd for GroupForces<'_, D> {
    type Output = Vec<Force<D>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { field, group, angle, sources } = self;
        let members = &field.points[field.tree.members(group)];
        let mut count = 0;
        let mut add = |position, mass| {
            sources.set(count, position, mass);
            count += 1;
        };
        field.tree.walk(group, field.points, angle, &mut add);
        members.iter().for_each(|member| add(member.position, 1.0));
        let vectors = sources.close::<S>(count);

        let mut forces = Vec::with_capacity(members.len());
        for (own, member) in (count - members.len()..).zip(members) {
            prefetch(&field.affinities.rows[member.row as usize]);
            // A point does not repel itself.
            sources.weights[own] = 0.0;
            let (repulsion, similarity) = sources.act_on::<S, true>(simd, vectors, member.position);
            sources.weights[own] = 1.0;
            forces.push(Force { attraction: [0.0; D], repulsion, similarity });
        }
        for (force, member) in forces.iter_mut().zip(members) {
            let links = &field.affinities.rows[member.row as usize];
            sources.gather(links, field.positions);
            let vectors = sources.close::<S>(links.len());
            force.attraction = sources.act_on::<S, false>(simd, vectors, member.position).0;
        }
        forces
    }
}

/// Asks for links ahead of their use, since each row's lie in a place that the processor cannot guess.
#[inline(always)]
fn prefetch(links: &[Link]) {
    links.chunks(64 / size_of::<Link>()).for_each(crate::learn::simd::prefetch);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_lanes_ignore_what_lies_past_the_end() {
        let mut sources = Sources::new();
        (0..40).for_each(|index| sources.set(index, [2.0, 1.0, 1.0], 1.0));
        let vectors = sources.close::<pulp::Scalar512b>(19);
        // At a squared distance of 6 the closeness is 1/4, and the similarity 1/8.
        let found = sources.act_on::<_, true>(pulp::Scalar512b, vectors, [0.0; 3]);
        assert_eq!(found, ([-2.0, -1.0, -1.0].map(|offset| offset * 19.0 / 32.0), 19.0 / 8.0));
    }
}
