"""Each descriptor's statistics over all of QM9, against Mordred's, and the memory for ten times as many molecules."""

import resource

import numpy as np
import pandas as pd
from harness import Row

THREADS = 2


def rows(bench):
    smiles = pd.read_csv(bench.find("qm9.csv.zst")).smiles
    # First, since the peak that the system reports is that of all children so far.
    seconds = bench.study_of_smiles(pd.concat([smiles] * 10), method="mordred").run()["features"]["seconds"]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
    yield Row(f"mordred: {10 * len(smiles):,} molecules", seconds, answers=f"peak memory {peak:.0f} MB", right=peak < 1000)

    study = bench.study_of_smiles(smiles, dict(usable=dict(kind="prune", input="features")), method="mordred", atom_order="as-written")
    nodes, table = study.run(), study.export("features").drop(columns="id")
    ours = pd.DataFrame(dict(missing=table.isna().sum(), mean=table.mean(), min=table.min(), max=table.max()))
    theirs = pd.read_csv(bench.find("mordred-qm9-summary.csv"), index_col="descriptor")[ours.columns]
    agree = np.isclose(ours, theirs, rtol=1e-6, atol=1e-8, equal_nan=True).all(axis=1)
    kept = nodes["usable"]["metrics"]["features"]
    answers = f"missing count, mean, minimum and maximum equal for {agree.sum():,} of {len(agree):,}; `prune` leaves {kept}"
    yield Row("mordred: all of QM9", nodes["features"]["seconds"], answers=answers, right=agree.all() and kept == 887)
