"""The QM7 paper's genetic search: 100 masks for 100 generations."""

from harness import Row

THREADS = 2


def rows(bench):
    result = bench.study("qm7", selected=dict(kind="ga-select", input="scaled")).time("selected", after="scaled")
    metrics = result["metrics"]
    answers = "fitness {fitness:.4f}, {selected} features, V-ratio {v_ratio:.1e}, {evaluations} masks scored".format(**metrics)
    yield Row("ga-select: QM7, 100 x 100", result["seconds"], answers=answers, right=metrics["fitness"] <= 0.0555)
