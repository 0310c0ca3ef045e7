//! SLATM, the spectrum of London and Axilrod-Teller-Muto potentials (Huang and von Lilienfeld 2020),
//! for a whole molecule. Grids, constants and the order of the columns are qmllib's, in ångström.

mod grid;

use std::collections::{BTreeMap, HashSet};
use std::f64::consts::PI;
use std::sync::OnceLock;

use pulp::{Simd, WithSimd};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Descriptor, Gaps, Geometry, Molecule, MoleculeError, element};
use crate::learn::simd;
use grid::{Grid, Peaks};

const SHORTEST_DISTANCE: f64 = 0.1;
/// The angle grid reaches this far beyond 0 and 180 degrees.
const ANGLE_MARGIN: f64 = 20.0 * PI / 180.0;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SlatmParams {
    /// Atoms farther apart than this, in ångström, do not interact.
    #[schemars(range(min = 1, max = 30))]
    pub cutoff: f64,
}

impl Default for SlatmParams {
    fn default() -> Self {
        Self { cutoff: 4.8 }
    }
}

/// A column for each element, then a spectrum of distances for each pair of elements, then one of
/// angles for each triple, whose middle element is at the vertex.
#[derive(Debug, Serialize, Deserialize)]
pub struct Slatm {
    cutoff: f64,
    elements: Vec<u8>,
    pairs: Vec<[u8; 2]>,
    triples: Vec<[u8; 3]>,
    #[serde(skip)]
    plan: OnceLock<Plan>,
}

impl Descriptor for Slatm {
    type Params = SlatmParams;

    fn check(_: &SlatmParams, molecule: &Molecule) -> Result<(), MoleculeError> {
        molecule.geometry()?.check()
    }

    fn layout(params: &SlatmParams, molecules: &[Molecule]) -> Self {
        let mut most: BTreeMap<u8, usize> = BTreeMap::new();
        for (number, count) in molecules
            .iter()
            .filter_map(|molecule| molecule.geometry)
            .flat_map(|geometry| geometry.element_counts())
        {
            most.entry(number).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
        let elements: Vec<u8> = most.keys().copied().collect();
        let unlike = elements.iter().flat_map(|&a| most.range(a + 1..).map(move |(&b, _)| [a, b]));
        let pairs: Vec<[u8; 2]> = elements.iter().map(|&a| [a, a]).chain(unlike).collect();
        let can_occur = |triple: &[u8; 3]| {
            triple.iter().all(|a| triple.iter().filter(|b| a == *b).count() <= most[a])
        };
        let mut seen = HashSet::new();
        let candidates = elements
            .iter()
            .flat_map(|&a| pairs.iter().flat_map(move |&[b, c]| [[a, b, c], [a, c, b], [b, a, c]]));
        let triples = candidates
            .filter(can_occur)
            .filter(|&[a, vertex, c]| seen.insert([a.min(c), vertex, a.max(c)]))
            .collect();
        Self { cutoff: params.cutoff, elements, pairs, triples, plan: OnceLock::new() }
    }

    fn names(&self) -> Vec<String> {
        let spectrum = |elements: &[u8], grid: &Grid| {
            let label = element::joined(elements.iter().copied());
            (1..=grid.points).map(move |point| format!("slatm_{label}_{point}"))
        };
        let singles =
            self.elements.iter().map(|&number| format!("slatm_{}", element::symbol(number)));
        let pairs = self.pairs.iter().flat_map(|pair| spectrum(pair, &self.plan().distances));
        singles
            .chain(pairs)
            .chain(self.triples.iter().flat_map(|triple| spectrum(triple, &self.plan().angles)))
            .collect()
    }

    fn width(&self) -> usize {
        let Plan { distances, angles, .. } = self.plan();
        self.elements.len()
            + self.pairs.len() * distances.points
            + self.triples.len() * angles.points
    }

    fn describe(&self, molecule: &Molecule, row: &mut [f64]) -> Result<Gaps, MoleculeError> {
        let geometry = molecule.geometry()?;
        let kind = |&number: &u8| {
            self.elements
                .binary_search(&number)
                .map_err(|_| MoleculeError::NoColumn { what: element::symbol(number).into() })
        };
        let kinds = geometry.atomic_numbers.iter().map(kind).collect::<Result<Vec<_>, _>>()?;
        let (singles, rest) = row.split_at_mut(self.elements.len());
        kinds.iter().for_each(|&kind| singles[kind] += f64::from(self.elements[kind]));
        let (pairs, triples) = rest.split_at_mut(self.pairs.len() * self.plan().distances.points);
        simd::level().dispatch(Spectra {
            layout: self,
            geometry,
            kinds: &kinds,
            pairs,
            triples,
        })?;
        Ok(Gaps::new())
    }
}

/// One molecule's spectra, to be compiled for each level of vector instructions.
struct Spectra<'a> {
    layout: &'a Slatm,
    geometry: Geometry<'a>,
    /// The position of each atom's element in the layout.
    kinds: &'a [usize],
    pairs: &'a mut [f64],
    triples: &'a mut [f64],
}

