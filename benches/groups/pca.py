"""PCA of a tall matrix, and a few components of a wide matrix."""

import numpy as np
from harness import Row

THREADS = 2


def rows(bench):
    from peers import embedding

    scaled = dict(features=dict(kind="zscore", input=["coulomb", "counts"]))
    slatm = dict(features=dict(kind="featurize", input="molecules", method="slatm"))
    for case, data_set, stages, wanted in [
        ("QM9, Coulomb, 99% of the variance", "qm9", scaled, dict(variance=0.99)),
        ("QM7, SLATM, 10 components", "qm7", slatm, dict(dimensions=10)),
    ]:
        study = bench.study(data_set, **stages, components=dict(kind="embed", input="features", method="pca", **wanted))
        result = study.time("components", after="features")
        seconds, theirs = embedding.scikit_learn_pca(study.matrix("features"), *wanted.values())
        ours = study.matrix("components")
        gap = np.abs(ours.var(axis=0) / theirs.var(axis=0) - 1).max() if ours.shape == theirs.shape else np.inf
        answers = f"{ours.shape[1]} components, their variances within {gap:.0e} of the peer's"
        yield Row(f"pca: {case}", result["seconds"], "scikit-learn", seconds, 1.3, answers, gap < 1e-4)
