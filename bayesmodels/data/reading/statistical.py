"""Files whose columns have types: SPSS, Stata, SAS and Parquet. Rows are case numbers."""

import io
from collections.abc import Mapping

import pandas as pd

from bayesmodels import limits
from bayesmodels.data.reading.cells import Cell, CellColumn, cells_of
from bayesmodels.data.reading.request import Request, text_of
from bayesmodels.errors import Argument, InputError

type ValueLabels = Mapping[str, Mapping[Cell, str]]

_NAMES = {"sav": "an SPSS", "por": "an SPSS", "dta": "a Stata", "parquet": "a Parquet"}
# Where an SPSS file's header names the variable that weights the cases; zero for none.
_WEIGHT_INDEX = slice(76, 80)


def typed_columns(content: bytes, kind: str, request: Request) -> list[CellColumn]:
    """Every variable, with the file's own missing values empty."""
    frame, labels = _parquet(content) if kind == "parquet" else _readstat(content, kind, request)
    if kind == "sav" and any(content[_WEIGHT_INDEX]) and not request.unweighted:
        raise InputError(
            "The file weights its cases (WEIGHT BY). For a table of frequencies, name the weights "
            "as a contingency test's counts. Other tests need one row an observation; give ",
            Argument("unweighted", True),
            " if each row is one.",
        )
    rows = pd.RangeIndex(1, len(frame) + 1)
    return [
        CellColumn(text_of(name), cells_of(values), rows, labels.get(name, {}))
        for name, values in frame.items()
    ]


def _unreadable(kind: str, error: Exception) -> InputError:
    return InputError(f"The file cannot be read as {_NAMES.get(kind, 'a SAS')} file: {error}.")


def _readstat(content: bytes, kind: str, request: Request) -> tuple[pd.DataFrame, ValueLabels]:
    import pyreadstat

    load = getattr(pyreadstat, f"read_{kind}")
    options = {"encoding": request.encoding} if request.encoding else {}
    try:
        about = load(io.BytesIO(content), metadataonly=True, **options)[1]
        limits.within(about.number_rows or 0, limits.ROWS, "rows")
        frame, about = load(io.BytesIO(content), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise _unreadable(kind, error) from error
    return frame.infer_objects(), about.variable_value_labels


def _parquet(content: bytes) -> tuple[pd.DataFrame, ValueLabels]:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        limits.within(file.metadata.num_rows, limits.ROWS, "rows")
        frame = file.read().to_pandas(integer_object_nulls=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise _unreadable("parquet", error) from error
    frame = frame.reset_index([name for name in frame.index.names if name and name not in frame])
    labels: dict[str, dict[Cell, str]] = {}
    for name, values in frame.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            # A categorical's levels are in the order that its author chose.
            levels = [text_of(level) for level in values.cat.categories if isinstance(level, str)]
            labels[name] = dict(zip(levels, levels, strict=True)) if values.cat.ordered else {}
            frame[name] = values.cat.remove_unused_categories()
        elif values.dtype == "float32":
            frame[name] = values.astype(str).astype(float)
        elif values.dtype == object:
            frame[name] = values.map(str, na_action="ignore")
    return frame, labels
