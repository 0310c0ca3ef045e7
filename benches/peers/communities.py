"""The peers of `cluster` on a graph: NetworKit's parallel Louvain, igraph's Leiden, and SciPy's components.

`edges` is an (m, 2) array with each edge once. Building the peer's graph is not timed.
"""

import time

import igraph
import networkit
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def plm(nodes, edges, threads):
    """Returns the seconds and the labels."""
    networkit.setNumberOfThreads(threads)
    graph = networkit.Graph(nodes)
    graph.addEdges(tuple(np.ascontiguousarray(edges.T, dtype=np.uint64)))
    start = time.perf_counter()
    method = networkit.community.PLM(graph)
    method.run()
    return time.perf_counter() - start, np.array(method.getPartition().getVector())


def igraph_leiden(nodes, edges):
    """Returns the seconds and the labels, after igraph's default of two iterations."""
    graph = igraph.Graph(nodes, edges)
    start = time.perf_counter()
    found = graph.community_leiden(objective_function="modularity")
    return time.perf_counter() - start, np.array(found.membership)


def scipy_components(nodes, edges):
    graph = coo_array((np.ones(len(edges)), edges.T), (nodes, nodes)).tocsr()
    start = time.perf_counter()
    labels = connected_components(graph, directed=False)[1]
    return time.perf_counter() - start, labels


def modularity(nodes, edges, labels):
    return igraph.Graph(nodes, edges).modularity(np.asarray(labels).tolist())