impl WithSimd for Spectra<'_> {
    type Output = Result<(), MoleculeError>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Self::Output {
        self.layout.add_spectra(&self.geometry, self.kinds, self.pairs, self.triples)
    }
}

impl Slatm {
    fn plan(&self) -> &Plan {
        self.plan.get_or_init(|| Plan::of(self))
    }

    #[inline(always)]
    fn add_spectra(
        &self,
        geometry: &Geometry,
        kinds: &[usize],
        pairs: &mut [f64],
        triples: &mut [f64],
    ) -> Result<(), MoleculeError> {
        let (plan, atoms, count) = (self.plan(), geometry.atoms(), self.elements.len());
        let charge = |atom: usize| f64::from(geometry.atomic_numbers[atom]);
        let lengths: Vec<f64> =
            (0..atoms * atoms).map(|pair| geometry.distance(pair / atoms, pair % atoms)).collect();
        let (mut distances, mut angles) = (Peaks::default(), Peaks::default());
        for i in 0..atoms {
            for j in (0..i).filter(|j| lengths[i * atoms + j] <= self.cutoff) {
                let ij = lengths[i * atoms + j];
                if ij < self.cutoff {
                    distances.push(
                        plan.pair_starts[kinds[i] * count + kinds[j]],
                        ij,
                        0.0,
                        charge(i) * charge(j),
                    );
                }
                for k in 0..j {
                    let (ik, jk) = (lengths[i * atoms + k], lengths[j * atoms + k]);
                    if ik.max(jk) > self.cutoff {
                        continue;
                    }
                    // One triangle gives a peak at each of its three angles.
                    let cosine = |a: f64, b: f64, opposite: f64| {
                        ((a * a + b * b - opposite * opposite) / (2.0 * a * b)).clamp(-1.0, 1.0)
                    };
                    let [at_i, at_j, at_k] =
                        [cosine(ij, ik, jk), cosine(ij, jk, ik), cosine(ik, jk, ij)];
                    let height = charge(i) * charge(j) * charge(k) / (3.0 * (ij * ik * jk).powi(3));
                    for (corner, own, others) in [
                        ([j, i, k], at_i, at_j * at_k),
                        ([i, j, k], at_j, at_i * at_k),
                        ([i, k, j], at_k, at_i * at_j),
                    ] {
                        let [a, vertex, c] = corner.map(|atom| kinds[atom]);
                        let Some(start) = plan.triple_starts[(a * count + vertex) * count + c]
                        else {
                            let elements =
                                element::joined(corner.map(|atom| geometry.atomic_numbers[atom]));
                            return Err(MoleculeError::NoColumn {
                                what: format!("the angle {elements}"),
                            });
                        };
                        angles.push(start, own, height, height * others);
                    }
                }
            }
            angles.centres.iter_mut().for_each(|cosine| *cosine = grid::arc_cosine(*cosine));
            plan.angles.add(&mut angles, triples);
            plan.distances.add(&mut distances, pairs);
        }
        Ok(())
    }
}

/// What follows from a layout, and is the same for every molecule.
#[derive(Debug)]
struct Plan {
    distances: Grid,
    angles: Grid,
    /// Where each spectrum starts, by the positions of its elements in the list, either way round.
    pair_starts: Vec<usize>,
    triple_starts: Vec<Option<usize>>,
}

