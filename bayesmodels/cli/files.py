"""The options for reading a file, and the safe writing of one."""

from __future__ import annotations

import argparse
import codecs
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bayesmodels import checks
from bayesmodels.cli import terminal
from bayesmodels.cli.parser import Args, given, refuse, row_range
from bayesmodels.data.reading.request import Request
from bayesmodels.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FILE_HELP = "a CSV, TSV, Excel or SPSS .sav file, or - for standard input"
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_IMAGES = (".png", ".pdf", ".svg")
_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}
_READING = (
    *("sheet", "separator", "decimal", "encoding"),
    *("header_row", "skip_rows", "missing", "as_written", "negative_brackets", "unweighted"),
)


def _separator(text: str) -> str:
    separator = _SEPARATORS.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError("give comma, semicolon, tab, space or one character")
    return separator


def _decimal(text: str) -> str:
    if text not in _MARKS:
        raise argparse.ArgumentTypeError(f"give point or comma, not {checks.shown(text)}")
    return _MARKS[text]


def _encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name.removesuffix("-sig")
    except LookupError:
        raise argparse.ArgumentTypeError(
            f"{checks.shown(text)} is not an encoding such as utf-8 or cp1252"
        ) from None


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """The options that settle how a file is read."""
    add = parser.add_argument_group("reading a file (needed only if a message asks)").add_argument
    add("--sheet", help="a workbook's sheet, by name or number")
    add("--separator", type=_separator, help="comma, semicolon, tab, space or one character")
    add("--decimal", type=_decimal, metavar="MARK", help="point or comma")
    add("--encoding", type=_encoding, help="if not Unicode or cp1252: cp1250, shift_jis, ...")
    add("--header-row", type=int, metavar="ROW", help="the row that holds the column names")
    add("--skip-rows", nargs="+", type=row_range, metavar="ROWS", help="such as 2, 62-64 or 62-")
    add("--missing", nargs="+", metavar="VALUE", help="more spellings of a missing value: -999")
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


def request_of(args: Args) -> Request:
    """The file and its options."""
    return Request(args.file, **given(args, *_READING), note=lambda n: terminal.tell(f"note: {n}"))


def read(
    args: Args,
    numbers: Sequence[str | None] = (),
    labels: Sequence[str | None] = (),
    levels: Mapping[str, Sequence[str] | None] | None = None,
    binary: str | None = None,
    others: bool = False,
) -> pd.DataFrame:
    """Columns of the command's file. None stands for an option that was left out."""
    from bayesmodels.data.reading.table import read_table

    chosen = {name: named for name, named in (levels or {}).items() if named}
    numeric, labelled = ([n for n in names if n is not None] for names in (numbers, labels))
    return read_table(request_of(args), numeric, labelled, chosen, binary, others)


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
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".bayesmodels-") as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    terminal.tell(f"wrote {path}")
