"""Sammon's mapping of the QM7 leaders, beside SciPy's L-BFGS on its way to the same stress."""

from harness import Row

THREADS = 2


def rows(bench):
    from peers import embedding

    study = bench.study(
        "qm7",
        groups=dict(kind="cluster", input="scaled", method="leader", threshold=12.33),
        map=dict(kind="embed", input="groups.leaders", method="sammon", dimensions=3),
    )
    result = study.time("map", after="groups")
    features = study.export("scaled").set_index("id").loc[study.export("map")["id"]].to_numpy()
    stress = embedding.stress(features, study.matrix("map"))
    # The two may settle in neighbouring minima, so the peer need only come within 0.1%.
    seconds, theirs = embedding.scipy_sammon(features, 3, goal=1.001 * stress)
    answers = f"stress {stress:.5f}, the peer's {embedding.stress(features, theirs):.5f}"
    right = stress <= 0.040 and abs(stress - result["metrics"]["stress"]) < 1e-6
    yield Row("sammon: QM7 leaders, 3D", result["seconds"], "NumPy, SciPy", seconds, 10, answers, right)
