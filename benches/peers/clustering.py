"""The peers of `cluster` on features: the leader algorithm in NumPy, and scikit-learn's k-means."""

import time

import numpy as np
from sklearn.cluster import KMeans


def numpy_leader(features, threshold):
    """Returns the seconds and the labels. One matrix-vector product tries a row against all leaders."""
    features = np.ascontiguousarray(features)
    start = time.perf_counter()
    halves = np.einsum("ij,ij->i", features, features) / 2
    leaders, leader_halves, count = np.empty_like(features), np.empty(len(features)), 0
    labels = np.empty(len(features), int)
    for index, (row, least) in enumerate(zip(features, halves - threshold**2 / 2)):
        near = leaders[:count] @ row - leader_halves[:count] >= least
        if count and near[first := near.argmax()]:
            labels[index] = first
        else:
            leaders[count], leader_halves[count], labels[index] = row, halves[index], count
            count += 1
    return time.perf_counter() - start, labels


def scikit_learn_kmeans(features, clusters, algorithm, seed=0):
    """Returns the seconds and the labels. The conversion to f32, which is faster, is not timed."""
    features = np.ascontiguousarray(features, dtype=np.float32)
    KMeans(2, algorithm=algorithm).fit(features[:1000])
    start = time.perf_counter()
    labels = KMeans(clusters, algorithm=algorithm, random_state=seed).fit(features).labels_
    return time.perf_counter() - start, labels


def inertia(features, labels):
    clusters = (features[labels == label] for label in np.unique(labels))
    return sum(((rows - rows.mean(axis=0)) ** 2).sum() for rows in clusters)
