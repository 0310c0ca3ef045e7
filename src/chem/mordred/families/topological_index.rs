//! The graph's diameter and radius, and Petitjean's two ratios of them (1992).

use super::{Analysis, listed};

pub fn names() -> Vec<String> {
    listed("Diameter Radius TopoShapeIndex PetitjeanIndex")
}

pub fn compute(molecule: &Analysis, row: &mut [f64]) {
    if let Some(eccentricities) = molecule.eccentricities() {
        let (radius, diameter) = eccentricities
            .fold((f64::INFINITY, 0.0), |(low, high), far| (far.min(low), far.max(high)));
        row.copy_from_slice(&[
            diameter,
            radius,
            (diameter - radius) / radius,
            (diameter - radius) / diameter,
        ]);
    }
}