impl Plan {
    fn of(layout: &Slatm) -> Self {
        let distances = Grid::new(SHORTEST_DISTANCE, layout.cutoff, |distance| distance.powi(-6));
        let angles = Grid::new(-ANGLE_MARGIN, PI + ANGLE_MARGIN, f64::cos);
        let count = layout.elements.len();
        let index = |elements: &[u8]| {
            elements.iter().fold(0, |index, number| {
                index * count + layout.elements.partition_point(|known| known < number)
            })
        };
        let (mut pair_starts, mut triple_starts) =
            (vec![0; count.pow(2)], vec![None; count.pow(3)]);
        for (start, &[a, b]) in (0..).step_by(distances.points).zip(&layout.pairs) {
            (pair_starts[index(&[a, b])], pair_starts[index(&[b, a])]) = (start, start);
        }
        for (start, &[a, vertex, c]) in (0..).step_by(angles.points).zip(&layout.triples) {
            (triple_starts[index(&[a, vertex, c])], triple_starts[index(&[c, vertex, a])]) =
                (Some(start), Some(start));
        }
        Self { distances, angles, pair_starts, triple_starts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Seed;

    /// The definition, one column at a time.
    fn plain(layout: &Slatm, geometry: &Geometry) -> Vec<f64> {
        let of = |number: u8| {
            (0..geometry.atoms()).filter(move |&atom| geometry.atomic_numbers[atom] == number)
        };
        let gaussian = |x: f64| 0.03 * (-x * x / 0.005).exp() / (0.005 * PI).sqrt();
        let cosine = |a: usize, vertex: usize, c: usize| {
            let [pa, pv, pc] = [a, vertex, c].map(|atom| geometry.positions[atom]);
            (0..3).map(|x| (pa[x] - pv[x]) * (pc[x] - pv[x])).sum::<f64>()
                / (geometry.distance(a, vertex) * geometry.distance(c, vertex))
        };
        let mut row: Vec<f64> = layout
            .elements
            .iter()
            .map(|&number| f64::from(number) * of(number).count() as f64)
            .collect();
        for (&[a, b], point) in
            layout.pairs.iter().flat_map(|pair| (0..157).map(move |point| (pair, point)))
        {
            let x = 0.1 + 4.7 * f64::from(point) / 156.0;
            let lengths = of(a).flat_map(|i| {
                of(b).filter(move |&j| a != b || i < j).map(move |j| geometry.distance(i, j))
            });
            row.push(
                lengths
                    .filter(|&r| r < 4.8)
                    .map(|r| f64::from(a) * f64::from(b) * gaussian(x - r) / x.powi(6))
                    .sum(),
            );
        }
        for (&[a, b, c], point) in
            layout.triples.iter().flat_map(|triple| (0..128).map(move |point| (triple, point)))
        {
            let x = (-20.0 + 220.0 * f64::from(point) / 127.0).to_radians();
            let corners =
                of(a).flat_map(|i| of(b).flat_map(move |j| of(c).map(move |k| (i, j, k))));
            let term = |(i, j, k): (usize, usize, usize)| {
                let sides =
                    [geometry.distance(i, j), geometry.distance(j, k), geometry.distance(i, k)];
                (sides.iter().all(|&side| side > 0.0 && side <= 4.8) && (a != c || i < k)).then(
                    || {
                        let strength = (1.0 + x.cos() * cosine(j, i, k) * cosine(i, k, j))
                            / sides.iter().product::<f64>().powi(3);
                        f64::from(a) * f64::from(b) * f64::from(c) / 3.0
                            * strength
                            * gaussian(x - cosine(i, j, k).acos())
                    },
                )
            };
            row.push(corners.filter_map(term).sum());
        }
        row
    }

    #[test]
    fn it_equals_the_definition() {
        let mut rng = Seed::new(1).rng();
        for _ in 0..5 {
            let atomic_numbers: Vec<u8> = (0..9).map(|_| [1, 1, 6, 8][rng.usize(..4)]).collect();
            let positions: Vec<[f64; 3]> =
                (0..9).map(|atom| [f64::from(atom) * 0.7, 2.0 * rng.f64(), rng.f64()]).collect();
            let geometry = Geometry::new(&atomic_numbers, &positions);
            let molecule = Molecule::new(Some(geometry), None);
            let layout = Slatm::layout(&SlatmParams::default(), &[molecule]);
            let expected = plain(&layout, &geometry);
            let mut row = vec![0.0; layout.names().len()];
            layout.describe(&molecule, &mut row).unwrap();
            assert_eq!((row.len(), layout.width()), (expected.len(), expected.len()));
            assert!(
                row.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9)
            );
        }
    }
}
