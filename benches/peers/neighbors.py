"""Exact neighbour search and the Gamma test with faiss and scikit-learn.

Each search takes a matrix with a row for each molecule, and returns the seconds of its fastest run,
the squared distances and the row numbers of the k nearest other rows. Only the search is timed: the
peers get their input in the layout and precision that they like best, and are not charged for the
Gamma statistics or for handling duplicates and ties.
"""

import time

import faiss
import numpy as np
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

# Beyond this many columns scikit-learn itself never chooses a tree.
TREE_COLUMNS = 15


def faiss_neighbors(features, k, threads, repeats=3):
    """Brute force in single precision, which can misorder near-duplicates."""
    points = np.ascontiguousarray(features, dtype=np.float32)
    faiss.omp_set_num_threads(threads)
    seconds, (squared, rows) = _fastest(lambda x: faiss.knn(x, x, k + 1), points, threads, repeats)
    return seconds, *_without_self(squared, rows)


def radius_search(features, radius, threads, queries):
    """The seconds of faiss and of scikit-learn for all rows, scaled up from the first `queries`."""
    faiss.omp_set_num_threads(threads)
    index = faiss.IndexFlatL2(features.shape[1])
    single, double = (np.ascontiguousarray(features, dtype=kind) for kind in [np.float32, np.float64])
    index.add(single)
    model = NearestNeighbors(radius=radius, algorithm="brute", n_jobs=threads).fit(double)
    searches = {"faiss": (lambda x: index.range_search(x, radius**2), single), "scikit-learn": (model.radius_neighbors, double)}
    return {name: _fastest(search, x[:queries], threads, 1)[0] * len(x) / queries for name, (search, x) in searches.items()}


def sklearn_neighbors(features, k, threads, repeats=3):
    """The faster of brute force and, with few columns, a k-d tree; in double precision."""
    points = np.ascontiguousarray(features, dtype=np.float64)

    def run(algorithm):
        model = NearestNeighbors(n_neighbors=k + 1, algorithm=algorithm, n_jobs=threads)
        return _fastest(lambda x: model.fit(x).kneighbors(x), points, threads, repeats)

    algorithms = ["brute", "kd_tree"] if points.shape[1] <= TREE_COLUMNS else ["brute"]
    seconds, (distances, rows) = min(map(run, algorithms), key=lambda result: result[0])
    return seconds, *_without_self(distances**2, rows)


def gamma_statistics(squared, rows, target):
    """Gamma, gradient and V-ratio from neighbour lists; moldag's too, if no rows are equal or tie."""
    deltas = squared.mean(axis=0, dtype=np.float64)
    gammas = ((target[rows] - target[:, None]) ** 2).mean(axis=0) / 2
    gradient, gamma = np.polyfit(deltas, gammas, 1)
    return gamma, gradient, gamma / target.var(ddof=1)


def _fastest(search, points, threads, repeats):
    with threadpool_limits(threads):
        search(points[:2000])  # Starts the thread pools.
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            answer = search(points)
            times.append(time.perf_counter() - start)
    return min(times), answer


def _without_self(squared, rows):
    """Drops each row from its own list, or the farthest entry if duplicates pushed it out."""
    own = rows == np.arange(len(rows))[:, None]
    own[~own.any(axis=1), -1] = True
    return squared[~own].reshape(len(rows), -1), rows[~own].reshape(len(rows), -1)
