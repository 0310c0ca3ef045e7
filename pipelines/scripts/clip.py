"""Limits each feature to the range that holds most of the training rows."""

import json
import os
import sys
from pathlib import Path

import pandas as pd

mode, source, output, state, metrics = sys.argv[1:]
table = pd.read_parquet(source).set_index("id")
if mode == "fit":
    features, share = table.drop(columns=os.environ["MOLDAG_TARGET"]), float(os.environ["SHARE"])
    features.quantile([share, 1 - share]).to_parquet(state)
    Path(metrics).write_text(json.dumps({"features": features.shape[1]}))
else:
    low, high = pd.read_parquet(state).to_numpy()
    table.clip(low, high, axis=1).reset_index().to_parquet(output)
