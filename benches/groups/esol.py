"""`pipelines/smiles.toml` as it stands on Delaney's solubilities, beside Mordred and scikit-learn on the same folds."""

import time

import numpy as np
import pandas as pd
from harness import REPOSITORY, Row, Study

THREADS = 1
TARGET = "measured log solubility in mols per litre"


def rows(bench):
    from peers import descriptors
    from sklearn import ensemble, feature_selection, impute, model_selection, pipeline, preprocessing, svm

    path, study = bench.find("delaney-processed.csv"), Study(bench, TARGET, {})
    example = (REPOSITORY / "pipelines/smiles.toml").read_text()
    study.pipeline.write_text(example.replace('"cv"', f'"{TARGET}"').replace("data/heat-capacity.csv", path))
    start = time.perf_counter()
    study.run()
    seconds = time.perf_counter() - start
    tables = dict(list(study.export("model").groupby("model.method")))
    ours = {method: np.sqrt(((table.predicted - table.observed) ** 2).mean()) for method, table in tables.items()}

    data, folds = pd.read_csv(path), model_selection.PredefinedSplit(tables["kernel-ridge"].fold)
    their_seconds, features = descriptors.mordred(data.smiles.str.strip())
    features, theirs, start = features[:, np.isnan(features).mean(axis=0) <= 0.1], {}, time.perf_counter()
    for name, model in {"forest": ensemble.RandomForestRegressor(max_features=1 / 3, random_state=0), "SVR": svm.SVR(C=10)}.items():
        steps = [impute.SimpleImputer(strategy="median"), feature_selection.VarianceThreshold(), preprocessing.StandardScaler(), model]
        predicted = model_selection.cross_val_predict(pipeline.make_pipeline(*steps), features, data[TARGET], cv=folds)
        theirs[name] = np.sqrt(((predicted - data[TARGET]) ** 2).mean())
    their_seconds += time.perf_counter() - start
    listed = lambda scores: ", ".join(f"{name} {rmse:.3f}" for name, rmse in scores.items())
    answers = f"RMSE: {listed(ours)}; the peer's {listed(theirs)}"
    yield Row("`smiles.toml`: ESOL, cold", seconds, "Mordred and scikit-learn", their_seconds, 2, answers, min(ours.values()) <= min(theirs.values()))
