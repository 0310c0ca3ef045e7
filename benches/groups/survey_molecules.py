"""Every method that works on structures, on one core, since the peers use one. The peers' times for over 7,000 molecules
are scaled up from so many, and Mordred's from 50."""

import subprocess

import numpy as np
from harness import Study
from survey import Cell, best, fastest, lines, smiles_lists, stage_seconds, writing

THREADS = 1


def from_smiles(bench, stage, peer, most=7000):
    def measure(smiles):
        study = bench.study_of_smiles(smiles, dict(timed=dict(input="molecules", **stage)), method="composition")
        (theirs, rows), scale = best(lambda: peer(smiles[:most])), len(smiles) / len(smiles[:most])
        return Cell((stage_seconds(study, "timed")[0], theirs * scale + writing(bench.scratch, np.resize(rows, (len(smiles), *rows.shape[1:])))))

    return measure


def from_geometry(bench, method, peer, most=7000, most_atoms=np.inf):
    def measure(frames):
        if sum(len(numbers) for numbers, _ in frames.atoms) > most_atoms:
            return None
        study = Study(bench, "y", dict(molecules=dict(kind="load", path=str(frames.path)), timed=dict(kind="featurize", input="molecules", method=method)))
        some = frames.atoms[:most]
        theirs, rows = best(lambda: peer(*zip(*some)))
        return Cell((stage_seconds(study, "timed")[0], (theirs + writing(bench.scratch, rows)) * len(frames.atoms) / len(some)))

    return measure


def predict(bench):
    """A saved ridge regression on Morgan bits, as a whole process. The peer's start-up is not timed."""
    from peers import descriptors

    stages = dict(
        molecules=dict(kind="load", path=bench.find("heat-capacity.csv")),
        bits=dict(kind="featurize", input="molecules", method="morgan"),
        model=dict(kind="cv-train", input="bits", method="ridge", folds=2),
    )
    Study(bench, "cv", stages).moldag("save", "model", "-o", model := bench.scratch / "model.zip")

    def measure(smiles):
        (path := bench.scratch / "new.smi").write_text("\n".join(smiles))
        call = [bench.programs["moldag"], "predict", model, path, "-o", bench.scratch / "predicted.csv"]
        theirs = fastest(lambda: descriptors.morgan(smiles[:7000])[1] @ np.ones(2048, np.float32))[0] * max(1, len(smiles) / 7000)
        return Cell((fastest(lambda: subprocess.run(call, check=True, capture_output=True))[0], theirs))

    return measure


def rows(bench):
    from frames import frame_sets
    from peers import descriptors, kernels

    featurize = lambda method: dict(kind="featurize", method=method)
    cases = [
        ("mordred", "mordredcommunity", from_smiles(bench, featurize("mordred"), descriptors.mordred, 50)),
        ("morgan", "RDKit", from_smiles(bench, featurize("morgan"), descriptors.morgan)),
        ("composition", "RDKit", from_smiles(bench, featurize("composition") | dict(on_invalid="skip"), descriptors.composition)),
        ("split, scaffold", "RDKit", from_smiles(bench, dict(kind="split", method="scaffold", folds=5), descriptors.scaffolds)),
        ("predict", "RDKit, NumPy", predict(bench)),
    ]
    yield from lines(cases, smiles_lists(bench))
    cases = [
        ("coulomb", "qmllib", from_geometry(bench, "coulomb", kernels.coulomb)),
        ("coulomb-eigenvalues", "qmllib", from_geometry(bench, "coulomb-eigenvalues", kernels.eigenvalues)),
        ("bag-of-bonds", "qmllib", from_geometry(bench, "bag-of-bonds", kernels.bag_of_bonds)),
        ("slatm", "qmllib", from_geometry(bench, "slatm", kernels.slatm, 500, most_atoms=200_000)),
    ]
    yield from lines(cases, frame_sets(bench))
