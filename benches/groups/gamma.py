"""The Gamma test against a plain double-precision computation and a published value, on each SIMD level."""

import numpy as np
import pandas as pd
from harness import Row

THREADS = 2
# A level that the processor lacks falls back to its best.
LEVELS = ["scalar", "avx2", "avx512", "neon"]


def plain_gamma(features, target, neighbors=10):
    from scipy.spatial.distance import cdist

    deltas, gammas = np.zeros(neighbors), np.zeros(neighbors)
    features = np.ascontiguousarray(features)
    for start in range(0, len(target), 256):
        for squared, label in zip(cdist(features[start : start + 256], features, "sqeuclidean"), target[start:]):
            squared[squared == 0] = np.inf
            nearest = np.sort(np.partition(squared, neighbors)[:neighbors])
            near = squared <= nearest[-1]
            tied = squared[near] == nearest[:, None]
            deltas += nearest
            gammas += (tied * (target[near] - label) ** 2).sum(axis=1) / tied.sum(axis=1) / 2
    return np.polyfit(deltas / len(target), gammas / len(target), 1)[1]


def ours(bench, features, target):
    def on(level):
        study = bench.study_of_arrays(features, target, noise=dict(kind="gamma", input="features"))
        return study.run(env={"MOLDAG_SIMD": level})["noise"]["metrics"]

    return [on(level) for level in LEVELS]


def rows(bench):
    rng = np.random.default_rng(7)
    features, target = bench.arrays("qm7")
    for width in [281, 140, 20, 3]:
        chosen = features[:, np.sort(rng.choice(281, width, replace=False))]
        results, expected = ours(bench, chosen, target), plain_gamma(chosen, target)
        gap = max(abs(result["gamma"] - expected) for result in results) / target.var()
        answers = f"V-ratio {results[0]['v_ratio']:.5f}, within {gap:.0e} of a plain loop"
        yield Row(f"gamma: QM7, {width} columns", answers=answers, right=gap < 1e-9)

    series = pd.read_csv(bench.find("HenonMap.csv")).iloc[:, 0].to_numpy()
    results = ours(bench, np.column_stack([series[1:-1], series[:-2]]), series[2:])
    # The R package `sr` publishes these to ten decimals.
    right = all(abs(r["gamma"] - 0.0002023723) < 1e-10 and abs(r["v_ratio"] - 0.0001984668) < 1e-10 for r in results)
    answers = f"Gamma {results[0]['gamma']:.10f}, V-ratio {results[0]['v_ratio']:.10f}, as published"
    yield Row("gamma: Hénon map", answers=answers, right=right)
