"""The paper's network on one core, because the peers gain nothing from a second."""

from harness import Row, Validation

THREADS = 1


def rows(bench):
    from peers import mlp

    ours = Validation(bench, "qm7", method="mlp", hidden=[20, 15], epochs=200, weight_decay=0, schedule="constant")
    peers = [
        ("JAX", lambda *data: mlp.jax_loop(*data[:3], seed=data[3]), None, 3),
        ("Keras (one fold, times 10)", lambda *data: mlp.keras_fit(*data[:3], steps_per_execution=180), 1, 30),
    ]
    for name, peer, folds, goal in peers:
        seconds, their_mae, our_mae = ours.peer(peer, folds)
        answers = f"R {ours.metrics['r']:.4f}; MAE {our_mae:.4f} z, the peer's {their_mae:.4f}"
        yield Row("mlp 20x15: QM7, 10 folds", ours.seconds, name, seconds, goal, answers, ours.metrics["r"] >= 0.997)
