"""SPSS data files."""

import io
from collections.abc import Sequence

import numpy as np

from bayesmodels import limits
from bayesmodels.data.reading.header import position_of
from bayesmodels.data.reading.request import CellColumn, Request
from bayesmodels.errors import InputError

SIGNATURES = (b"$FL2", b"$FL3")
# Where the file's header names the variable that weights the cases; zero for none.
_WEIGHT_INDEX = slice(76, 80)


def variable_names(content: bytes, request: Request) -> list[str]:
    import pyreadstat

    about = pyreadstat.read_sav(io.BytesIO(content), metadataonly=True, encoding=request.encoding)
    return about[1].column_names


def read_variables(
    content: bytes, wanted: Sequence[str], request: Request
) -> dict[str, CellColumn]:
    """Variables by name, with user-defined missing values empty. Rows are case numbers."""
    import pyreadstat

    try:
        _, about = pyreadstat.read_sav(
            io.BytesIO(content), metadataonly=True, encoding=request.encoding
        )
        limits.within(about.number_rows or 0, limits.ROWS, "rows")
        names = {name: about.column_names[position_of(name, about.column_names)] for name in wanted}
        data, _ = pyreadstat.read_sav(
            io.BytesIO(content), usecols=list(set(names.values())), encoding=request.encoding
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{request.path!r} cannot be read as an SPSS file: {error}.") from error
    if any(content[_WEIGHT_INDEX]) and not request.unweighted:
        raise InputError(
            f"{request.path!r} weights its cases (WEIGHT BY). For a table of frequencies, name the "
            "weights with contingency --counts. Other tests need one row an observation; give "
            "--unweighted if each row is one."
        )
    rows = np.arange(1, len(data) + 1)
    kept = np.ones(len(rows), dtype=bool)
    for skipped in request.skip_rows:
        kept &= (rows < skipped.start) | (rows >= skipped.stop)
    if not kept.any():
        raise InputError(f"{request.path!r} has no cases.")
    labels = about.variable_value_labels
    return {
        name: CellColumn(
            own, data[own].to_numpy(dtype=object)[kept], rows[kept], labels.get(own, {})
        )
        for name, own in names.items()
    }
