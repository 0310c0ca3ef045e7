"""qmllib's descriptors, and kernel ridge with NumPy and SciPy."""

import time

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits


def _each(describe, charges, positions, **options):
    """Returns the seconds, and a row for each molecule."""
    start, size = time.perf_counter(), max(map(len, charges))
    rows = np.array([describe(z, xyz, size=size, **options) for z, xyz in zip(charges, positions)])
    return time.perf_counter() - start, rows


def coulomb(charges, positions):
    from qmllib.representations import generate_coulomb_matrix

    return _each(generate_coulomb_matrix, charges, positions)


def eigenvalues(charges, positions):
    from qmllib.representations import generate_coulomb_matrix_eigenvalue

    return _each(generate_coulomb_matrix_eigenvalue, charges, positions)


def bag_of_bonds(charges, positions):
    from ase.data import chemical_symbols
    from qmllib.representations import generate_bob

    most = np.max([np.bincount(z, minlength=100) for z in charges], axis=0)
    sizes = {chemical_symbols[number]: most[number] for number in np.flatnonzero(most)}
    return _each(generate_bob, charges, positions, atomtypes=None, asize=sizes)


def slatm(charges, positions):
    """Returns the seconds, and a row for each molecule. It uses its threads only if a trial finds them faster."""
    from qmllib.representations import generate_slatm, get_slatm_mbtypes

    def run(count, threads):
        with threadpool_limits(threads):
            start = time.perf_counter()
            types = get_slatm_mbtypes(charges[:count])
            rows = np.array([generate_slatm(z, xyz, types) for z, xyz in zip(charges[:count], positions)])
            return time.perf_counter() - start, rows

    return run(len(charges), min([None, 1], key=lambda threads: run(300, threads)[0]))


def kernel_ridge(features, target, folds, kernel, width, penalty):
    """Returns the seconds and the held-out predictions. The kernel is computed once, for all folds."""
    features = np.ascontiguousarray(features)
    start = time.perf_counter()
    if kernel == "gaussian":
        exponents = features @ features.T
        halves = exponents.diagonal() / 2
        exponents -= halves[:, None]
        exponents -= halves
        exponents /= width**2
    else:
        exponents = squareform(pdist(features, "cityblock") / -width)
    similarities = np.exp(exponents, out=exponents)

    predicted = np.empty(len(target))
    for fold in np.unique(folds):
        training, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        system = similarities[training].take(training, axis=1)
        system.flat[:: len(training) + 1] += penalty
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        centre = target[training].mean()
        weights = cho_solve(factor, target[training] - centre, check_finite=False)
        predicted[held] = centre + similarities[held].take(training, axis=1) @ weights
    return time.perf_counter() - start, predicted


def gaussian_fit(train, target, test, width, penalty):
    """One fit of kernel ridge. Returns the seconds and the predictions for `test`."""
    start, scale = time.perf_counter(), 0.5 / width**2
    system = rbf_kernel(train, gamma=scale)
    system.flat[:: len(train) + 1] += penalty
    factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    predicted = target.mean() + rbf_kernel(test, train, gamma=scale) @ cho_solve(factor, target - target.mean(), check_finite=False)
    return time.perf_counter() - start, predicted


def ridge(train, target, test):
    """scikit-learn's leave-one-out search over as many penalties as moldag tries."""
    from sklearn.linear_model import RidgeCV

    start = time.perf_counter()
    predicted = RidgeCV(np.logspace(-7, 7, 29)).fit(train, target).predict(test)
    return time.perf_counter() - start, predicted
