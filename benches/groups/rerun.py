"""A second run, in which nothing has changed: the whole process, start-up included."""

import time

from harness import Row

THREADS = 2


def rows(bench):
    study = bench.study(
        "qm7",
        noise=dict(kind="gamma", input="scaled"),
        selected=dict(kind="ga-select", input="scaled", population=4, generations=2),
        network=dict(kind="cv-train", input="selected", method="mlp", epochs=5),
        forest=dict(kind="cv-train", input="selected", method="random-forest"),
    )
    study.run()
    times = []
    for _ in range(21):
        start = time.perf_counter()
        nodes = study.run()
        times.append(time.perf_counter() - start)
    idle = all(node["status"] == "cached" for node in nodes.values())
    yield Row("idle rerun: QM7, 8 stages with refitted folds", sorted(times)[10], answers="nothing ran", right=idle)
