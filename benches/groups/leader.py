"""The leader algorithm at the QM7 paper's threshold, and with many leaders."""

from harness import Row

THREADS = 2


def rows(bench):
    from peers import clustering

    for case, data_set, sample, threshold in [("QM7", "qm7", None, 12.33), ("QM9, 30,000 rows", "qm9", 30_000, 10)]:
        study = bench.study(data_set, sample, groups=dict(kind="cluster", input="scaled", method="leader", threshold=threshold))
        result = study.time("groups", after="scaled")
        seconds, labels = clustering.numpy_leader(study.matrix("scaled"), threshold)
        differing = (study.export("groups")["cluster"].to_numpy() != labels).sum()
        answers = f"{result['metrics']['clusters']} clusters, {differing} labels differ"
        yield Row(f"leader: {case}, threshold {threshold}", result["seconds"], "NumPy", seconds, 5, answers, differing == 0)
