"""The engine's own cost for each node, on sweeps of a stage that does almost nothing."""

import subprocess
import sys
import time
from pathlib import Path

from harness import Row, Study

THREADS = 2
SNAKEFILE = """
rule all:
    input: expand("out/{n}.txt", n=range(1000))
rule one:
    input: "rows.csv"
    output: "out/{n}.txt"
    shell: "head -n 3 {input} > {output}"
"""


def timed(call, repeats=1):
    def once():
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def cold_and_idle(bench, points):
    study = Study(bench, "y", dict(rows=dict(kind="load", path="rows.csv"), some=dict(kind="filter", input="rows", sample=3)))
    (study.folder / "rows.csv").write_text("y\n" + "".join(f"{row}.5\n" for row in range(100)))
    run = lambda: study.moldag("run", "--set", f"some.seed={{sweep={{from=1,to={points},step=1}}}}")
    return study.folder, timed(run), timed(run, 5)


def rows(bench):
    folder, cold, idle = cold_and_idle(bench, 1000)
    (folder / "Snakefile").write_text(SNAKEFILE)
    call = [Path(sys.executable).with_name("snakemake"), "--cores", str(bench.threads), "--scheduler", "greedy", "--quiet", "all"]
    theirs = lambda: subprocess.run(call, cwd=folder, check=True, capture_output=True)
    yield Row("sweep: 1,000 nodes, cold", cold, "Snakemake", timed(theirs), 20)
    yield Row("sweep: 1,000 nodes, idle", idle, "Snakemake", timed(theirs, 2), 40)
    _, larger_cold, larger = cold_and_idle(bench, 10_000)
    yield Row("sweep: 10,000 nodes, idle", larger, answers=f"{larger / idle:.1f} times as long as 1,000; cold, {larger_cold:.2f} s")
