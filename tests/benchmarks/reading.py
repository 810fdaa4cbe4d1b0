"""`bm.read` beside `pandas.read_csv`: python -m tests.benchmarks reading"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bayesmodels as bm
from tests.benchmarks.measure import python_seconds, shown


def main():
    rng, n = np.random.default_rng(0), 10**6
    data = {"id": np.arange(n) // 50, "group": rng.choice(["control", "drug", "sham"], n)}
    data |= {"y": rng.normal(size=n).round(4), "x": rng.normal(size=n)}
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(data).to_csv(path := Path(folder, "data.csv"), index=False)
        own, peer = python_seconds(lambda: bm.read(path)), python_seconds(lambda: pd.read_csv(path))
    print(f"A million rows: bm.read {shown(own)}, read_csv {shown(peer)}, ratio {own / peer:.2f}")
