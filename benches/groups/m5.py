"""M5 model trees on one core, since Weka 3.6 grows them on one."""

from harness import Row, Validation

THREADS = 1


def rows(bench):
    from peers import m5

    for case, bags, folds in [
        ("QM7, one tree, 10 folds", 1, None),
        ("QM7, 10 bags, 10 folds (the peer's time is scaled up from 2)", 10, 2),
    ]:
        ours = Validation(bench, "qm7", method="m5", bags=bags)
        seconds, their_mae, our_mae = ours.peer(lambda *data: m5.weka(*data[:3], bags, seed=data[3]), folds)
        answers = f"MAE {our_mae:.4f} z, the peer's {their_mae:.4f}; R {ours.metrics['r']:.4f}"
        yield Row(f"m5: {case}", ours.seconds, "Weka M5P", seconds, 10, answers, our_mae <= 1.03 * their_mae)
