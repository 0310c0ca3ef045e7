"""scikit-learn's random forest, the peer of `random-forest`."""

import time

import numpy as np
from sklearn.ensemble import RandomForestRegressor


def scikit_learn(train, target, test, trees=10, max_features=9, min_leaf=1, seed=0, jobs=1, clock=time.perf_counter):
    """Returns the seconds to fit and predict, and the predictions for `test`.

    The conversion to f32, in the layouts that scikit-learn reads fastest, is not timed.
    """
    train = np.asfortranarray(train, dtype=np.float32)
    test = np.ascontiguousarray(test, dtype=np.float32)
    RandomForestRegressor(1).fit(train[:10], target[:10]).predict(test[:1])

    forest = RandomForestRegressor(
        trees, max_features=max_features, min_samples_leaf=min_leaf, random_state=seed, n_jobs=jobs
    )
    start = clock()
    predicted = forest.fit(train, target).predict(test)
    return clock() - start, predicted
