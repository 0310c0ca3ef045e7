"""Geometries as arrays, and as the files that hold them."""

import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from ase.data import atomic_numbers, chemical_symbols


def read_frames(path):
    """Each molecule's atomic numbers and positions."""
    lines = iter(pyarrow.input_stream(path).read().decode().splitlines())
    for count in lines:
        next(lines)
        atoms = [next(lines).split() for _ in range(int(count))]
        yield np.array([atomic_numbers[atom[0]] for atom in atoms]), np.array([atom[1:4] for atom in atoms], float)


def xyz(numbers, positions, comment=""):
    atoms = (f"{chemical_symbols[number]} {x:.6f} {y:.6f} {z:.6f}\n" for number, (x, y, z) in zip(numbers, positions))
    return f"{len(numbers)}\n{comment}\n" + "".join(atoms)


@dataclass
class Frames:
    atoms: list
    path: Path


def drug_frames(bench, count):
    """Conformers of BBBP's molecules of one fragment, with hydrogens."""
    from rdkit import Chem, RDLogger
    from rdkit.Chem import AllChem

    RDLogger.DisableLog("rdApp.*")
    frames = []
    for text in pd.read_csv(bench.find("BBBP.csv")).smiles.sample(frac=1, random_state=2028):
        molecule = "." not in text and Chem.MolFromSmiles(text)
        if molecule and molecule.GetNumAtoms() <= 30 and AllChem.EmbedMolecule(molecule := Chem.AddHs(molecule), 2, randomSeed=1) == 0:
            frames.append((np.array([atom.GetAtomicNum() for atom in molecule.GetAtoms()]), molecule.GetConformer().GetPositions()))
        if len(frames) == count:
            return frames


def frame_sets(bench):
    """100, 7,000 and 70,000 of QM9, nothing for narrow, and 100 drugs ten times over."""
    qm9 = random.Random(2028).sample(list(read_frames(bench.find("qm9.extxyz.zst"))), 70_000)
    sets = [qm9[:100], qm9[:7000], qm9, None, drug_frames(bench, 100) * 10]
    for index, atoms in enumerate(sets):
        if atoms:
            sets[index] = Frames(atoms, bench.scratch / f"frames{index}.xyz")
            sets[index].path.write_text("".join(xyz(*frame, f"id=m{row} y={row / 7}") for row, frame in enumerate(atoms)))
    return sets
