"""The QM9 paper's middle: PCA, the threshold graph, and its communities."""

import numpy as np
import pandas as pd
from harness import Row
from scipy.spatial.distance import cdist

THREADS = 2


def plain_edges(points, threshold):
    """SciPy's distances are a plain f64 loop."""
    blocks = (np.argwhere(cdist(points[start : start + 500], points[start:]) < threshold) + start for start in range(0, len(points), 500))
    pairs = np.concatenate(list(blocks))
    return pairs[pairs[:, 0] < pairs[:, 1]]


def rows(bench):
    from peers import communities, embedding, neighbors

    study = bench.qm9(similar=dict(kind="graph", input="components", threshold=15))
    result, scaled, points = study.time("similar", after="components"), study.matrix("scaled"), study.matrix("components")
    (seconds, count), (their_seconds, theirs) = bench.library("pca", scaled, scaled[:, 0], variance=0.99), embedding.scikit_learn_pca(scaled, 0.99)
    answers = f"{count} components of {scaled.shape[1]} features"
    yield Row("pca: QM9, Mordred, in memory", seconds, "scikit-learn", their_seconds, 1.3, answers, count == theirs.shape[1] == 134)
    del scaled

    ids, table, metrics = pd.Index(study.export("molecules").id), study.export("similar.edges"), result["metrics"]
    edges = np.column_stack([ids.get_indexer(table.source), ids.get_indexer(table.target)])
    some = np.sort(np.random.default_rng(1).choice(len(points), 20_000, replace=False))
    exact = np.array_equal(some[plain_edges(np.ascontiguousarray(points[some]), 15)], edges[np.isin(edges, some).all(axis=1)])
    peer, their_seconds = min(neighbors.radius_search(points, 15, bench.threads, 30_000).items(), key=lambda pair: pair[1])
    answers = f"mean degree {metrics['mean_degree']:.2f}, {metrics['singletons']:,} singletons; among 20,000 rows, a plain loop's edges"
    yield Row("graph: QM9, threshold 15", result["seconds"], f"{peer} (30,000 rows, scaled)", their_seconds, 20, answers, exact)

    noise = np.random.default_rng(2).normal(size=(30_000, 134))
    other = bench.study_of_arrays(noise, noise[:, 0], similar=dict(kind="graph", input="features", threshold=13.4))
    result = other.time("similar", after="features")
    peer, their_seconds = min(neighbors.radius_search(noise, 13.4, bench.threads, len(noise)).items(), key=lambda pair: pair[1])
    yield Row("graph: Gaussian noise, 30,000 x 134", result["seconds"], peer, their_seconds, 2, f"mean degree {result['metrics']['mean_degree']:.0f}")

    nodes = edges.max() + 1
    for method, peer, run, least in [
        ("louvain", "NetworKit PLM", lambda: communities.plm(nodes, edges, bench.threads), 0.89),
        ("leiden", "igraph", lambda: communities.igraph_leiden(nodes, edges), 0.897),
    ]:
        seconds, labels = bench.library(method, edges[:, :1], edges[:, 1])
        their_seconds, theirs = min((run() for _ in range(2)), key=lambda result: result[0])
        ours, theirs = (communities.modularity(nodes, edges, found) for found in [labels, theirs])
        yield Row(f"{method}: that QM9 graph, in memory", seconds, peer, their_seconds, 2, f"modularity {ours:.4f}, the peer's {theirs:.4f}", ours >= least)
