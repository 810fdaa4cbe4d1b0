"""Results as the plain values that strict JSON can hold."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

type Json = dict[str, Any]


def strict(value: object) -> Any:
    """Nested values, with None for NaN and the infinities."""
    if isinstance(value, dict):
        return {str(key): strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def records(table: pd.DataFrame) -> list[Json]:
    """One object a row. Its levels stand apart, since a factor can have any name."""
    cells = table.index.to_frame().to_dict("records")
    return [{"levels": c, **row} for c, row in zip(cells, table.to_dict("records"), strict=True)]


def dataset_values(study: xr.Dataset) -> Json:
    """The attributes, coordinates and variables, as numbers and lists."""
    items = {**study.attrs, **study.coords, **study.data_vars}
    return {str(name): np.asarray(values).tolist() for name, values in items.items()}


def as_json(values: Json) -> str:
    """Strict JSON, in ASCII, so that it is the same under every locale."""
    return json.dumps(strict(values), indent=2, allow_nan=False)
