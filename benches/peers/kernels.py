"""qmllib's SLATM, and kernel ridge with NumPy and SciPy."""

import time

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import pdist, squareform
from threadpoolctl import threadpool_limits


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


def ridge(train, target, test):
    """scikit-learn's leave-one-out search over as many penalties as moldag tries."""
    from sklearn.linear_model import RidgeCV

    start = time.perf_counter()
    predicted = RidgeCV(np.logspace(-7, 7, 29)).fit(train, target).predict(test)
    return time.perf_counter() - start, predicted
