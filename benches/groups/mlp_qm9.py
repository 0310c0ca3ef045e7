"""A network on all of QM9's Mordred descriptors."""

from harness import Row, Validation

THREADS = 2


def rows(bench):
    from peers import mlp

    settings = dict(hidden=[128, 64], epochs=30, batch_size=256)
    ours = Validation(bench, "qm9-mordred", method="mlp", folds=5, **settings)
    seconds, *errors = ours.peer(lambda *data: mlp.jax_loop(*data[:3], cosine=True, **settings), folds=2)
    theirs, own = (error * ours.observed.std() for error in errors)
    answers = f"MAE {own:.2f} kcal/mol, the peer's {theirs:.2f}; on all folds {ours.metrics['mae']:.2f}"
    yield Row("mlp 128x64: QM9, 5 folds", ours.seconds, "JAX (2 folds, scaled)", seconds, 1.3, answers, ours.metrics["mae"] <= 1.9)
