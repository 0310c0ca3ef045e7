"""Mordred's descriptors on one core. moldag's time includes hashing and writing Parquet."""

import numpy as np
import pandas as pd
from harness import Row

THREADS = 1
# Molecules that the peer describes; its time is scaled up from them.
SAMPLE = 400
# Mordred counts 1e8 bonds between fragments in these, where moldag gives no value.
ACROSS_FRAGMENTS = "WPath|Diameter|Radius|TopoShapeIndex|PetitjeanIndex|ECIndex|BalabanJ|MDE"


def equal(ours, theirs):
    return np.isclose(ours, theirs, rtol=1e-6, atol=1e-8, equal_nan=True)


def as_written(bench, smiles):
    return bench.study_of_smiles(smiles, method="mordred", atom_order="as-written").export("features").drop(columns="id")


def agreement(cells):
    return f"{cells.sum():,} of {cells.size:,} cells equal"


def rows(bench):
    from peers import descriptors

    for name in ["qm9", "nci"]:
        reference = pd.read_parquet(bench.find(f"mordred-{name}.parquet"))
        ours = as_written(bench, reference.smiles)
        cells = equal(ours, reference[ours.columns])
        yield Row(f"mordred: the {name.upper()} reference", answers=agreement(cells), right=cells.mean() >= 0.9999)

    for case, file, goal in [("QM9", "qm9.csv.zst", 150), ("ESOL", "delaney-processed.csv", 30), ("BBBP", "BBBP.csv", 30)]:
        smiles = pd.read_csv(bench.find(file)).smiles.str.strip()
        smiles = smiles if case == "QM9" else smiles[smiles.map(descriptors.is_valid)]
        seconds = bench.study_of_smiles(smiles, method="mordred").time("features", after="molecules")["seconds"]
        sample = descriptors.respelled(smiles.sample(SAMPLE, random_state=1), seed=1)
        (their_seconds, theirs), ours = descriptors.mordred(sample), as_written(bench, sample)
        apart = np.outer(["." in text for text in sample], ours.columns.str.match(ACROSS_FRAGMENTS)) & ours.isna().to_numpy()
        cells = equal(ours, theirs)[~apart]
        peer = f"mordredcommunity ({SAMPLE} molecules, scaled)"
        answers = f"{seconds / len(smiles) * 1e6:.0f} µs a molecule; in random spellings, {agreement(cells)}"
        yield Row(f"mordred: {case}, {len(smiles):,} molecules", seconds, peer, their_seconds / SAMPLE * len(smiles), goal, answers, cells.mean() >= 0.9999)
