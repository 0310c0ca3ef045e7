"""SLATM. moldag's time includes hashing and writing Parquet."""

import numpy as np
from frames import read_frames
from harness import Row

THREADS = 2


def rows(bench):
    from peers import kernels

    for name, data_set in [("QM7", "qm7"), ("QM9, 3,921 rows", "qm9-small")]:
        study = bench.study(data_set, slatm=dict(kind="featurize", input="molecules", method="slatm"))
        ours = study.time("slatm", after="molecules")["seconds"]
        seconds, expected = kernels.slatm(*zip(*read_frames(bench.find(f"{data_set}.extxyz.zst"))))
        gap = np.abs(study.matrix("slatm") - expected).max()
        answers = f"{expected.shape[1]} features, all within {gap:.0e}"
        yield Row(f"slatm: {name}", ours, "qmllib", seconds, 10, answers, gap < 1e-6)
