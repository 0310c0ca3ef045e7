"""What the groups `survey_*` share: five inputs that no kernel was tuned on, and a line of ratios for each method.

A stage reads and writes its cache, so its peer reads its input from Parquet and writes its result there. The library
and its peer both work in memory. The times behind each ratio go to standard error.
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from harness import Study, duration, is_chosen, timed

INPUTS = ["100 rows", "usual", "ten times", "narrow", "drug-like"]


@dataclass
class Cell:
    """Each pair is moldag's seconds and the peer's."""

    stage: tuple
    library: tuple | None = None
    right: bool = True
    answers: str = ""

    def pairs(self):
        return [pair for pair in [self.stage, self.library] if pair]

    def markdown(self):
        ratios = (theirs / ours for ours, theirs in self.pairs())
        shown = (f"**{ratio:.1f}**" if ratio < 1.95 else f"{ratio:.1f}" if ratio < 9.95 else f"{ratio:,.0f}" for ratio in ratios)
        return " / ".join(shown) + ("" if self.right else " **WRONG**")


@dataclass
class Line:
    HEADER = "| method | peer | " + " | ".join(INPUTS) + " |"

    method: str
    peer: str
    cells: list

    @property
    def right(self):
        return all(cell.right for cell in self.cells if cell)

    def markdown(self):
        return "| " + " | ".join([self.method, self.peer, *(cell.markdown() if cell else "" for cell in self.cells)]) + " |"


def lines(cases, inputs):
    """Each case is a method, its peer, and a function from an input to a `Cell`, or to nothing if it does not apply."""
    for method, peer, measure in cases:
        if not is_chosen(method):
            continue
        cells = []
        for name, data in zip(INPUTS, inputs):
            cells.append(cell := None if data is None else measure(data))
            if cell:
                times = "; ".join(f"{duration(ours)} against {duration(theirs)}" for ours, theirs in cell.pairs())
                print(f"{method}, {name}: {times}. {cell.answers}", file=sys.stderr, flush=True)
        yield Line(method, peer, cells)


def best(measure):
    """The least of up to five measurements, which start with their seconds, within about a second."""
    results = [measure()]
    while len(results) < 5 and sum(result[0] for result in results) + results[-1][0] < 1:
        results.append(measure())
    return min(results, key=lambda result: result[0])


def fastest(*works):
    return min((best(lambda: timed(work)) for work in works), key=lambda result: result[0])


def stage_seconds(study, stage):
    """The stage's best seconds and its metrics, with what is above it cached."""

    def once():
        node = study.run(stage, "--force", stage)[stage]
        return node["seconds"], node["metrics"]

    study.run(*study.above(stage))
    time.sleep(0.2)  # The peers' threads spin for a while after their work.
    return best(once)


def writing(folder, result):
    """The seconds in which polars stores an array, uncompressed, as moldag's numbers are."""
    table = lambda: result if isinstance(result, pl.DataFrame) else pl.DataFrame(np.asarray(result))
    return fastest(lambda: table().write_parquet(folder / "result.parquet", compression="uncompressed", statistics=False))[0]


class Table:
    """Z-scores and a target, as arrays and as a Parquet file."""

    def __init__(self, bench, features, target):
        self.bench, self.target = bench, np.array(target, float)
        features = features[:, np.ptp(features, axis=0) > 0]
        self.features = np.ascontiguousarray((features - features.mean(axis=0)) / features.std(axis=0))
        self.rows, self.width = self.features.shape
        self.path = bench.save(self.features, self.target)
        self.reading = fastest(lambda: pl.read_parquet(self.path).to_numpy())[0]
        self.first = bench.study_of_arrays(self.features, self.target)

    def study(self, **stages):
        return self.first.extended(stages)

    def compare(self, stage, task, peer_seconds, result, is_right=lambda metrics: True):
        """Times a stage on the features, and the library's `task` with the same parameters."""
        seconds, metrics = stage_seconds(self.study(timed=dict(input="features", **stage)), "timed")
        library = task and (self.bench.library_on_file(task, self.path, **stage)[0], peer_seconds)
        plumbing = self.reading + writing(self.bench.scratch, result)
        return Cell((seconds, peer_seconds + plumbing), library, is_right(metrics), str(metrics))

    def distance_quantile(self, share):
        """Halfway between two distances, so that rounding decides no pair."""
        first, second = np.random.default_rng(0).integers(self.rows, size=(2, 20_000))
        distances = np.unique(np.linalg.norm(self.features[first] - self.features[second], axis=1))
        return float(distances[1 + int(share * len(distances)) :][:2].mean())


def tables(bench):
    """Mordred descriptors: 150 or 8 random ones of QM9, with its HOMO-LUMO gap, and all of BBBP's."""

    def describe(target, path, **sample):
        stages = dict(
            file=dict(kind="load", path=bench.find(path)),
            some=dict(kind="filter", input="file", **sample),
            descriptors=dict(kind="featurize", input="some", method="mordred", on_invalid="skip"),
            usable=dict(kind="prune", input="descriptors", max_missing=0.1),
        )
        study = Study(bench, target, stages)
        features = study.export("usable").set_index("id")
        return features.to_numpy(), study.export("some").set_index("id").loc[features.index, target].to_numpy()

    rng, (features, gap) = np.random.default_rng(2028), describe("gap", "qm9.csv.zst", sample=70_000)
    rows, columns = rng.permutation(len(gap)), rng.permutation(features.shape[1])
    shapes = [(100, 150), (7000, 150), (70_000, 150), (7000, 8)]
    parts = [(features[np.ix_(rows[:count], columns[:width])], gap[rows[:count]]) for count, width in shapes]
    return [Table(bench, *part) for part in [*parts, describe("p_np", "BBBP.csv", sample=2050)]]


def smiles_lists(bench):
    """As `tables`, with nothing for narrow."""
    from peers.descriptors import is_valid

    qm9 = pd.read_csv(bench.find("qm9.csv.zst")).smiles.sample(70_000, random_state=2028)
    drugs = pd.read_csv(bench.find("BBBP.csv")).smiles
    return [list(qm9[:100]), list(qm9[:7000]), list(qm9), None, list(drugs[drugs.map(is_valid)])]
