"""Runs each group in `groups/` beside its peers, and prints Markdown tables.

Exits with 1 if an answer is wrong. A speed below its target is marked, and fails nothing.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent
GROUPS = sorted(path.stem for path in (HERE / "groups").glob("*.py"))


def build():
    """Returns the paths of the program and of the library benchmarks, by name."""
    command = ["cargo", "build", "--release", "--bins", "--bench", "library", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {line["target"]["name"]: line["executable"] for line in map(json.loads, lines) if line.get("executable")}


def run_group(name, data, programs, scratch, header):
    """Runs in a new process, so that no peer's threads outlive their group. Returns the last header too."""
    from harness import Bench

    group = importlib.import_module(f"groups.{name}")
    right = True
    for row in group.rows(Bench(data, programs, scratch, len(os.sched_getaffinity(0)))):
        if row.HEADER != header:
            header = row.HEADER
            print(f"\n{header}\n|" + "---|" * (header.count("|") - 1))
        print(row.markdown(), flush=True)
        right &= row.right
    return right, header


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds the full data sets, at any depth")
    parser.add_argument("groups", nargs="*", choices=GROUPS + [[]], help="by default all")
    arguments = parser.parse_args()
    programs, cores = build(), sorted(os.sched_getaffinity(0))

    verdicts, header = [], None
    for name in arguments.groups or GROUPS:
        # Both sides inherit the affinity, which holds every library to the same cores.
        os.sched_setaffinity(0, cores[: importlib.import_module(f"groups.{name}").THREADS])
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            right, header = process.submit(run_group, name, arguments.data.resolve(), programs, Path(scratch), header).result()
            verdicts.append(right)
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
