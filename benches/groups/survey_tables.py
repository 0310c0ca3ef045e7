"""Every stage that works on features, but for the models."""

import subprocess
import warnings


import numpy as np
import polars as pl
from harness import timed
from survey import Cell, best, fastest, lines, stage_seconds, tables, writing

THREADS = 2


def zscore(data):
    """Both sides compute the z-scores, and store only the moments."""

    def peer():
        centred = data.features - (means := data.features.mean(axis=0))
        centred /= (deviations := np.sqrt(np.einsum("ij,ij->j", centred, centred) / data.rows))
        return means, deviations

    return data.compare(dict(kind="zscore"), None, *fastest(peer))


def prune(data):
    def peer():
        features = data.features
        usable = np.flatnonzero(np.isfinite(features).all(axis=0) & (np.ptp(features, axis=0) > 0))
        close, kept = np.abs(np.corrcoef(features[:, usable], rowvar=False)) > 0.95, []
        for column in range(len(usable)):
            kept += [] if close[column, kept].any() else [column]
        return np.median(features[:, usable[kept]], axis=0)

    seconds, medians = fastest(peer)
    return data.compare(dict(kind="prune", max_correlation=0.95), "prune", seconds, medians, lambda metrics: metrics["features"] == len(medians))


def filter_rows(data):
    table = pl.read_parquet(data.path).with_row_index()
    seconds, rows = fastest(lambda: table.filter((pl.col("x0") < 0.5) & (pl.col("x1").abs() > 0.1)).select("index"))
    return data.compare(dict(kind="filter", where="x0 < 0.5 and abs(x1) > 0.1"), None, seconds, rows, lambda metrics: metrics["rows"] == len(rows))


def nearest(data, features, k=10):
    """The faster of faiss and scikit-learn, which is tried only where it can win."""
    from peers import neighbors

    searches = [neighbors.faiss_neighbors] + [neighbors.sklearn_neighbors] * (data.rows < 10_000)
    return min((search(features, k, THREADS, repeats=3 if data.rows < 10_000 else 1) for search in searches), key=lambda found: found[0])


def gamma(data):
    from peers.neighbors import gamma_statistics

    seconds, *lists = nearest(data, data.features)
    more, statistics = fastest(lambda: gamma_statistics(*lists, data.target))
    return data.compare(dict(kind="gamma"), "gamma", seconds + more, statistics)


def ga_select(data):
    """The peer's time is that for one mask of half the columns, times the masks."""
    study = data.study(timed=dict(kind="ga-select", input="features", population=6, generations=1))
    seconds, metrics = stage_seconds(study, "timed")
    return Cell((seconds, data.reading + metrics["evaluations"] * nearest(data, data.features[:, ::2])[0]))


def pca(data):
    from peers import embedding

    seconds, theirs = best(lambda: embedding.scikit_learn_pca(data.features, 0.95))
    return data.compare(dict(kind="embed", method="pca", variance=0.95), "pca", seconds, theirs, lambda metrics: metrics["features"] == theirs.shape[1])


def sammon(data):
    """Of at most 1,500 distinct rows: the peer divides by their distances."""
    from peers import embedding

    if data.rows < 10_000:
        rows = np.sort(np.unique(data.features.round(3), axis=0, return_index=True)[1])[:1500]
        data = type(data)(data.bench, data.features[rows], data.target[rows])
        stress = data.bench.library_on_file("sammon", data.path)[1]
        return data.compare(dict(kind="embed", method="sammon"), "sammon", *embedding.scipy_sammon(data.features, 2, 1.01 * stress))


def tsne(data):
    """The group `tsne_large` has more rows."""
    from peers import embedding

    if data.rows < 10_000:
        seconds, theirs = embedding.scikit_learn_tsne(data.features, 2, THREADS) if data.rows < 1000 else embedding.open_tsne(data.features, 2, THREADS)
        kl = embedding.TsneScores(data.features).kl(theirs)
        return data.compare(dict(kind="embed", method="tsne"), "tsne", seconds, theirs, lambda metrics: metrics["kl"] < 1.05 * kl + 0.02)


def graph_of(data):
    return dict(kind="graph", threshold=data.distance_quantile(20 / data.rows))


def edges_of(data):
    study = data.study(similar=dict(input="features", **graph_of(data)))
    return study.export("similar.edges")[["source", "target"]].to_numpy().astype(int) - 1


def threshold(data):
    from peers import neighbors

    seconds = min(neighbors.radius_search(data.features, graph_of(data)["threshold"], THREADS, min(data.rows, 7000)).values())
    return data.compare(graph_of(data), "threshold", seconds, edges_of(data))


def neighbor_graph(data):
    seconds, _, rows = nearest(data, data.features, 15)
    return data.compare(dict(kind="graph", neighbors=15), "neighbors", seconds, rows)


def leader(data):
    from peers import clustering

    radius = data.distance_quantile(0.02)
    seconds, labels = best(lambda: clustering.numpy_leader(data.features, radius))
    stage = dict(kind="cluster", method="leader", threshold=radius)
    return data.compare(stage, "leader", seconds, labels, lambda metrics: metrics["clusters"] == labels.max() + 1)


