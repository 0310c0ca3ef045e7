"""Every reader, and `export`. For tables, narrow is two columns of QM9's CSV file, and drug-like is BBBP's Mordred descriptors."""

import io
import subprocess
import sys

import tarfile

import numpy as np
import pandas as pd
import polars as pl
from harness import Study
from survey import Cell, fastest, lines, smiles_lists, stage_seconds, writing

THREADS = 2


def load(bench, path, rows):
    study = Study(bench, "y", dict(timed=dict(kind="load", path=str(path))))
    seconds, metrics = stage_seconds(study, "timed")
    return seconds, metrics["rows"] == rows


def table_reader(bench, name, write, *readers, most_cells=np.inf):
    def measure(table):
        if table.height * table.width <= most_cells:
            write(table, path := bench.scratch / name)
            (seconds, right), theirs = load(bench, path, len(table)), fastest(*(lambda read=read: read(path) for read in readers))[0]
            return Cell((seconds, theirs + writing(bench.scratch, table)), right=right)

    return measure


def frame_reader(bench, name, write, read, most=7000):
    """The peer's time is scaled up from `most` molecules. It stores nothing."""

    def measure(frames):
        write(frames.atoms[:most], path := bench.scratch / name)
        theirs = fastest(lambda: read(str(path)))[0] * max(1, len(frames.atoms) / most)
        write(frames.atoms, path)
        seconds, right = load(bench, path, len(frames.atoms))
        return Cell((seconds, theirs), right=right)

    return measure


def export(bench, extension, write):
    """Both sides as whole processes."""

    def measure(table):
        table.write_parquet(source := bench.scratch / "source.parquet", compression="uncompressed")
        study, path = Study(bench, "y", dict(rows=dict(kind="load", path=str(source)))), bench.scratch / f"exported.{extension}"
        study.run()
        script = f"import polars, sys; path = sys.argv[2]; polars.read_parquet(sys.argv[1]).{write}"
        theirs = fastest(lambda: subprocess.run([sys.executable, "-c", script, source, path], check=True))[0]
        return Cell((fastest(lambda: study.moldag("export", "rows", "-o", path))[0], theirs))

    return measure


def write_xyz(atoms, path):
    from frames import xyz

    path.write_text("".join(xyz(*frame, f"id=m{row} y={row / 7}") for row, frame in enumerate(atoms)))


def write_archive(atoms, path):
    from frames import xyz

    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for row, frame in enumerate(atoms):
            member, text = tarfile.TarInfo(f"m{row}.xyz"), xyz(*frame).encode()
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))


def read_archive(path):
    import ase.io

    with tarfile.open(path) as archive:
        return [ase.io.read(io.TextIOWrapper(archive.extractfile(member)), format="xyz") for member in archive]


def write_mat(atoms, path):
    from scipy.io import savemat

    size = max(len(numbers) for numbers, _ in atoms)
    padded = lambda values: np.pad(values, [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1))
    numbers, positions = (np.array([padded(values) for values in part], np.float32) for part in zip(*atoms))
    savemat(path, dict(Z=numbers, R=positions / 0.529177, T=np.arange(len(atoms), dtype=float)), do_compression=True)


def rows(bench):
    import ase.io
    from frames import frame_sets
    from rdkit import Chem
    from scipy.io import loadmat

    qm9 = pl.from_pandas(pd.read_csv(bench.find("qm9.csv.zst")).sample(70_000, random_state=2028))
    smiles = smiles_lists(bench)
    drugs = pl.from_pandas(bench.study_of_smiles(smiles[-1], method="mordred").export("features"))
    cases = [
        ("load, CSV", "polars, pandas", table_reader(bench, "t.csv", pl.DataFrame.write_csv, lambda path: pl.read_csv(path, infer_schema_length=3000), pd.read_csv)),
        ("load, Parquet", "polars", table_reader(bench, "t.parquet", pl.DataFrame.write_parquet, pl.read_parquet)),
        ("load, Excel", "pandas, calamine", table_reader(bench, "t.xlsx", pl.DataFrame.write_excel, lambda path: pd.read_excel(path, engine="calamine"), most_cells=500_000)),
        ("export, CSV", "Python with polars", export(bench, "csv", "write_csv(path)")),
        ("export, Parquet", "the same", export(bench, "parquet", "write_parquet(path, compression='uncompressed')")),
    ]
    yield from lines(cases, [qm9[:100], qm9[:7000], qm9, qm9[:7000].select("smiles", "gap"), drugs])

    def smiles_file(smiles):
        (path := bench.scratch / "t.smi").write_text("".join(f"{text} m{row}\n" for row, text in enumerate(smiles)))
        (seconds, right), (theirs, table) = load(bench, path, len(smiles)), fastest(lambda: pl.read_csv(path, separator=" ", has_header=False))
        return Cell((seconds, theirs + writing(bench.scratch, table)), right=right)

    def sdf(smiles):
        blocks = [Chem.MolToMolBlock(Chem.MolFromSmiles(text)) + f"> <y>\n{row}\n\n$$$$\n" for row, text in enumerate(smiles[:2000])]
        (path := bench.scratch / "t.sdf").write_text("".join(np.resize(np.array(blocks, object), len(smiles))))
        seconds, right = load(bench, path, len(smiles))
        return Cell((seconds, fastest(lambda: list(Chem.SDMolSupplier(str(path), removeHs=False)))[0]), right=right)

    yield from lines([("load, SMILES", "polars", smiles_file), ("load, SDF", "RDKit", sdf)], smiles)
    cases = [
        ("load, XYZ", "ASE", frame_reader(bench, "t.xyz", write_xyz, lambda path: ase.io.read(path, ":"))),
        ("load, archive", "ASE", frame_reader(bench, "t.tar.gz", write_archive, read_archive)),
        ("load, MATLAB", "SciPy", frame_reader(bench, "t.mat", write_mat, loadmat, most=70_000)),
    ]
    yield from lines(cases, frame_sets(bench))
