"""R's earth, the peer of `mars`."""

import subprocess
from pathlib import Path

import numpy as np


def earth(train, target, test, degree=1, max_terms=201, threshold=0.001):
    """Returns the seconds to fit and predict, the predictions for `test`, and the number of variables used.

    R's start, the loading of earth and the reading of the rows are not timed.
    """
    arguments = map(str, [len(train), len(test), train.shape[1], degree, max_terms, threshold])
    values = b"".join(array.astype("<f8").tobytes(order="F") for array in [train, target, test])
    call = ["Rscript", Path(__file__).with_name("mars.R"), *arguments]
    done = subprocess.run(call, input=values, stdout=subprocess.PIPE, check=True)
    seconds, variables, *predicted = map(float, done.stdout.split())
    return seconds, np.array(predicted), int(variables)
