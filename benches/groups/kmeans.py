"""k-means beside the faster of scikit-learn's two algorithms, averaged over seeds."""

import numpy as np
from harness import Row

THREADS = 2


def rows(bench):
    from peers import clustering

    for case, data_set, sample, clusters, seeds in [
        ("QM7", "qm7", None, 8, 10),
        ("QM7", "qm7", None, 100, 5),
        ("QM9, 50,000 rows", "qm9", 50_000, 50, 3),
    ]:
        stages = {f"groups{seed}": dict(kind="cluster", input="scaled", method="kmeans", clusters=clusters, seed=seed) for seed in range(seeds)}
        study = bench.study(data_set, sample, **stages)
        features = study.matrix("scaled")

        def average(runs):
            return np.mean([(seconds, clustering.inertia(features, labels)) for seconds, labels in runs], axis=0).tolist()

        seconds, inertia = average((study.time(name, after="scaled")["seconds"], study.export(name)["cluster"].to_numpy()) for name in stages)
        peer_seconds, peer_inertia = min(
            average(clustering.scikit_learn_kmeans(features, clusters, algorithm, seed) for seed in range(seeds))
            for algorithm in ["lloyd", "elkan"]
        )
        answers = f"mean inertia {inertia / peer_inertia:.3f} of the peer's"
        yield Row(f"kmeans: {case}, {clusters} clusters", seconds, "scikit-learn", peer_seconds, 2, answers, inertia <= 1.02 * peer_inertia)
