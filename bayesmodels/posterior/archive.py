"""A whole comparison as one DataTree that netCDF can hold."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesmodels.records import FORMAT_VERSION

# A group with more values than this is left out, and named in the attribute "omitted".
MOST_GROUP_VALUES = 25_000_000
# The same by default, for the groups that follow from the posterior, the model and the data.
MOST_DERIVED_VALUES = 500_000
_MOST_AUXILIARY = 100_000
_DERIVED = ("log_likelihood", "posterior_predictive", "prior_predictive")
_SAFE_NAME = re.compile(r"(?!hypothesis_\d)\w([\w +*:,=<>().-]{0,200}[\w)])?", re.ASCII)


def archive(
    about: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    trees: Mapping[str, xr.DataTree],
    complete: bool,
) -> xr.DataTree:
    """`about` becomes attributes, each table a group, and each tree a child of "hypotheses"."""
    summary = tables["summary"]
    paths = {
        name: "hypotheses/"
        + (name if _SAFE_NAME.fullmatch(name) else f"hypothesis_{summary.index.get_loc(name)}")
        for name in trees
    }
    tables = {**tables, "summary": summary.assign(group=[paths.get(n, "") for n in summary.index])}
    attrs = {
        key: _text(value) if isinstance(value, str) else json.dumps(value)
        for key, value in about.items()
    }
    nodes = {"/": xr.Dataset(attrs={"format_version": FORMAT_VERSION, **attrs})}
    nodes |= {name: _storable(table.to_xarray()) for name, table in tables.items()}
    for name, tree in trees.items():
        omitted = []
        for group, node in tree.children.items():
            most = MOST_DERIVED_VALUES if group in _DERIVED and not complete else MOST_GROUP_VALUES
            dataset = node.to_dataset() if complete else _without_bulk(node.to_dataset())
            if sum(array.size for array in dataset.values()) > most:
                omitted.append(group)
            else:
                nodes[f"{paths[name]}/{group}"] = _storable(dataset)
                omitted += [f"{group}/{each}" for each in node.data_vars if each not in dataset]
        nodes[paths[name]] = _storable(
            xr.Dataset(attrs=tree.attrs | {"omitted": " ".join(omitted)})
        )
    return xr.DataTree.from_dict(nodes)


def _without_bulk(dataset: xr.Dataset) -> xr.Dataset:
    """Auxiliary variables follow from the others, so large ones are not worth their space."""
    spare = {name: array.size for name, array in dataset.items() if array.attrs.get("auxiliary")}
    return dataset.drop_vars(list(spare)) if sum(spare.values()) > _MOST_AUXILIARY else dataset


def _text(value: object) -> str:
    """HDF5 holds any text but a NUL or half a surrogate pair."""
    return str(value).replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def _storable(dataset: xr.Dataset) -> xr.Dataset:
    """Labels of any type become text, since netCDF has no mixed or categorical arrays."""
    texts = {
        name: (variable.dims, np.vectorize(_text, otypes=[str])(variable.values))
        for name, variable in dataset.variables.items()
        if variable.dtype.kind not in "biufmM"
    }
    labels = {name: texts.pop(name) for name in dataset.coords if name in texts}
    dataset = dataset.assign(texts).assign_coords(labels)
    return dataset.assign_attrs(
        {k: _text(v) for k, v in dataset.attrs.items() if isinstance(v, str)}
    )
