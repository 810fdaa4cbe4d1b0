"""The options for reading a file, and the safe writing of one."""

from __future__ import annotations

import argparse
import csv
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks
from bayesmodels.cli import terminal
from bayesmodels.cli.parser import Args, given, refuse, row_range
from bayesmodels.data.factors import as_factor
from bayesmodels.data.reading import read as reading
from bayesmodels.data.reading.request import folded
from bayesmodels.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FILE_HELP = "a data file, a quoted pattern such as 'data/*.csv', or - for standard input"
_IMAGES = (".png", ".pdf", ".svg")
_READING = (
    *("sheet", "separator", "decimal", "encoding"),
    *("header_row", "skip_rows", "missing", "as_written", "negative_brackets", "unweighted"),
)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """The options that settle how a file is read."""
    add = parser.add_argument_group("reading a file (needed only if a message asks)").add_argument
    add("--sheet", help="a workbook's sheet, by name or number")
    add("--separator", help="comma, semicolon, tab, space or one character")
    add("--decimal", metavar="MARK", help="point or comma")
    add("--encoding", help="if not Unicode or cp1252: cp1250, shift_jis, ...")
    add("--header-row", type=int, metavar="ROW", help="the row that holds the column names")
    add("--skip-rows", nargs="+", type=row_range, metavar="ROWS", help="such as 2, 62-64 or 62-")
    add("--missing", nargs="+", metavar="[COLUMN=]VALUES", help="such as rating=98,99 or NA")
    add(
        "--as-written",
        nargs="+",
        metavar="COLUMN",
        help="columns in which NA, Total, 999 or look-alike levels are meant as they stand",
    )
    add("--negative-brackets", action="store_true", help="read (1.5) as -1.5, as accounts do")
    add("--unweighted", action="store_true", help="ignore an SPSS file's case weights")


def refuse_file(args: Args, others: Sequence[str], beside: str) -> None:
    """Stop at options that belong to a file, where the data are given another way."""
    refuse(args, (*others, *_READING), beside)


def reading_options(args: Args) -> dict[str, Any]:
    """What `add_reading_options` gathered, as keywords of `bayesmodels.read`."""
    missing: dict[str | None, list[str]] = {}
    for text in args.missing or ():
        name, _, values = text.partition("=")
        if name.strip() and values:
            codes = next(csv.reader([values.replace("\r", " ").replace("\n", " ")]))
            missing.setdefault(name, []).extend(codes)
        else:
            missing.setdefault(None, []).append(text)
    return given(args, *_READING) | {"missing": missing}


def is_as_written(args: Args, column: str) -> bool:
    return folded(column) in map(folded, args.as_written or ())


def read(
    args: Args,
    columns: Sequence[str | None] | None,
    levels: Mapping[str, Sequence[str] | None] | None = None,
) -> pd.DataFrame:
    """Some columns of the command's file, or all. A None among them is an option left out.

    `levels` holds, for a column, the only levels that will be used.
    """
    from bayesmodels.data.reading.missing import MARKS

    chosen = {name: named for name, named in (levels or {}).items() if named}
    # To name NA as a level is to say that it is one.
    vouched = [name for name, named in chosen.items() if MARKS.intersection(map(folded, named))]
    options = reading_options(args)
    options["as_written"] = [*(args.as_written or ()), *vouched]
    names = None if columns is None else [name for name in columns if name is not None]
    data = reading.read(args.file, columns=names, **options)
    for note in data.attrs.get("footnotes", ()):
        terminal.tell(f"note: {note}")
    for name, named in chosen.items():
        _note_other_levels(data[name], name, named)
    return data


def _note_other_levels(values: pd.Series, name: str, named: Sequence[str]) -> None:
    """A mistyped level would otherwise leave the analysis unseen."""
    factor = as_factor(values, name)
    others = sorted(set(range(len(factor.levels))).difference(map(factor.position, named)))
    if others:
        listed = checks.listed(factor.levels[index] for index in others)
        count = np.isin(factor.codes, others).sum()
        terminal.tell(
            f"note: Rows with other levels of {name!r} are left out: {count:,}, with {listed}."
        )


def check_destination(option: str, path: str, suffixes: Sequence[str], source: str | None) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    target = Path(os.path.realpath(path))
    with suppress(OSError, AttributeError):
        read_from = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source or "")
        if os.path.samestat(read_from, target.stat()):
            raise InputError(f"{option} {path!r} is the input file. Choose another name.")
    if target.suffix.lower() not in suffixes:
        raise InputError(f"{option} needs a file that ends in {' or '.join(suffixes)}: {path!r}.")
    if not os.path.isdir(target.parent):
        raise InputError(f"{option} {path!r} is in a folder that does not exist.")
    is_replaceable = os.path.isfile(target) and os.access(target, os.W_OK)
    if (os.path.lexists(target) and not is_replaceable) or not os.access(target.parent, os.W_OK):
        raise InputError(f"{option} {path!r} cannot be written. Choose another name.")


def add_plot_option(add: Callable[..., object], subject: str) -> None:
    """Takes the `add_argument` of the group that is to list the option."""
    add("--plot", metavar="FILE", help=f"draw {subject}, as {', '.join(_IMAGES)}")


def check_plot(path: str | None, source: str | None) -> None:
    """`check_destination` for what `add_plot_option` gathered."""
    if path is not None:
        check_destination("--plot", path, _IMAGES, source)


def image_of(figure: Figure, path: str) -> bytes:
    """The figure in the format that a file's name asks for."""
    image = io.BytesIO()
    figure.savefig(image, format=Path(os.path.realpath(path)).suffix[1:].lower(), dpi=300)
    return image.getvalue()


def write_whole(path: str, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    target = Path(os.path.realpath(path))
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".bayesmodels-") as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(content)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(f"Cannot write {path!r}: {error.strerror}.") from error
    terminal.tell(f"wrote {path}")
