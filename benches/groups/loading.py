"""`load`, with hashing and writing the cache, beside the readers that people use."""

import io
import json
import os
import tarfile

import zstandard
from harness import Row, Study, timed

THREADS = 2


def load(bench, path, **parameters):
    """The stage's seconds and rows, and the program's peak megabytes."""
    study = Study(bench, "y", dict(molecules=dict(kind="load", path=str(path), on_invalid="skip", **parameters)))
    output, peak = study.with_peak("run", "--json")
    result = json.loads(output)["nodes"][0]
    return result["seconds"], result["metrics"]["rows"], peak


def rows(bench):
    import ase.io
    from rdkit import Chem, RDLogger

    RDLogger.DisableLog("rdApp.*")
    packed, sample = bench.find("qm9.extxyz.zst"), 20_000
    text = zstandard.open(packed, "rt").read()
    (seconds, count, peak), (theirs, _) = load(bench, packed), timed(lambda: ase.io.read(io.StringIO(text), f":{sample}", format="extxyz"))
    yield Row("load: QM9, extended XYZ", seconds, f"ASE ({sample:,} frames, scaled)", theirs * count / sample, 10, f"{count:,} rows, peak {peak:.0f} MB")
    larger = bench.scratch / "ten.extxyz"
    larger.write_text("".join(text.replace("id=gdb", f"id=c{copy}") for copy in range(10)))
    more, count, more_peak = load(bench, larger)
    os.remove(larger)
    yield Row("load: ten times that", more, answers=f"{count:,} rows in {more / seconds:.1f} times the time and {more_peak / peak:.1f} times the memory")

    gdb7 = tarfile.open(bench.find("gdb7.tar.gz")).extractfile("gdb7.sdf").read()
    for case, records in [("GDB-7", gdb7 * 4), ("drug-like, with fields", open(bench.find("bzr.sdf"), "rb").read() * 100)]:
        (path := bench.scratch / "many.sdf").write_bytes(records)
        (seconds, count, _), (theirs, their_count) = load(bench, path), timed(lambda: sum(1 for _ in Chem.SDMolSupplier(str(path), removeHs=False)))
        yield Row(f"load: SDF, {case}", seconds, "RDKit", theirs, 3, f"{count:,} rows", count == their_count)
