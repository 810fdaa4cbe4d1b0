"""Observed sizes, means and ranges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.data.factors import Factor
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import pandas as pd


def by_cell(values: Floats, factors: Sequence[Factor]) -> pd.DataFrame:
    """One row for each cell that has values."""
    import pandas as pd

    keys = [
        pd.CategoricalIndex(pd.Categorical.from_codes(f.codes, list(f.levels)), name=f.name)
        for f in factors
    ]
    table = (
        pd.Series(values).groupby(keys, observed=True).agg(["size", "mean", "std", "min", "max"])
    )
    return table.rename(columns={"size": "n", "std": "sd"})


def by_name(samples: Mapping[str, Floats], kind: str) -> pd.DataFrame:
    """One row a sample. `kind` says what they are, such as "group"."""
    codes = np.repeat(np.arange(len(samples)), list(map(len, samples.values())))
    return by_cell(np.concatenate(list(samples.values())), [Factor(kind, tuple(samples), codes)])
