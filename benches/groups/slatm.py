"""SLATM. moldag's time includes hashing and writing Parquet."""

import numpy as np
import pyarrow
from harness import Row

THREADS = 2
ATOMIC_NUMBERS = {"H": 1, "C": 6, "N": 7, "O": 8, "F": 9, "S": 16}


def read_frames(path):
    lines = iter(pyarrow.input_stream(path).read().decode().splitlines())
    for count in lines:
        next(lines)
        atoms = [next(lines).split() for _ in range(int(count))]
        yield np.array([ATOMIC_NUMBERS[atom[0]] for atom in atoms]), np.array([atom[1:4] for atom in atoms], float)


def rows(bench):
    from peers import kernels

    for name, data_set in [("QM7", "qm7"), ("QM9, 3,921 rows", "qm9-small")]:
        study = bench.study(data_set, slatm=dict(kind="featurize", input="molecules", method="slatm"))
        ours = study.time("slatm", after="molecules")["seconds"]
        seconds, expected = kernels.slatm(*zip(*read_frames(bench.find(f"{data_set}.extxyz.zst"))))
        gap = np.abs(study.matrix("slatm") - expected).max()
        answers = f"{expected.shape[1]} features, all within {gap:.0e}"
        yield Row(f"slatm: {name}", ours, "qmllib", seconds, 10, answers, gap < 1e-6)
