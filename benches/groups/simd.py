"""moldag's own kernels at each level of vector instructions, on the survey's usual input. faer and BLAKE3 choose theirs themselves."""

import os
from dataclasses import dataclass

from harness import duration
from survey import smiles_lists, stage_seconds, tables

THREADS = 2
LEVELS = ["avx512", "avx2", "scalar"]


@dataclass
class Levels:
    HEADER = "| method | " + " | ".join(LEVELS) + " |"
    right = True

    method: str
    seconds: list

    def markdown(self):
        return "| " + " | ".join([self.method, *map(duration, self.seconds)]) + " |"


def at_each_level(method, measure):
    def at(level):
        os.environ["MOLDAG_SIMD"] = level
        return measure()[0]

    return Levels(method, [at(level) for level in LEVELS])


def rows(bench):
    data, training = tables(bench)[1], dict(training=6000)
    for task, parameters in dict(
        gamma={},
        threshold=dict(threshold=data.distance_quantile(0.003)),
        leader=dict(threshold=data.distance_quantile(0.02)),
        kmeans=dict(clusters=20),
        tsne=dict(iterations=300),
        mlp=training | dict(hidden=[64, 32], epochs=20),
        mars=training,
    ).items():
        yield at_each_level(task, lambda: bench.library_on_file(task, data.path, **parameters))
    study = bench.study_of_smiles(smiles_lists(bench)[1], method="mordred")
    yield at_each_level("mordred", lambda: stage_seconds(study, "features"))
