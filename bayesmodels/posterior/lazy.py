"""Arrays of draws that are computed when they are read, a block of draws at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from bayesmodels import limits

# The most values that one read may ask for: 2 GB.
MOST_VALUES = 250_000_000
_BLOCK_VALUES, _BLOCK_DRAWS = 1_000_000, 1_000

type Compute = Callable[[int, int], np.ndarray]


class _OnDemand(BackendArray):
    def __init__(self, compute: Compute, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.compute, self.shape, self.dtype = compute, shape, np.dtype(dtype)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[int | slice | np.ndarray, ...]) -> np.ndarray:
        picked = [np.arange(length)[part] for length, part in zip(self.shape, key, strict=True)]
        limits.within(
            math.prod(part.size for part in picked),
            MOST_VALUES,
            "values (draws × observations)",
            "Read fewer draws, as in tree.isel(draw=slice(50)).",
        )
        chains, draws, *others = (np.atleast_1d(part) for part in picked)
        wanted = (chains[:, None] * self.shape[1] + draws).ravel()
        values = np.empty((len(wanted), *map(len, others)), self.dtype)
        is_part = not all(map(np.array_equal, others, map(np.arange, self.shape[2:])))
        # Blocks are fixed, so that a random draw is the same however it is asked for.
        step = min(_BLOCK_DRAWS, 1 + _BLOCK_VALUES // max(1, math.prod(self.shape[2:])))
        order = np.argsort(wanted, kind="stable")
        blocks, firsts = np.unique(wanted[order] // step, return_index=True)
        for block, inside in zip(blocks, np.split(order, firsts[1:]), strict=False):
            start = int(block) * step
            computed = self.compute(start, min(start + step, self.shape[0] * self.shape[1]))
            values[inside] = computed[np.ix_(wanted[inside] - start, *others * is_part)]
        return values.reshape([part.size for part in picked if part.ndim])

    def __deepcopy__(self, memo: dict[int, object]) -> _OnDemand:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        values = self._read((slice(None),) * len(self.shape)).reshape(-1, *self.shape[2:])
        return _OnDemand, (partial(_stored, values), self.shape, self.dtype)


def _stored(values: np.ndarray, start: int, stop: int) -> np.ndarray:
    return values[start:stop]


class _Backend(BackendEntrypoint):
    """xarray caches what it opens through a backend, and copies it before any write."""

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: object = None) -> xr.Dataset:
        return xr.Dataset({"values": filename_or_obj})


def on_demand(
    compute: Compute, dims: Sequence[str], shape: tuple[int, ...], dtype: DTypeLike
) -> xr.Variable:
    """A variable over (chain, draw, ...) that is computed when read, and kept if read whole.

    ``compute(start, stop)`` gives a stretch of the draws, counted through the chains in turn.
    """
    lazy: Any = xr.Variable(dims, indexing.LazilyIndexedArray(_OnDemand(compute, shape, dtype)))
    return xr.open_dataset(lazy, engine=_Backend).variables["values"]
