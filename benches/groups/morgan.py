"""Morgan fingerprints on one core. moldag's time includes hashing and writing Parquet."""

import pandas as pd
from harness import Row

THREADS = 1


def rows(bench):
    from peers import descriptors

    for case, file in [("QM9", "qm9.csv.zst"), ("BBBP", "BBBP.csv")]:
        smiles = pd.read_csv(bench.find(file)).smiles[:30_000]
        smiles = smiles[smiles.map(descriptors.is_valid)]
        study = bench.study_of_smiles(smiles, method="morgan")
        seconds = study.time("features", after="molecules")["seconds"]
        their_seconds, theirs = descriptors.morgan(smiles)
        differ = (study.matrix("features") != theirs).sum()
        yield Row(f"morgan: {case}, {len(smiles):,} molecules", seconds, "RDKit", their_seconds, 2, f"{differ} bits differ", differ == 0)
