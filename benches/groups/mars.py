"""MARS with the paper's settings on one core, since earth uses one."""

from harness import Row, Validation

THREADS = 1


def rows(bench):
    from peers import mars

    for case, threshold, folds, is_right in [
        ("QM7, degree 5, 10 folds", 0.001, None, lambda metrics: metrics["r"] >= 0.9945),
        (
            "QM7, degree 5, 100 terms, no threshold, 10 folds (the peer's time is scaled up from 1)",
            0,
            1,
            lambda metrics: metrics["mae_z"] <= 0.038,
        ),
    ]:
        settings = dict(degree=5, max_terms=100, threshold=threshold)
        ours = Validation(bench, "qm7", method="mars", **settings)
        seconds, their_mae, our_mae = ours.peer(lambda *data: mars.earth(*data[:3], **settings)[:2], folds)
        answers = f"MAE {our_mae:.4f} z, the peer's {their_mae:.4f}; R {ours.metrics['r']:.4f}"
        yield Row(f"mars: {case}", ours.seconds, "earth", seconds, 5, answers, is_right(ours.metrics))
