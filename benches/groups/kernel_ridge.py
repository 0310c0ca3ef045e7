"""Kernel ridge over ten folds: fixed settings against SciPy, then with the settings left to moldag."""

import numpy as np
from harness import Row, Validation

THREADS = 2


def rows(bench):
    from peers import kernels

    slatm = dict(kind="featurize", input="molecules", method="slatm")
    for name, data_set, features, settings in [
        ("QM7, Laplacian on Coulomb", "qm7", "coulomb", dict(kernel="laplacian", width=4000, penalty=1e-8)),
        ("QM7, Gaussian on SLATM", "qm7", "slatm", dict(kernel="gaussian", width=256, penalty=1e-9)),
        ("QM9, 3,921 rows, Gaussian on Coulomb", "qm9-small", "scaled", dict(kernel="gaussian", width=50, penalty=1e-4)),
    ]:
        model = dict(kind="cv-train", input=features, method="kernel-ridge", refit=False, **settings)
        study = bench.study(data_set, slatm=slatm, model=model)
        result, table = study.time("model", after=features), study.export("model")
        observed, folds = table["observed"].to_numpy(), table["fold"].to_numpy()
        seconds, expected = kernels.kernel_ridge(study.matrix(features), observed, folds, **settings)
        gap = np.abs(table["predicted"] - expected).max() / observed.std()
        answers = f"MAE {result['metrics']['mae']:.3f} kcal/mol; predictions within {gap:.0e} z"
        # A penalty of 1e-9 magnifies each side's rounding about as many times.
        yield Row(f"kernel-ridge: {name}", result["seconds"], "SciPy", seconds, 2, answers, gap < 1e-5)

    study = bench.study("qm7", slatm=slatm, model=dict(kind="cv-train", input="slatm", method="kernel-ridge"))
    result = study.time("model", after="slatm")
    mae = result["metrics"]["mae"]
    yield Row("kernel-ridge: QM7, SLATM, default settings", result["seconds"], answers=f"MAE {mae:.3f} kcal/mol", right=mae <= 0.49)

    ours = Validation(bench, "qm7", method="ridge")
    seconds, their_mae, our_mae = ours.peer(lambda *data: kernels.ridge(*data[:3]))
    answers = f"MAE {our_mae:.4f} z, the peer's {their_mae:.4f}"
    yield Row("ridge: QM7, 10 folds", ours.seconds, "scikit-learn", seconds, 2, answers, our_mae <= 1.03 * their_mae)
