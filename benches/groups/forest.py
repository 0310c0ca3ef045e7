"""Random forests on one core, where scikit-learn is at its most efficient."""

import math

from harness import Row, Validation

THREADS = 1


def rows(bench):
    from peers import forest

    for case, data_set, sample, trees, folds, goal in [
        ("QM7, 10 trees, 10 folds", "qm7", None, 10, 10, 3),
        ("QM9, 50,000 rows, 10 trees, 3 folds", "qm9", 50_000, 10, 3, 2),
        ("QM9, 100 rows, 100 trees, 10 folds", "qm9-small", 100, 100, 10, 2),
    ]:
        ours = Validation(bench, data_set, sample, method="random-forest", trees=trees, folds=folds)
        tried = int(math.log2(ours.features.shape[1])) + 1
        seconds, their_mae, our_mae = ours.peer(lambda *data: forest.scikit_learn(*data[:3], trees, tried, seed=data[3]))
        answers = f"MAE {our_mae:.4f} z, the peer's {their_mae:.4f}"
        yield Row(f"random-forest: {case}", ours.seconds, "scikit-learn", seconds, goal, answers, our_mae <= 1.03 * their_mae)
