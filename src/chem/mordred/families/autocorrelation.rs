//! Moreau and Broto's, Moran's and Geary's autocorrelations, over all atoms with hydrogens.
//!
//! The hydrogens on one atom are alike, and count as one site. The twelve properties lie side by
//! side, so that the loop over pairs is vectorised.

use std::array::from_fn;

use super::Analysis;
use crate::chem::mordred::weights::{self, CHARGE, Weights};
use crate::learn::simd;

const LAGS: usize = 9;
/// Each kind of column, with its prefix, and the first property and the first lag that it has.
const KINDS: [(Kind, &str, usize, usize); 6] = [
    (Kind::Sum, "ATS", 1, 0),
    (Kind::Mean, "AATS", 1, 0),
    (Kind::CentredSum, "ATSC", 0, 0),
    (Kind::CentredMean, "AATSC", 0, 0),
    (Kind::Moran, "MATS", 0, 1),
    (Kind::Geary, "GATS", 0, 1),
];

#[derive(Clone, Copy)]
enum Kind {
    Sum,
    Mean,
    CentredSum,
    CentredMean,
    Moran,
    Geary,
}

/// An atom, or the hydrogens on it.
struct Site {
    atom: usize,
    /// Bonds between the atom and the site.
    offset: usize,
    members: f64,
    plain: Weights,
    centred: Weights,
}

/// Over the pairs of atoms at one distance.
#[derive(Clone, Copy)]
struct Sums {
    pairs: f64,
    plain: Weights,
    centred: Weights,
    differences: Weights,
}

pub fn names() -> Vec<String> {
    let mut names = Vec::new();
    for (_, prefix, first_property, first_lag) in KINDS {
        for property in &weights::NAMES[first_property..] {
            names.extend((first_lag..LAGS).map(|lag| format!("{prefix}{lag}{property}")));
        }
    }
    names
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    let sites = sites(molecule);
    simd::level().dispatch(
        #[inline(always)]
        || {
            let sums = sum_pairs(molecule, &sites);
            let (atoms, squares) = (molecule.all_atoms, sums[0].centred);
            let mut rest = row;
            for (kind, _, first_property, first_lag) in KINDS {
                let lags = LAGS - first_lag;
                let cells =
                    rest.split_off_mut(..(12 - first_property) * lags).expect("a cell a name");
                for (lag, Sums { pairs, plain, centred, differences }) in
                    sums[first_lag..].iter().enumerate()
                {
                    let values: Weights = match kind {
                        Kind::Sum => *plain,
                        Kind::Mean => from_fn(|p| plain[p] / pairs),
                        Kind::CentredSum => *centred,
                        Kind::CentredMean => from_fn(|p| centred[p] / pairs),
                        Kind::Moran => from_fn(|p| atoms * centred[p] / (pairs * squares[p])),
                        Kind::Geary => {
                            from_fn(|p| (atoms - 1.0) * differences[p] / (2.0 * pairs * squares[p]))
                        }
                    };
                    for (property, &value) in values[first_property..].iter().enumerate() {
                        cells[property * lags + lag] = value;
                    }
                }
            }
        },
    );
}

fn sites(molecule: &Analysis) -> Vec<Site> {
    let mut sites = Vec::with_capacity(2 * molecule.size());
    let mut add = |atom, offset, members: u8, mut plain: Weights, charge| {
        plain[CHARGE] = charge;
        sites.push(Site { atom, offset, members: members.into(), plain, centred: plain });
    };
    for (index, (atom, charge)) in molecule.atoms.iter().zip(molecule.charges()).enumerate() {
        add(index, 0, 1, molecule.weights()[index], charge.own);
        if atom.hydrogens > 0 {
            add(index, 1, atom.hydrogens, weights::of_hydrogen(atom.number), charge.hydrogen);
        }
    }
    // Measured from the first atom, a property that all atoms share is centred to exactly 0.
    let origin = sites[0].plain;
    let total = sites.iter().fold([0.0; 12], |total: Weights, site| {
        from_fn(|p| total[p] + site.members * (site.plain[p] - origin[p]))
    });
    let mean = total.map(|total| total / molecule.all_atoms);
    for site in &mut sites {
        site.centred = from_fn(|p| site.plain[p] - origin[p] - mean[p]);
    }
    sites
}

#[inline(always)]
fn sum_pairs(molecule: &Analysis, sites: &[Site]) -> [Sums; LAGS] {
    // A property that one atom lacks is NaN at every lag, even at one with no pairs.
    let start = sites[0].centred.map(|value| 0.0 * value);
    let mut sums = [Sums { pairs: 0.0, plain: start, centred: start, differences: start }; LAGS];
    for (index, site) in sites.iter().enumerate() {
        sums[0].add(site, site, site.members);
        if site.members > 1.0 {
            sums[2].add(site, site, site.members * (site.members - 1.0) / 2.0);
        }
        let distances = molecule.distances().from(site.atom);
        for other in &sites[..index] {
            if let Some(sums) =
                sums.get_mut(distances[other.atom] as usize + site.offset + other.offset)
            {
                sums.add(site, other, site.members * other.members);
            }
        }
    }
    sums
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, a: &Site, b: &Site, pairs: f64) {
        self.pairs += pairs;
        self.plain = from_fn(|p| self.plain[p] + pairs * a.plain[p] * b.plain[p]);
        self.centred = from_fn(|p| self.centred[p] + pairs * a.centred[p] * b.centred[p]);
        self.differences =
            from_fn(|p| self.differences[p] + pairs * (a.plain[p] - b.plain[p]).powi(2));
    }
}
