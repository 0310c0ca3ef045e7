"""The peers of `embed`, which return their seconds and their coordinates, and the scores of any map."""

import time

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.manifold._t_sne import _joint_probabilities_nn
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits


def timed(fit, features):
    features = np.ascontiguousarray(features)
    start = time.perf_counter()
    coordinates = fit(features)
    return time.perf_counter() - start, np.asarray(coordinates, dtype=float)


def scikit_learn_pca(features, components):
    """`components` is a count or a share of the variance. scikit-learn picks its solver by the shape."""
    PCA(1).fit(features[:100])
    return timed(PCA(components, random_state=0).fit_transform, features)


def scipy_sammon(features, dimensions, goal):
    """L-BFGS from the principal components, stopped as soon as the stress is down to `goal`."""

    def fit(features):
        norms = np.einsum("ij,ij->i", features, features)
        wanted = np.sqrt(squareform(norms[:, None] + norms - 2 * features @ features.T, checks=False))
        weights, total = 1 / wanted, wanted.sum()

        def objective(flat):
            points = flat.reshape(-1, dimensions)
            distances = pdist(points)
            errors = distances - wanted
            relative = errors * weights
            pulls = squareform(relative / distances) @ np.column_stack([points, np.ones(len(points))])
            return relative @ errors / total, (pulls[:, -1:] * points - pulls[:, :-1]).ravel() * (2 / total)

        def stop(intermediate_result):
            if intermediate_result.fun <= goal:
                raise StopIteration

        start = PCA(dimensions, random_state=0).fit_transform(features).ravel()
        options = dict(maxiter=1000, gtol=0, ftol=1e-9)
        return minimize(objective, start, jac=True, method="L-BFGS-B", callback=stop, options=options).x.reshape(-1, dimensions)

    # The products are so thin that a second BLAS thread only gets in the way.
    with threadpool_limits(1):
        fit(features[:20])
        return timed(fit, features)


def scikit_learn_tsne(features, dimensions, jobs):
    return timed(TSNE(dimensions, random_state=0, n_jobs=jobs).fit_transform, features)


def open_tsne(features, dimensions, jobs):
    """With scikit-learn's degrees of freedom, so that all maps minimise one divergence."""
    import openTSNE

    return timed(openTSNE.TSNE(dimensions, dof=dimensions - 1, random_state=0, n_jobs=jobs).fit, features)


def stress(features, coordinates):
    wanted, distances = pdist(features), pdist(coordinates)
    apart = wanted > 0
    return ((wanted - distances)[apart] ** 2 / wanted[apart]).sum() / wanted.sum()


class TsneScores:
    """Scores maps of `features`. With `sample`, sums over all pairs are estimated from that many rows."""

    def __init__(self, features, sample=None, perplexity=30):
        self.features = np.ascontiguousarray(features)
        self.rows = np.random.default_rng(0).permutation(len(features))[:sample]
        graph = NearestNeighbors(n_neighbors=3 * perplexity + 1).fit(self.features).kneighbors_graph(mode="distance")
        graph.data **= 2
        self.affinities = _joint_probabilities_nn(graph, perplexity, 0).tocoo()

    def blocks(self, points):
        """The squared distances from the sampled rows to all others, some rows at a time."""
        for rows in np.array_split(self.rows, len(self.rows) // 200 + 1):
            squared = cdist(points[rows], points, "sqeuclidean")
            squared[np.arange(len(rows)), rows] = np.inf
            yield squared

    def kl(self, coordinates):
        """scikit-learn's divergence, without its tree."""
        freedom = coordinates.shape[1] - 1

        def similarity(squared):
            return (1 + squared / freedom) ** (-(freedom + 1) / 2)

        total = sum(similarity(block).sum() for block in self.blocks(coordinates)) * len(coordinates) / len(self.rows)
        p = self.affinities
        q = similarity(((coordinates[p.row] - coordinates[p.col]) ** 2).sum(axis=1)) / total
        return p.data @ np.log(np.maximum(p.data, 1e-300) / q)

    def trustworthiness(self, coordinates, k=10):
        """Venna and Kaski's measure, which is 1 if every neighbour on the map is one in the features."""
        excess = 0
        for original, mapped in zip(self.blocks(self.features), self.blocks(coordinates)):
            for near in np.take_along_axis(original, np.argpartition(mapped, k)[:, :k], axis=1).T:
                excess += np.maximum((original < near[:, None]).sum(axis=1) + 1 - k, 0).sum()
        return 1 - 2 * excess / (len(self.rows) * k * (2 * len(coordinates) - 3 * k - 1))
