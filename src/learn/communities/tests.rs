use std::collections::{BTreeMap, BTreeSet};

use super::*;

type Algorithm = fn(&CommunityParams, &Graph, Seed) -> Communities;
const ALGORITHMS: [Algorithm; 2] = [louvain, leiden];

struct Edges {
    nodes: usize,
    pairs: Vec<(u32, u32)>,
}

impl Edges {
    fn by_rule(nodes: u32, mut joined: impl FnMut(u32, u32) -> bool) -> Self {
        let pairs = (0..nodes).flat_map(|a| (a + 1..nodes).map(move |b| (a, b)));
        Self { nodes: nodes as usize, pairs: pairs.filter(|&(a, b)| joined(a, b)).collect() }
    }

    /// Close points of the unit square: communities at many scales, and some isolated nodes.
    fn geometric(nodes: u32, radius: f64, seed: u64) -> Self {
        let mut rng = Seed::new(seed).rng();
        let points: Vec<_> = (0..nodes).map(|_| (rng.f64().powi(2), rng.f64())).collect();
        Self::by_rule(nodes, |a, b| {
            let (a, b) = (points[a as usize], points[b as usize]);
            (a.0 - b.0).powi(2) + (a.1 - b.1).powi(2) < radius * radius
        })
    }

    fn random(nodes: u32, density: f64, seed: u64) -> Self {
        let mut rng = Seed::new(seed).rng();
        Self::by_rule(nodes, |_, _| rng.f64() < density)
    }

    fn graph(&self) -> Graph {
        let (sources, targets): (Vec<_>, Vec<_>) = self.pairs.iter().copied().unzip();
        Graph::new(self.nodes, &sources, &targets)
    }

    /// Components by depth-first search along the edges that `keep` accepts.
    fn search(&self, keep: impl Fn(usize, usize) -> bool) -> Vec<u32> {
        let mut lists = vec![Vec::new(); self.nodes];
        for (a, b) in
            self.pairs.iter().map(|&(a, b)| (a as usize, b as usize)).filter(|&(a, b)| keep(a, b))
        {
            lists[a].push(b);
            lists[b].push(a);
        }
        let (mut labels, mut count) = (vec![None; self.nodes], 0);
        for start in 0..self.nodes {
            let (mut stack, label) = (vec![start], count);
            count += u32::from(labels[start].is_none());
            while let Some(node) = stack.pop() {
                if labels[node].is_none() {
                    labels[node] = Some(label);
                    stack.extend(&lists[node]);
                }
            }
        }
        labels.into_iter().flatten().collect()
    }
}

fn run(
    algorithm: Algorithm,
    graph: &Graph,
    resolution: f64,
    level: Option<usize>,
    seed: u64,
) -> Communities {
    algorithm(&CommunityParams { resolution, level }, graph, Seed::new(seed))
}

fn count(labels: &[u32]) -> usize {
    labels.iter().collect::<BTreeSet<_>>().len()
}

#[track_caller]
fn check_found(edges: &Edges, expected: &[u32]) {
    let graph = edges.graph();
    for algorithm in ALGORITHMS {
        for seed in 0..3 {
            assert_eq!(run(algorithm, &graph, 1.0, None, seed).labels, expected, "seed {seed}");
        }
    }
}

#[test]
fn modularity_and_degrees_match_the_adjacency_matrix() {
    let edges = Edges::random(60, 0.1, 0);
    let mut matrix = [[0.0; 60]; 60];
    for &(a, b) in &edges.pairs {
        (matrix[a as usize][b as usize], matrix[b as usize][a as usize]) = (1.0, 1.0);
    }
    let degrees = matrix.map(|row| row.iter().sum::<f64>());
    let (graph, total) = (edges.graph(), degrees.iter().sum::<f64>());
    assert!((0..60).all(|node| graph.degree(node) as f64 == degrees[node]));

    let labels: Vec<u32> = (0..60).map(|node| node * node % 7).collect();
    for resolution in [0.3, 1.0, 4.0] {
        let pairs = (0..60)
            .flat_map(|a| (0..60).map(move |b| (a, b)))
            .filter(|&(a, b)| labels[a] == labels[b]);
        let sum: f64 =
            pairs.map(|(a, b)| matrix[a][b] - resolution * degrees[a] * degrees[b] / total).sum();
        // Only the order of summation differs.
        assert!((modularity(&graph, &labels, resolution) - sum / total).abs() < 1e-12);
    }
}

#[test]
fn components_match_a_plain_search_in_any_order_of_edges() {
    for seed in 0..10 {
        let mut edges = Edges::random(200, 0.001 * seed as f64, seed);
        Seed::new(seed).rng().shuffle(&mut edges.pairs);
        let (sources, targets): (Vec<_>, Vec<_>) = edges.pairs.iter().copied().unzip();
        let expected = edges.search(|_, _| true);
        assert_eq!(components(200, &sources, &targets), expected);
        assert_eq!(components(200, &targets, &sources), expected);
    }
}

