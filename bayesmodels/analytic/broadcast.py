"""Applying a function of flat arrays to scalars, arrays and labelled arrays, in bounded memory."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bayesmodels import checks
from bayesmodels.errors import InputError
from bayesmodels.records import Floats

# Small enough for a chunk's quadrature nodes to stay in the processor's cache.
CHUNK = 2048

type Kernel = Callable[..., Floats]


def _instances(module: str, classes: tuple[str, ...], values: Any) -> list[Any]:
    """The values that belong to a library, found without importing it."""
    library = sys.modules.get(module)
    kinds = tuple(getattr(library, name) for name in classes) if library else ()
    return [value for value in values if isinstance(value, kinds)]


def _numeric(name: str, value: Any) -> np.ndarray:
    if np.ma.isMaskedArray(value):
        value = np.ma.filled(value.astype(float), np.nan)
    if _instances("pandas", ("Series", "DataFrame"), [value]):
        # NumPy holds nullable columns as objects.
        types = value.dtypes if value.ndim > 1 else [value.dtype]
        if all(kind.kind in "fiu" for kind in types):
            value = value.to_numpy(dtype=float, na_value=np.nan)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"{name} must be a number or a rectangular array of numbers.") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must hold numbers, not {checks.shown(value)}.")
    return array


def _in_chunks(kernel: Kernel, names: tuple[str, ...], *values: Any) -> Floats:
    arrays = [_numeric(name, value) for name, value in zip(names, values, strict=True)]
    try:
        result = np.full(np.broadcast_shapes(*(array.shape for array in arrays)), np.nan)
    except ValueError as error:
        shapes = ", ".join(f"{n} {a.shape}" for n, a in zip(names, arrays, strict=True))
        raise InputError(f"These shapes do not broadcast together: {shapes}.") from error
    access: Any = [["readonly"]] * len(arrays) + [["readwrite"]]
    chunks: Any = np.nditer(
        [*arrays, result],
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_flags=access,
        op_dtypes=[np.dtype(float)] * (len(arrays) + 1),
        casting="same_kind",
        buffersize=CHUNK,
    )
    with chunks:
        for *columns, output in chunks:
            present = ~np.isnan(columns).any(axis=0)
            if present.any():
                output[present] = kernel(*(column[present] for column in columns))
    return result


def broadcast(kernel: Kernel, **arguments: Any) -> Any:
    """Call `kernel` on flat float chunks of the arguments. NaN in gives NaN out in that cell.

    xarray and pandas objects keep their labels, which must agree. Dask arrays stay lazy.
    """
    values = arguments.values()
    if all(type(value) in (int, float, np.float64) and abs(value) < 1e308 for value in values):
        return float(kernel(*np.array([*values], dtype=float)[:, None])[0])
    apply = partial(_in_chunks, kernel, tuple(arguments))
    if labelled := _instances("xarray", ("DataArray", "Dataset"), values):
        import xarray as xr

        try:
            xr.align(*labelled, join="exact", copy=False)
        except ValueError as error:
            raise InputError(f"The arguments' labels do not agree: {error}") from error
        return xr.apply_ufunc(
            apply, *values, dask="parallelized", output_dtypes=[float], keep_attrs=False
        )
    result = apply(*values)
    if tables := _instances("pandas", ("Series", "DataFrame"), values):
        axes = tables[0].axes
        agree = all(t.shape == result.shape and all(map(_same, t.axes, axes)) for t in tables)
        if not agree:
            raise InputError("pandas arguments must have the same labels, in the same order.")
        return type(tables[0])(result, *axes)
    return result if result.ndim else float(result)


def _same(first: Any, second: Any) -> bool:
    return first.equals(second)
