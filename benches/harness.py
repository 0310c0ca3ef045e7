"""What the groups share: the data, moldag on the command line, and a row of the table."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

REPOSITORY = Path(__file__).parent.parent
TARGETS = {"qm7": "energy", "qm9": "u0_atom", "qm9-small": "u0_atom"}


@dataclass
class Row:
    HEADER = "| case | threads | moldag | peer | peer's time | ratio | target | answers |"

    case: str
    seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None
    answers: str = ""
    right: bool = True

    def markdown(self):
        ratio = self.peer_seconds and self.peer_seconds / self.seconds
        cells = [
            self.case,
            str(len(os.sched_getaffinity(0))),
            duration(self.seconds),
            self.peer,
            duration(self.peer_seconds),
            f"{ratio:.1f}x" if ratio else "",
            f"{self.target:g}x" + (" (missed)" if ratio < self.target else "") if self.target else "",
            self.answers + ("" if self.right else " **WRONG**"),
        ]
        return "| " + " | ".join(cells) + " |"


def duration(seconds):
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s" if seconds < 999.5 else f"{seconds:,.0f} s"


def is_chosen(case):
    """`CASES`, a regular expression in the environment, chooses among the papers and among the survey's methods."""
    return re.search(os.environ.get("CASES", ""), case)


def timed(work):
    """Returns the seconds and the result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def snakemake(folder, cores, *arguments):
    call = [Path(sys.executable).with_name("snakemake"), "--cores", str(cores), "--scheduler", "greedy", *arguments]
    done = subprocess.run(call, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


class Study:
    """A pipeline in a folder of its own, with an empty cache. Stages are dictionaries."""

    def __init__(self, bench, target, stages, folder=None):
        self.bench, self.target, self.stages = bench, target, stages
        self.folder = folder or Path(tempfile.mkdtemp(dir=bench.scratch))
        self.pipeline = self.folder / "pipeline.toml"
        lines = ["seed = 1", f"target = {json.dumps(target)}"]
        for name, stage in stages.items():
            lines += [f"[stages.{name}]", *(f"{key} = {json.dumps(value)}" for key, value in stage.items())]
        self.pipeline.write_text("\n".join(lines))

    def extended(self, stages):
        """With more stages and the same cache. It takes over the pipeline file."""
        return Study(self.bench, self.target, self.stages | stages, self.folder)

    def above(self, stage):
        return [name for name in self.stages if name != stage]

    def call(self, command, *arguments, env=None, before=()):
        call = [*before, self.bench.programs["moldag"], command, self.pipeline, *arguments, "--cache", self.folder / "cache"]
        done = subprocess.run(call, capture_output=True, text=True, env={**os.environ, **(env or {})})
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done

    def moldag(self, command, *arguments, env=None):
        return self.call(command, *arguments, env=env).stdout

    def with_peak(self, command, *arguments):
        """The output and the peak megabytes. By way of `time`, since a child of this process would start with its size."""
        done = self.call(command, *arguments, before=["/usr/bin/time", "-f", "%M"])
        return done.stdout, int(done.stderr.split()[-1]) / 1e3

    def run(self, *stages, env=None):
        return {node["stage"]: node for node in json.loads(self.moldag("run", *stages, "--json", env=env))["nodes"]}

    def time(self, stage, after):
        """The stage's result, once what is above it is cached: its seconds include reading and writing."""
        self.run(after)
        return self.run(stage)[stage]

    def export(self, table, *options):
        self.moldag("export", table, *options, "-o", self.folder / "export.parquet")
        return pd.read_parquet(self.folder / "export.parquet")

    def matrix(self, table):
        return self.export(table).drop(columns="id").to_numpy()


