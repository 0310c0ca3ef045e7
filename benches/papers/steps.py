"""Both papers with the usual tools, a function a rule: `steps.py OUTPUT FUNCTION ARGUMENT...`.

A step that would take minutes does a sample of its work. It returns, beside its result, the seconds that the rest would
take; OUTPUT.rest gets those times its threads. The steps below it then start from moldag's result, in the folder `given`.
"""

import io
import os
import pickle
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
THREADS = int(os.environ["OMP_NUM_THREADS"])
os.environ.update(TF_NUM_INTRAOP_THREADS=str(THREADS), TF_NUM_INTEROP_THREADS="1")


def read(path):
    return pickle.loads(Path(path).read_bytes())


def coulomb(path):
    import ase.io
    import zstandard
    from peers import kernels
    from sklearn.preprocessing import scale

    frames = ase.io.read(io.StringIO(zstandard.open(path, "rt").read()), ":", format="extxyz")
    matrices = kernels.coulomb([frame.numbers for frame in frames], [frame.positions / 0.529177 for frame in frames])[1]
    counts = [np.bincount(frame.numbers, minlength=17)[[6, 1, 7, 8, 16]] for frame in frames]
    return (scale(np.hstack([matrices, counts])), np.array([frame.get_potential_energy() for frame in frames])), 0


def gamma_test(features, target):
    from peers import neighbors

    seconds, *lists = neighbors.faiss_neighbors(features, 10, THREADS, repeats=1)
    return seconds, neighbors.gamma_statistics(*lists, target)


def m_test(scaled):
    features, target = read(scaled)
    return [gamma_test(features[:rows], target[:rows])[1] for rows in np.linspace(0, len(target), 11, dtype=int)[1:]], 0


def search(scaled):
    """30 masks as narrow as moldag's best, which is the cheapest that the search scores."""
    (features, target), (kept, evaluations), rng = read(scaled), read("given/search"), np.random.default_rng(1)
    seconds = [gamma_test(features[:, rng.choice(features.shape[1], len(kept), replace=False)], target)[0] for _ in range(30)]
    return (features[:, kept], target), np.mean(seconds) * (evaluations - len(seconds))


def leaders(scaled):
    from peers import clustering

    features = read(scaled)[0]
    return features[np.unique(clustering.numpy_leader(features, 12.33)[1], return_index=True)[1]], 0


def embed(leaders, method):
    from peers import embedding

    features = read(leaders)
    return embedding.scipy_sammon(features, 3, goal=0.0391) if method == "sammon" else embedding.scikit_learn_tsne(features, 3, THREADS), 0


def validate(data, model, setting):
    """The first fold; of Keras a tenth of its epochs, and of Weka's ten bags two."""
    from peers import forest, m5, mars, mlp

    features, target = read(data)[:2]
    folds, setting = 5 if model == "wide" else 10, int(setting)
    held = np.random.default_rng(0).permutation(len(target)) % folds == 0
    rows = features[~held], target[~held] if target.ndim == 1 else target[~held, setting], features[held]
    fit, times = dict(
        network=(lambda: mlp.keras_fit(*rows, hidden=(setting, 15), epochs=20, steps_per_execution=180), 10),
        wide=(lambda: mlp.keras_fit(*rows, hidden=(128, 64), epochs=3, batch_size=256, steps_per_execution=92), 10),
        forest=(lambda: forest.scikit_learn(*rows, trees=setting, max_features="log2"), 1),
        m5=(lambda: m5.weka(*rows, bags=min(setting, 2)), max(1, setting / 2)),
        mars=(lambda: mars.earth(*rows, degree=setting, max_terms=100), 1),
    )[model]
    seconds, predicted = fit()[:2]
    return predicted, seconds * (times * folds - 1)


def mordred(path, share):
    """One share of the molecules for each core, from 200 of it."""
    import pandas as pd
    from peers import descriptors

    smiles = pd.read_csv(path).smiles[int(share) :: 2]
    seconds, rows = descriptors.mordred(smiles.sample(200, random_state=1))
    return rows, seconds * (len(smiles) / len(rows) - 1)


def scaled_descriptors(path):
    import pandas as pd
    from sklearn.preprocessing import scale

    table = pd.read_parquet("given/descriptors.parquet").drop(columns="id").dropna(axis=1)
    return (scale(table.loc[:, table.max() > table.min()].to_numpy(copy=True), copy=False), pd.read_csv(path)[["u0_atom", "cv"]].to_numpy()), 0


def components(scaled):
    from sklearn.decomposition import PCA

    return PCA(0.99).fit_transform(read(scaled)[0]), 0


def faiss_sample(components, search):
    import faiss

    points = np.ascontiguousarray(read(components), np.float32)
    index, some = faiss.IndexFlatL2(points.shape[1]), points[::10].copy()
    index.add(points)
    start = time.perf_counter()
    return search(index, some), (time.perf_counter() - start) * (len(points) / len(some) - 1)


def graph(components):
    """One search at the highest threshold serves them all."""
    return faiss_sample(components, lambda index, rows: index.range_search(rows, 17.5**2))


def communities(threshold):
    import igraph

    nodes, edges, distances = read("given/edges")
    return igraph.Graph(nodes, edges[distances < float(threshold)]).community_multilevel().membership, 0


def outliers(components):
    """The search behind the best detector. Scoring is left out."""
    return faiss_sample(components, lambda index, rows: index.search(rows, 21))


if __name__ == "__main__":
    output, function, *arguments = sys.argv[1:]
    result, rest = globals()[function](*arguments)
    Path(output).write_bytes(pickle.dumps(result, pickle.HIGHEST_PROTOCOL))
    Path(output + ".rest").write_text(str(rest * THREADS))
