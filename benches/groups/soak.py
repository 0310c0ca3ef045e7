"""200 kills at random moments, each of a run that has work to do."""

import random
import shutil
import subprocess
import time

from harness import Row

THREADS = 2


def rows(bench):
    stages = dict(
        selected=dict(kind="ga-select", input="scaled", population=6, generations=3),
        model=dict(kind="cv-train", input="selected", method="random-forest", folds=3),
    )
    study, rng = bench.study("qm9-small", sample=600, **stages), random.Random(1)
    start = time.perf_counter()
    expected, length = study.export("model"), time.perf_counter() - start
    kills, right = 0, True
    while kills < 200:
        shutil.rmtree(study.folder / "cache")
        for _ in range(4):
            call = [bench.programs["moldag"], "run", study.pipeline, "--cache", study.folder / "cache"]
            run = subprocess.Popen(call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(rng.uniform(0, length / 2))
            run.kill()
            kills += run.wait() < 0
        right &= study.export("model").equals(expected)
    yield Row("soak: random kills", answers=f"after {kills} kills, every result is that of a clean run", right=right)
