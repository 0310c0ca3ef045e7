//! Places for the nodes of a small graph, by forces (Fruchterman and Reingold 1991).

const STEPS: usize = 300;
/// Draws all nodes to the centre, so that those with no edge stay in the picture.
const GRAVITY: f64 = 1.2;

/// Each edge has a strength from 0 to 1. The time grows with the square of the nodes.
pub fn layout(nodes: usize, edges: &[(usize, usize, f64)]) -> Vec<[f64; 2]> {
    const GOLDEN_ANGLE: f64 = 2.399_963;
    let spiral = |node: usize| {
        [f64::cos, f64::sin]
            .map(|wave| (node as f64 + 0.5).sqrt() * wave(node as f64 * GOLDEN_ANGLE))
    };
    let mut places: Vec<[f64; 2]> = (0..nodes).map(spiral).collect();
    for step in 0..STEPS {
        let mut forces: Vec<[f64; 2]> =
            places.iter().map(|place| place.map(|value| -GRAVITY * value)).collect();
        let mut push = |a: usize, b: usize, by_distance: &dyn Fn(f64) -> f64| {
            let gap = [0, 1].map(|axis| places[a][axis] - places[b][axis]);
            let factor = by_distance(gap[0] * gap[0] + gap[1] * gap[1] + 1e-6);
            for axis in 0..2 {
                forces[a][axis] += factor * gap[axis];
                forces[b][axis] -= factor * gap[axis];
            }
        };
        (0..nodes).for_each(|a| (0..a).for_each(|b| push(a, b, &f64::recip)));
        edges
            .iter()
            .for_each(|&(a, b, strength)| push(a, b, &|squared| -strength * squared.sqrt()));
        let longest = 1.0 - step as f64 / STEPS as f64;
        for (place, force) in places.iter_mut().zip(forces) {
            let share = (longest / force[0].hypot(force[1])).min(0.1);
            *place = [0, 1].map(|axis| place[axis] + share * force[axis]);
        }
    }
    places
}

#[cfg(test)]
mod tests {
    #[test]
    fn joined_nodes_end_nearer_than_others() {
        let edges: Vec<_> = (0..10)
            .flat_map(|a| (0..a).filter(move |b| a % 2 == b % 2).map(move |b| (a, b, 1.0)))
            .collect();
        let places = super::layout(10, &edges);
        let distance =
            |a: usize, b: usize| (places[a][0] - places[b][0]).hypot(places[a][1] - places[b][1]);
        assert!(
            (1..5).map(|node| distance(0, 2 * node)).sum::<f64>()
                < (1..5).map(|node| distance(0, 2 * node + 1)).sum::<f64>()
        );
    }
}
