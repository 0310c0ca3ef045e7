"""One evaluation of the genetic search's fitness: a Gamma test with 10 neighbours, all preparation included."""

import numpy as np
from harness import Row

THREADS = 2


def rows(bench):
    from peers import neighbors

    rng = np.random.default_rng(2027)
    qm7, qm9 = bench.arrays("qm7"), bench.arrays("qm9", sample=50_000)
    noise = rng.normal(size=(7101, 280)), rng.normal(size=7101)
    cases = [
        ("QM7, 140 random columns", qm7, 140, 5, 8),
        ("QM7, 20 random columns", qm7, 20, 5, 2),
        ("QM9, 50,000 rows, 140 random columns", qm9, 140, 1, 2),
        ("Gaussian noise, 7,101 x 140", noise, 140, 2, 2),
    ]
    for case, (features, target), width, masks, goal in cases:
        ours, theirs, gap = [], {"faiss": [], "scikit-learn": []}, 0
        for _ in range(masks):
            chosen = features[:, np.sort(rng.choice(features.shape[1], width, replace=False))]
            seconds, v_ratio = bench.library("gamma", chosen, target)
            ours.append(seconds)
            for name, search in [("faiss", neighbors.faiss_neighbors), ("scikit-learn", neighbors.sklearn_neighbors)]:
                seconds, squared, nearest = search(chosen, 10, bench.threads, repeats=1 if len(target) > 10_000 else 5)
                theirs[name].append(seconds)
            gap = max(gap, abs(neighbors.gamma_statistics(squared, nearest, target)[2] - v_ratio))
        peer = min(theirs, key=lambda name: np.mean(theirs[name]))
        answers = f"V-ratio within {gap:.0e} of scikit-learn's, which keeps equal rows as neighbours"
        yield Row(f"fitness: {case}", np.mean(ours), peer, np.mean(theirs[peer]), goal, answers)
        if features is qm7[0] and width == 140:
            # The first generation is random masks of about 140 columns, which the search scores side by side.
            search = dict(kind="ga-select", input="scaled", generations=1)
            result = bench.study("qm7", selected=search).time("selected", after="scaled")
            each = result["seconds"] / result["metrics"]["evaluations"]
            yield Row("fitness: the same, as one of 100 in `ga-select`", each, peer, np.mean(theirs[peer]), goal)