@dataclass
class Bench:
    data: Path
    programs: dict
    scratch: Path
    threads: int

    def find(self, name):
        found = [*self.data.rglob(name), *(REPOSITORY / "pipelines").rglob(name)]
        if not found:
            raise SystemExit(f"{name} is not in {self.data}; docs/performance.md lists the files that are needed")
        return str(found[0])

    def study(self, data_set, sample=None, **stages):
        """The given stages below `molecules` and `scaled`: z-scores of the Coulomb matrix and the composition."""
        load = dict(kind="load", path=self.find(f"{data_set}.extxyz.zst"))
        source = dict(file=load, molecules=dict(kind="filter", input="file", sample=sample)) if sample else dict(molecules=load)
        features = dict(
            coulomb=dict(kind="featurize", input="molecules", method="coulomb"),
            counts=dict(kind="featurize", input="molecules", method="composition"),
            scaled=dict(kind="zscore", input=["coulomb", "counts"]),
        )
        return Study(self, TARGETS[data_set], source | features | stages)

    def arrays(self, data_set, sample=None):
        study = self.study(data_set, sample)
        return study.matrix("scaled"), study.export("molecules")[TARGETS[data_set]].to_numpy()

    def save(self, features, target):
        """Writes columns x0, x1, ... and y to a Parquet file, and returns its path."""
        path = tempfile.mkstemp(".parquet", dir=self.scratch)[1]
        pd.DataFrame(features).add_prefix("x").assign(y=target).to_parquet(path, index=False)
        return path

    def library(self, task, features, last, **parameters):
        """The best seconds of a task of `library.rs` on these columns, and its answer."""
        return self.library_on_file(task, self.save(features.astype(float), last.astype(float)), **parameters)

    def library_on_file(self, task, path, **parameters):
        time.sleep(0.2)  # The peers' threads spin for a while after their work.
        result = json.loads(subprocess.check_output([self.programs["library"], task, json.dumps(parameters), path]))
        return result["seconds"], result["answer"]

    def qm9(self, **stages):
        """The given stages below `scaled` and `components`: all of QM9's Mordred descriptors, and their PCA."""
        above = dict(
            molecules=dict(kind="load", path=self.find("qm9.csv.zst")),
            descriptors=dict(kind="featurize", input="molecules", method="mordred"),
            usable=dict(kind="prune", input="descriptors"),
            scaled=dict(kind="zscore", input="usable"),
            components=dict(kind="embed", input="scaled", method="pca", variance=0.99),
        )
        return Study(self, "u0_atom", above | stages)

    def study_of_arrays(self, features, target, **stages):
        """The given stages below `features`. A command hands those over, since `columns` would make them properties too."""
        path = tempfile.mkstemp(".parquet", dir=self.scratch)[1]
        pd.DataFrame(features).add_prefix("x").assign(id=np.arange(1, len(target) + 1)).to_parquet(path, index=False, compression=None)
        source = dict(
            rows=dict(kind="load", path=self.save(features[:, :0], target)),
            features=dict(kind="command", input="rows", run=["cp", path, "{output}"], learns=False),
        )
        return Study(self, "y", source | stages)

    def study_of_smiles(self, smiles, stages=None, **parameters):
        """`features`, a `featurize` stage with these parameters, and the given stages below it."""
        path = tempfile.mkstemp(".csv", dir=self.scratch)[1]
        pd.DataFrame(dict(smiles=smiles)).to_csv(path, index=False)
        source = dict(molecules=dict(kind="load", path=path), features=dict(kind="featurize", input="molecules", **parameters))
        return Study(self, "y", source | (stages or {}))


class Validation:
    """One `cv-train` stage on features scaled once, so that a peer can be given the very same folds."""

    def __init__(self, bench, data_set, sample=None, **parameters):
        model = dict(kind="cv-train", input="scaled", refit=False, **parameters)
        study = bench.qm9(model=model) if data_set == "qm9-mordred" else bench.study(data_set, sample, model=model)
        result = study.time("model", after="scaled")
        self.study, self.seconds, self.metrics = study, result["seconds"], result["metrics"]
        self.features, table = study.matrix("scaled"), study.export("model")
        self.folds, self.observed, self.predicted = (table[name].to_numpy() for name in ["fold", "observed", "predicted"])

    def peer(self, fit_and_predict, folds=None):
        """Returns the peer's seconds for all folds, and its MAE and ours in z-scores over the folds that it ran.

        With `folds` it runs only that many, and its time is scaled up.
        """
        count = self.folds.max() + 1
        seconds, predicted = 0, np.full(len(self.folds), np.nan)
        for fold in range(folds or count):
            held = self.folds == fold
            spent, predicted[held] = fit_and_predict(self.features[~held], self.observed[~held], self.features[held], fold)
            seconds += spent
        ran = ~np.isnan(predicted)
        mae = (np.abs(values - self.observed)[ran].mean() / self.observed.std() for values in [predicted, self.predicted])
        return seconds * count / (folds or count), *mae
