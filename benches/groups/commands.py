"""The commands, as whole processes, on finished sweeps of a stage that does almost nothing. Snakemake is the peer where it
has such a command."""

import subprocess
from dataclasses import dataclass

from harness import Study, duration, snakemake, timed
from survey import fastest

THREADS = 2
SIZES = [10, 1000, 10_000]
SNAKEFILE = """
rule all:
    input: expand("out/{n}.txt", n=range(config["points"]))
rule one:
    input: "rows.csv"
    output: "out/{n}.txt"
    shell: "head -n 3 {input} > {output}"
"""


@dataclass
class Times:
    HEADER = "| command | Snakemake's | " + " | ".join(f"{size:,} nodes" for size in SIZES) + " |"
    right = True

    command: str
    peer: str
    pairs: list

    def markdown(self):
        cells = (duration(ours) + (f", {theirs / ours:.0f}x" if theirs else "") for ours, theirs in self.pairs)
        return "| " + " | ".join([self.command, self.peer, *cells]) + " |"


def times(bench, points):
    """For each command, the peer's and both times. The peer sits out the largest sweep."""
    study = Study(bench, "y", dict(rows=dict(kind="load", path="rows.csv"), some=dict(kind="filter", input="rows", sample=3)))
    study.pipeline.write_text(study.pipeline.read_text() + f"\nseed = {{ sweep = {{ from = 1, to = {points}, step = 1 }} }}")
    (study.folder / "rows.csv").write_text("y\n" + "".join(f"{row}.5\n" for row in range(100)))
    (study.folder / "Snakefile").write_text(SNAKEFILE)
    ours = lambda call: subprocess.run([bench.programs["moldag"], *call.split()], cwd=study.folder, check=True, capture_output=True)
    peer_call = lambda option: snakemake(study.folder, THREADS, *option.split(), "--config", f"points={points}")
    theirs = lambda option: points <= 1000 and fastest(lambda: peer_call(option))[0]
    yield "`run`, cold", "a run", timed(lambda: ours("run pipeline.toml"))[0], points <= 1000 and timed(lambda: peer_call(""))[0]
    for name, call, peer, option in [
        ("`run`, idle", "run pipeline.toml", "a rerun", ""),
        ("`check`", "check pipeline.toml", "`--list-rules`", "--list-rules"),
        ("`plan`", "plan pipeline.toml", "`--dry-run`", "--dry-run"),
        ("`plan --format dot`", "plan pipeline.toml --format dot", "`--dag`", "--dag dot"),
        ("`show`", "show pipeline.toml", "`--summary`", "--summary"),
        ("`export`", "export pipeline.toml some -o some.parquet", "", None),
        ("`report`", "report pipeline.toml", "", None),
        *((f"`{call}`", call, "", None) for call in ["runs", "diff", "cache info", "cache verify", "cache gc"]),
    ]:
        yield name, peer, fastest(lambda: ours(call))[0], option is not None and theirs(option)


def rows(bench):
    for sizes in zip(*(list(times(bench, points)) for points in SIZES)):
        yield Times(*sizes[0][:2], [size[2:] for size in sizes])
