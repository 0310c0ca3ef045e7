"""Every model, on one core, since most peers use one. The stage runs three folds, and the peer's time is three times its first's."""

import math
from functools import partial

import numpy as np
from survey import Cell, best, lines, stage_seconds, tables, writing

THREADS = 1
FOLDS = 3


def model(method, peer, settings=lambda data: {}, most_rows=math.inf):
    def measure(data):
        if data.rows > most_rows:
            return None
        chosen = settings(data)
        study = data.study(timed=dict(kind="cv-train", input="features", method=method, folds=FOLDS, **chosen))
        seconds, table = stage_seconds(study, "timed")[0], study.export("timed")
        held = table.fold.to_numpy() == 0
        theirs, predicted = best(lambda: peer(data.features[~held], data.target[~held], data.features[held], **chosen)[:2])
        order = np.argsort(held, kind="stable")
        library = data.bench.library(method, data.features[order], data.target[order], training=int((~held).sum()), **chosen)[0]
        # Medians, since one molecule far from all others can decide a mean.
        errors = [np.median(np.abs(values - data.target[held])) / data.target.std() for values in [table.predicted[held], predicted]]
        stage = seconds, data.reading + FOLDS * theirs + writing(data.bench.scratch, data.target)
        # A hundred rows leave the errors to chance.
        right = data.rows == 100 or errors[0] <= 1.15 * errors[1]
        return Cell(stage, (library, theirs), right, "median errors of {:.4f} and {:.4f} z".format(*errors))

    return measure


def rows(bench):
    from peers import forest, kernels, m5, mars, mlp

    cases = [
        ("mlp", "JAX", model("mlp", partial(mlp.jax_loop, cosine=True), lambda data: dict(hidden=[64, 32], epochs=20, batch_size=32))),
        ("random-forest", "scikit-learn", model("random-forest", forest.scikit_learn, lambda data: dict(trees=10, max_features=data.width // 3))),
        ("m5", "Weka", model("m5", m5.weka)),
        ("mars", "earth", model("mars", mars.earth, lambda data: dict(degree=2, max_terms=40))),
        ("ridge", "scikit-learn", model("ridge", kernels.ridge)),
        ("kernel-ridge", "SciPy", model("kernel-ridge", kernels.gaussian_fit, lambda data: dict(width=data.width**0.5, penalty=0.01), 10_000)),
    ]
    yield from lines(cases, tables(bench))
