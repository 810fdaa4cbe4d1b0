"""Stacks of banded precision matrices, and their recovery from few gradients."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack

from bayesmodels.records import Floats

type Indices = NDArray[np.intp]

_LARGEST = 1e100
_RIDGE = 1e-12


@dataclass(frozen=True)
class BandedFactor:
    """Lower Cholesky factors L. ``bands[..., j, k]`` is the entry in row j + k and column j.

    A stack is one long banded matrix to LAPACK, so a million small ones take a single call. No
    entry is ever infinite, as that would spread to its neighbours.
    """

    bands: Floats

    @classmethod
    def of(cls, precisions: Floats) -> "BandedFactor":
        """A matrix that isn't positive definite is replaced by the size of its diagonal.

        The matrices should be in units in which 1 is a modest precision.
        """
        order, width = precisions.shape[-2:]
        bands = _bounded(precisions).reshape(-1, order, width)
        diagonals = np.maximum(abs(bands[..., 0]), 0.1)
        bands[..., 0] += _RIDGE

        def mend(which: NDArray[np.bool_] | int, diagonal: Floats) -> None:
            bands[which] = 0
            bands[which, :, 0] = diagonal

        failed = (bands[..., 0] <= _RIDGE).any(axis=1)
        mend(failed, diagonals[failed])
        first = 0
        while first < len(bands):
            _, stop = lapack.dpbtrf(bands[first:].reshape(-1, width).T, lower=1, overwrite_ab=1)
            if not stop:
                break
            first += (stop - 1) // order
            mend(first, np.sqrt(diagonals[first]))
            first += 1
        return cls(bands.reshape(precisions.shape))

    @property
    def log_determinant(self) -> Floats:
        """Of each factor, which is half that of its matrix."""
        return np.log(self.bands[..., 0]).sum(axis=-1)

    def solve(self, vectors: Floats, transposed: bool = False) -> Floats:
        """L⁻¹v or L⁻ᵀv. Axes before those of the stack hold further vectors."""
        long = self.bands.reshape(-1, self.bands.shape[-1]).T
        given = _bounded(vectors).reshape(-1, long.shape[1]).T
        if len(long) == 1:
            solved = given / long.T
        else:
            solved, _ = lapack.dtbtrs(long, given, "L", "T" if transposed else "N", overwrite_b=1)
        if not np.isfinite(solved).all():
            raise FloatingPointError("a curvature is too uneven to be inverted")
        return solved.T.reshape(vectors.shape)

    def whiten(self, vectors: Floats) -> Floats:
        """Lᵀv, which is standard if v has the precision LLᵀ."""
        order, width = self.bands.shape[-2:]
        result = np.zeros(vectors.shape)
        for k in range(min(width, order)):
            result[..., : order - k] += self.bands[..., : order - k, k] * vectors[..., k:]
        return result


def _bounded(values: Floats) -> Floats:
    result = np.clip(values, -_LARGEST, _LARGEST, order="C")
    result[np.isnan(result)] = 0
    return result


@dataclass(frozen=True)
class Colouring:
    """Columns of a sparse symmetric matrix that one product with a vector reveals together.

    Entry (`rows`, `columns`) of the lower triangle is element `read_at` of the product with the
    indicator of colour `read_from`. A dense row costs one colour, as it is read as a column.
    """

    colours: Indices
    rows: Indices
    columns: Indices
    read_from: Indices
    read_at: Indices

    @classmethod
    def of(cls, pattern: sparse.csr_array) -> "Colouring":
        """`pattern` is symmetric, with a full diagonal."""
        rank = np.argsort(np.argsort(-np.diff(pattern.indptr), kind="stable"))
        rows, columns = sparse.tril(pattern).nonzero()
        denser = np.where(rank[rows] < rank[columns], rows, columns)
        other = rows + columns - denser
        read = sparse.csr_array((np.ones(len(rows)), (denser, other)), shape=pattern.shape)
        clashes = read @ pattern
        colours = greedy_colours(clashes + clashes.T)
        return cls(colours, rows, columns, colours[denser], other)

    @property
    def count(self) -> int:
        return int(self.colours.max(initial=-1)) + 1

    @property
    def bandwidth(self) -> int:
        return int((self.rows - self.columns).max(initial=0))

    def bands(self, products: Floats) -> Floats:
        """From products (colour, ..., element), the matrices as `BandedFactor` takes them."""
        bands = np.zeros((*products.shape[1:], self.bandwidth + 1))
        entries = products[self.read_from, ..., self.read_at]
        bands[..., self.columns, self.rows - self.columns] = np.moveaxis(entries, 0, -1)
        return bands


def greedy_colours(clashes: sparse.csr_array) -> Indices:
    """Colours from 0 up, such that no two nodes that clash share one."""
    colours = np.full(clashes.shape[0], -1)
    for node in range(len(colours)):
        taken = colours[clashes.indices[clashes.indptr[node] : clashes.indptr[node + 1]]]
        free = np.ones(len(taken) + 2, dtype=bool)
        free[taken[taken <= len(taken)]] = False
        colours[node] = free.argmax()
    return colours
