"""mordredcommunity and RDKit, the peers of what works on SMILES. Reading the SMILES is timed too."""

import time
import warnings

import numpy as np
from mordred import Calculator, descriptors
from rdkit import Chem, RDLogger
from rdkit.Chem import rdFingerprintGenerator, rdMolDescriptors
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

RDLogger.DisableLog("rdApp.*")


def mordred(smiles):
    """Returns the seconds, and a row a molecule with NaN for what is missing or infinite."""
    calculator = Calculator(descriptors, ignore_3D=True)
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        rows = [list(calculator(Chem.MolFromSmiles(text)).fill_missing()) for text in smiles]
        seconds = time.perf_counter() - start
    rows = np.array(rows, float)
    return seconds, np.where(np.isfinite(rows), rows, np.nan)


def morgan(smiles):
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    start = time.perf_counter()
    rows = np.array([generator.GetFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in smiles])
    return time.perf_counter() - start, rows


def composition(smiles):
    start = time.perf_counter()
    formulas = [rdMolDescriptors.CalcMolFormula(Chem.MolFromSmiles(text)) for text in smiles]
    return time.perf_counter() - start, np.array(formulas)


def scaffolds(smiles):
    start = time.perf_counter()
    groups = np.unique([MurckoScaffoldSmiles(text) for text in smiles], return_inverse=True)[1]
    return time.perf_counter() - start, groups


def is_valid(text):
    return Chem.MolFromSmiles(text) is not None


def respelled(smiles, seed):
    return [Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(text), 1, randomSeed=seed + row)[0] for row, text in enumerate(smiles)]
