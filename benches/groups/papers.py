"""Both papers from an empty cache, beside the same studies in Snakemake (`papers/`).

The peer's time is that of its run, in which the long steps do a sample, plus the rest of their work spread perfectly over
the cores.
"""

import json
import pickle
import shutil
import sys

import numpy as np
import pandas as pd
from harness import REPOSITORY, Row, Study, is_chosen, snakemake, timed

THREADS = 2


def cold(bench, name, *settings):
    """A shipped pipeline: the seconds of the whole process, its nodes, its cost, and a way to export its tables."""
    study, options = Study(bench, "", {}), [part for setting in settings for part in ["--set", setting]]
    shutil.copy(REPOSITORY / f"pipelines/{name}.toml", study.pipeline)
    seconds, (nodes, peak) = timed(lambda: study.with_peak("run", *options, "--json"))
    stored = sum(path.stat().st_size for path in (study.folder / "cache").rglob("*"))
    (study.folder / "given").mkdir()
    cost = f"peak {peak / 1e3:.1f} GB, cache {stored / 1e9:.2f} GB"
    return study.folder, seconds, json.loads(nodes)["nodes"], cost, lambda table, *more: study.export(table, *options, *more)


def row(name, folder, data, seconds, target, answers, right):
    settings = ["--snakefile", REPOSITORY / f"benches/papers/{name.lower()}.smk", "--config", f"python={sys.executable}", f"data={data}"]
    measured = timed(lambda: snakemake(folder, THREADS, *settings))[0]
    rests = {path.stem: float(path.read_text()) / THREADS for path in folder.rglob("*.rest")}
    print(f"{name}, the seconds added:", {step: round(rest) for step, rest in rests.items() if rest}, file=sys.stderr)
    peer = f"the usual tools (extrapolated from {measured:.0f} s)"
    return Row(f"the {name} paper, cold", seconds, peer, measured + sum(rests.values()), target, answers, right)


def qm7(bench):
    data = bench.find("qm7.extxyz.zst")
    folder, seconds, nodes, cost, export = cold(bench, "qm7", f"molecules.path={data}")
    search = next(node["metrics"] for node in nodes if node["stage"] == "selected")
    kept = export("scaled").columns[1:].get_indexer(export("selected").columns[1:])
    (folder / "given/search").write_bytes(pickle.dumps((kept, search["evaluations"])))
    answers = "fitness {fitness:.4f} from {evaluations:,} masks; ".format(**search) + cost
    return row("QM7", folder, data, seconds, 8, answers, search["fitness"] <= 0.0555)


def qm9(bench):
    data = bench.find("qm9.csv.zst")
    folder, seconds, nodes, cost, export = cold(bench, "qm9", f"molecules.path={data}", f"molecules.exclude={bench.find('uncharacterized.txt')}")
    export("descriptors").to_parquet(folder / "given/descriptors.parquet", compression=None)
    ids, edges = pd.Index(export("molecules").id), export("similar.edges", "--set", "similar.threshold=17.5")
    ends = np.column_stack([ids.get_indexer(edges.source), ids.get_indexer(edges.target)])
    (folder / "given/edges").write_bytes(pickle.dumps((len(ids), ends, edges.distance.to_numpy())))
    mae = next(node["metrics"]["mae"] for node in nodes if node["stage"] == "network" and node["target"] == "u0_atom")
    return row("QM9", folder, data, seconds, 20, f"MAE {mae:.2f} kcal/mol; {cost}", mae <= 1.9)


def rows(bench):
    return (paper(bench) for paper in [qm7, qm9] if is_chosen(paper.__name__))