#[test]
fn without_edges_every_node_is_alone() {
    for nodes in [0, 1, 5] {
        let (graph, labels) = (Graph::new(nodes, &[], &[]), (0..nodes as u32).collect::<Vec<_>>());
        assert_eq!(components(nodes, &[], &[]), labels);
        assert!(modularity(&graph, &labels, 1.0).is_nan());
        for algorithm in ALGORITHMS {
            assert_eq!(
                run(algorithm, &graph, 1.0, None, 0),
                Communities { labels: labels.clone(), levels: 1 }
            );
        }
    }
}

#[test]
fn cliques_and_stars_stay_whole_and_isolated_nodes_alone() {
    check_found(&Edges::by_rule(2, |_, _| true), &[0; 2]);
    check_found(&Edges::by_rule(100, |_, _| true), &[0; 100]);
    check_found(
        &Edges { nodes: 5000, pairs: (1..5000).map(|leaf| (0, leaf)).collect() },
        &[0; 5000],
    );
    check_found(&Edges::by_rule(7, |a, b| a % 2 == 1 && b % 2 == 1), &[0, 1, 2, 1, 3, 1, 4]);
}

#[test]
fn a_ring_of_cliques_falls_into_its_cliques() {
    let ring = Edges::by_rule(72, |a, b| a / 6 == b / 6 || b == a + 1 || b == a + 71);
    check_found(&ring, &(0..72).map(|node| node / 6).collect::<Vec<_>>());
}

#[test]
fn a_planted_partition_is_recovered() {
    let mut rng = Seed::new(0).rng();
    let edges = Edges::by_rule(600, |a, b| rng.f64() < if a % 10 == b % 10 { 0.4 } else { 0.01 });
    check_found(&edges, &(0..600).map(|node| node % 10).collect::<Vec<_>>());
}

#[test]
fn leiden_communities_are_connected_at_every_level() {
    for seed in 0..12 {
        let edges = if seed % 2 == 0 {
            Edges::random(400, 0.008, seed)
        } else {
            Edges::geometric(400, 0.07, seed)
        };
        let (graph, resolution) = (edges.graph(), [0.2, 1.0, 5.0][seed as usize % 3]);
        for level in 1..=run(leiden, &graph, resolution, None, seed).levels {
            let labels = run(leiden, &graph, resolution, Some(level), seed).labels;
            assert_eq!(
                edges.search(|a, b| labels[a] == labels[b]),
                labels,
                "seed {seed}, level {level}"
            );
        }
    }
}

#[test]
fn refinement_divides_a_community_that_is_in_pieces() {
    let triangles = Edges::by_rule(6, |a, b| a % 2 == b % 2).graph();
    let parts = refine(&triangles, &Partition::new(vec![0; 6]), 0.01, Seed::new(0));
    assert_eq!(parts.labels, [0, 1, 0, 1, 0, 1]);
}

#[test]
fn higher_resolution_gives_more_communities() {
    let graph = Edges::geometric(600, 0.08, 0).graph();
    for algorithm in ALGORITHMS {
        let counts = [1e-9, 0.2, 1.0, 5.0, 1e6]
            .map(|resolution| count(&run(algorithm, &graph, resolution, None, 0).labels));
        assert!(counts.is_sorted_by(|a, b| a < b) && counts[4] == 600, "{counts:?}");
    }
}

#[test]
fn each_level_merges_communities_of_the_one_before_and_gains_modularity() {
    let graph = Edges::geometric(1000, 0.05, 0).graph();
    for algorithm in ALGORITHMS {
        let last = run(algorithm, &graph, 1.0, None, 0);
        assert!(last.levels > 2);
        let mut finer: Vec<u32> = (0..1000).collect();
        for level in 1..=last.levels {
            let labels = run(algorithm, &graph, 1.0, Some(level), 0).labels;
            let mut parents = BTreeMap::new();
            assert!(
                finer
                    .iter()
                    .zip(&labels)
                    .all(|(part, label)| *parents.entry(part).or_insert(label) == label)
            );
            assert!(modularity(&graph, &labels, 1.0) > modularity(&graph, &finer, 1.0));
            let mut seen = BTreeSet::new();
            assert!(
                labels.iter().all(|&label| !seen.insert(label) || label as usize + 1 == seen.len())
            );
            finer = labels;
        }
        assert_eq!(finer, last.labels);
        assert_eq!(run(algorithm, &graph, 1.0, Some(last.levels + 1), 0), last);
    }
}

#[test]
fn results_depend_on_the_seed_and_not_on_the_threads() {
    let graph = Edges::geometric(2000, 0.04, 0).graph();
    for algorithm in ALGORITHMS {
        let on = |threads, seed| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let found = run(algorithm, &graph, 1.0, None, seed);
                (modularity(&graph, &found.labels, 1.0).to_bits(), found)
            })
        };
        assert_eq!(on(1, 0), on(3, 0));
        assert_ne!(on(1, 0), on(1, 1));
    }
}
