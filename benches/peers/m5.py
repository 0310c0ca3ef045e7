"""Weka's M5P, the peer of `m5`."""

import os
import subprocess
from pathlib import Path

import numpy as np


def weka(train, target, test, bags=1, seed=0):
    """Returns the seconds to fit and predict, and the predictions for `test`.

    Java's start, the reading of the rows and the JIT compiler's warm-up are not timed.
    """
    rows = np.block([[train, target[:, None]], [test, np.zeros((len(test), 1))]])
    jar = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
    arguments = map(str, [len(train), len(test), rows.shape[1], bags, seed])
    call = ["java", "-Xms1g", "-XX:+UseSerialGC", "-cp", jar, Path(__file__).with_name("M5Driver.java"), *arguments]
    done = subprocess.run(call, input=rows.astype("<f8").tobytes(), stdout=subprocess.PIPE, check=True)
    seconds, *predicted = map(float, done.stdout.split())
    return seconds, np.array(predicted)