def kmeans(data):
    from peers import clustering

    runs = (best(lambda: clustering.scikit_learn_kmeans(data.features, 20, algorithm)) for algorithm in ["lloyd", "elkan"])
    seconds, labels = min(runs, key=lambda run: run[0])
    inertia = clustering.inertia(data.features, labels)
    return data.compare(dict(kind="cluster", method="kmeans", clusters=20), "kmeans", seconds, labels, lambda metrics: metrics["inertia"] < 1.1 * inertia)


def on_graph(method, peer, is_right):
    def measure(data):
        edges = edges_of(data)
        study = data.study(similar=dict(input="features", **graph_of(data)), timed=dict(kind="cluster", input="similar", method=method))
        seconds, metrics = stage_seconds(study, "timed")
        whole, (theirs, labels) = best(lambda: timed(lambda: peer(data.rows, edges)))
        path = data.bench.save(edges[:, :1].astype(float), edges[:, 1].astype(float))
        plumbing = fastest(lambda: pl.read_parquet(path).to_numpy())[0] + writing(data.bench.scratch, labels)
        library = data.bench.library_on_file(method, path)[0], theirs
        return Cell((seconds, whole + plumbing), library, is_right(metrics, data.rows, edges, labels), str(metrics))

    return measure


def anomalies(data):
    """The peer finds the neighbours, and scores one detector from them."""
    from sklearn.metrics import roc_auc_score

    model = dict(kind="cv-train", input="features", method="ridge", folds=3)
    study = data.study(model=model, timed=dict(kind="anomalies", input="model", fraction=0.05))
    seconds, table = stage_seconds(study, "timed")[0], study.export("timed")
    (search, _, rows), errors = nearest(data, data.features, 20), table.error.abs().to_numpy()
    scoring = fastest(lambda: roc_auc_score(table.anomalous, errors[rows] @ (1 / np.arange(1, 21))))[0]
    return Cell((seconds, data.reading + search + scoring + writing(data.bench.scratch, errors)))


def command(data):
    """A program that copies its input. The peer hands the table over, and stores what comes back."""
    given, returned = (data.bench.scratch / name for name in ["given.parquet", "returned.parquet"])

    def peer():
        pl.read_parquet(data.path).write_parquet(given, compression="uncompressed")
        subprocess.run(["cp", given, returned], check=True)
        return pl.read_parquet(returned)

    theirs, table = fastest(peer)
    study = data.study(timed=dict(kind="command", input="features", run=["cp", "{input}", "{output}"]))
    return Cell((stage_seconds(study, "timed")[0], theirs + writing(data.bench.scratch, table)))


def split(method):
    def measure(data):
        from sklearn import model_selection

        groups = dict(kind="cluster", input="features", method="kmeans", clusters=10)
        study = data.study(groups=groups, timed=dict(kind="split", input="groups", method=method, folds=5))
        seconds, clusters = stage_seconds(study, "timed")[0], study.export("groups").cluster.to_numpy()
        splitter = dict(random=model_selection.KFold, stratified=model_selection.StratifiedKFold, grouped=model_selection.GroupKFold)[method]
        path = data.bench.save(clusters[:, None], data.target)

        def peer():
            folds, clusters = np.zeros(data.rows, int), pl.read_parquet(path, columns=["x0"])["x0"].to_numpy()
            for fold, (_, held) in enumerate(splitter(5, shuffle=True).split(folds, clusters, clusters if method == "grouped" else None)):
                folds[held] = fold
            return folds

        theirs, folds = fastest(peer)
        return Cell((seconds, theirs + writing(data.bench.scratch, folds)))

    return measure


def rows(bench):
    from peers import communities

    warnings.filterwarnings("ignore", "The least populated class")
    modular = lambda metrics, *graph: metrics["modularity"] >= communities.modularity(*graph) - 0.01
    cases = [
        ("filter", "polars", filter_rows),
        ("prune", "NumPy", prune),
        ("zscore", "NumPy", zscore),
        ("gamma", "faiss, scikit-learn", gamma),
        ("ga-select", "the same", ga_select),
        ("pca", "scikit-learn", pca),
        ("sammon", "SciPy", sammon),
        ("tsne", "scikit-learn, openTSNE", tsne),
        ("graph, threshold", "faiss, scikit-learn", threshold),
        ("graph, neighbours", "the same", neighbor_graph),
        ("leader", "NumPy", leader),
        ("kmeans", "scikit-learn", kmeans),
        ("louvain", "NetworKit", on_graph("louvain", lambda *graph: communities.plm(*graph, THREADS), modular)),
        ("leiden", "igraph", on_graph("leiden", communities.igraph_leiden, modular)),
        ("components", "SciPy", on_graph("components", communities.scipy_components, lambda metrics, *graph: metrics["clusters"] == graph[2].max() + 1)),
        *((f"split, {method}", "scikit-learn", split(method)) for method in ["random", "stratified", "grouped"]),
        ("anomalies", "faiss, scikit-learn", anomalies),
        ("command", "polars", command),
    ]
    yield from lines(cases, tables(bench))
