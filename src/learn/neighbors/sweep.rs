//! Takes every pair of points through a [`Screen`] once, near ones first, on all threads.
//!
//! Tasks that run at the same time own different points, so nothing is locked, and each point meets
//! its candidates in the same order on any number of threads.

use std::ops::Range;

use super::boxes::half;
use super::lanes::{Kernel, LANES, Lanes, vectorized};
use super::screen::{BLOCK, CLOSED, Hit, Screen, Survivors};
use crate::learn::simd::set_bits;

/// What a search does with the pairs that the screen lets through.
pub trait Collector: Sync {
    /// What it keeps for each point.
    type State: Send;

    /// Offers the point at `position` another that was within its `limit`, as a position and a squared
    /// distance on the grid. The limit may be lowered.
    fn offer<K: Kernel>(
        &self,
        simd: K,
        position: usize,
        state: &mut Self::State,
        limit: &mut i32,
        other: (usize, i32),
    );
}

/// Offers each point all others within its limit. `limits` go by panel and `states` by position.
pub fn sweep<C: Collector>(
    screen: &Screen,
    collector: &C,
    limits: &mut [Lanes],
    states: &mut [C::State],
) {
    Sweep { screen, collector }.within(Run { first: 0, limits, states });
}

/// Consecutive panels, with the right to change their points.
struct Run<'a, S> {
    first: usize,
    limits: &'a mut [Lanes],
    states: &'a mut [S],
}

impl<S> Run<'_, S> {
    fn panels(&self) -> Range<usize> {
        self.first..self.first + self.limits.len()
    }

    fn is_block(&self) -> bool {
        self.limits.len() <= BLOCK
    }

    fn widest_limit(&self) -> i32 {
        self.limits.iter().flat_map(|limits| limits.0).fold(CLOSED, i32::max)
    }

    fn halves(&mut self) -> (Run<'_, S>, Run<'_, S>) {
        let middle = half(self.limits.len());
        let (limits, states) =
            (self.limits.split_at_mut(middle), self.states.split_at_mut(middle * LANES));
        (
            Run { first: self.first, limits: limits.0, states: states.0 },
            Run { first: self.first + middle, limits: limits.1, states: states.1 },
        )
    }

    /// Offers `other` to the point at `position`, which is in this run.
    #[inline(always)]
    fn offer(
        &mut self,
        simd: impl Kernel,
        collector: &impl Collector<State = S>,
        position: usize,
        other: (usize, i32),
    ) {
        let index = position - self.first * LANES;
        let limit = &mut self.limits[index / LANES].0[index % LANES];
        collector.offer(simd, position, &mut self.states[index], limit, other);
    }

    /// Offers each pair in `hits` to its end in this run: that in `panel` if `IN_PANEL`, else the other.
    #[inline(always)]
    fn take<const IN_PANEL: bool>(
        &mut self,
        simd: impl Kernel,
        collector: &impl Collector<State = S>,
        panel: usize,
        hits: &[Hit],
    ) {
        for hit in hits {
            for lane in set_bits(if IN_PANEL { hit.wanting } else { hit.wanted }.into()) {
                let ends = (panel * LANES + lane, hit.position);
                let (own, other) = if IN_PANEL { ends } else { (ends.1, ends.0) };
                self.offer(simd, collector, own, (other, hit.distances[lane]));
            }
        }
    }
}

struct Sweep<'a, C> {
    screen: &'a Screen,
    collector: &'a C,
}

impl<C: Collector> Sweep<'_, C> {
    fn within(&self, mut run: Run<C::State>) {
        if run.is_block() {
            return self.blocks(&mut run, None);
        }
        let (left, right) = run.halves();
        rayon::join(|| self.within(left), || self.within(right));
        let (mut left, mut right) = run.halves();
        self.between(&mut left, &mut right);
    }

    fn between<'a>(&self, left: &mut Run<'a, C::State>, right: &mut Run<'a, C::State>) {
        if self.gap(left, right) > left.widest_limit().max(right.widest_limit()) {
            return;
        }
        if left.is_block() && right.is_block() {
            return self.blocks(left, Some(right));
        }
        let ((mut a, mut b), (mut c, mut d)) = (left.halves(), right.halves());
        if self.gap(&a, &d).min(self.gap(&b, &c)) < self.gap(&a, &c).min(self.gap(&b, &d)) {
            std::mem::swap(&mut c, &mut d);
        }
        rayon::join(|| self.between(&mut a, &mut c), || self.between(&mut b, &mut d));
        rayon::join(|| self.between(&mut a, &mut d), || self.between(&mut b, &mut c));
    }

    fn gap(&self, left: &Run<C::State>, right: &Run<C::State>) -> i32 {
        self.screen.gap(left.panels(), right.panels())
    }

    /// Screens a block against a later one, or against itself.
    #[inline(never)]
    fn blocks<'a>(&self, left: &mut Run<'a, C::State>, mut right: Option<&mut Run<'a, C::State>>) {
        let mut survivors = Survivors::new();
        let panels = right.as_deref().unwrap_or(left).panels();
        vectorized!(self.screen.level(), |simd| for panel in panels {
            let owner = right.as_deref().unwrap_or(left);
            let own = (panel, owner.limits[panel - owner.first]);
            let earlier = &left.limits[..left.limits.len().min(panel + 1 - left.first)];
            let hits = self.screen.hits(simd, (left.first, earlier), own, &mut survivors);
            left.take::<false>(simd, self.collector, panel, hits);
            right.as_deref_mut().unwrap_or(left).take::<true>(simd, self.collector, panel, hits);
        });
    }
}
