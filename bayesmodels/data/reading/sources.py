"""From paths to bytes, and the format that those are in."""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from bayesmodels import checks, limits
from bayesmodels.errors import InputError

# By how a file begins, since extensions often lie.
_READ = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sav": rb"\$FL[23]",
    "por": rb".{0,200}SPSS PORT FILE",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
    "parquet": rb"PAR1[\x00-\x08\x15]",
}
_FROM_R = "an R data file", "In R, save the table with write.csv()"
_NOT_READ = {
    rb"RD[XAB]\d\n|[XB]\n\x00|A\n[23]\n\d{6}\n": _FROM_R,
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": ("compressed", "Unpack it"),
    rb"ARROW1|FEA1": ("a Feather file", "Save it as Parquet"),
    rb"MATLAB \d": ("a MATLAB file", "In MATLAB, save the table as CSV with writetable()"),
    rb"\x89HDF|CDF[\x01\x02]": ("an HDF5 or NetCDF file", "Export the table as CSV"),
    rb"\x93NUMPY|\x80[\x02-\x05]": ("a NumPy or pickle file", "Load it, and save it as CSV"),
    rb"SQLite format": ("an SQLite database", "Export the table as CSV"),
    rb"%PDF|\x89PNG|\xff\xd8\xff": ("a PDF or an image", "Copy the table into a spreadsheet"),
    rb'\s*(\[\s*)?\{\s*"': ("JSON", "Export it as CSV, as jsPsych's csv() or pandas does"),
    rb"(?i:\s*<(\?xml|!doctype|html|table))": ("HTML or XML", "Open it, and save it as .xlsx"),
}
# These are archives, which only the extension tells from others.
_BY_EXTENSION = {
    **dict.fromkeys((".rds", ".rda", ".rdata"), _FROM_R),
    ".jasp": ("a JASP file", "In JASP, choose Export Data"),
    ".omv": ("a jamovi file", "In jamovi, export it as CSV"),
    ".numbers": ("a Numbers file", "In Numbers, export it as CSV"),
}


def paths_of(given: object) -> tuple[list[str], bool]:
    """The files that some paths or patterns name, and whether one plain path was all."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    patterns: list[Any] = list(given) if isinstance(given, Iterable) and is_list else [given]
    if not patterns or not all(isinstance(each, str | os.PathLike) for each in patterns):
        raise InputError(f"path must name one or more files, not {checks.shown(given)}.")
    paths = []
    for pattern in map(os.fspath, patterns):
        if "://" in pattern and not os.path.exists(pattern):
            raise InputError(f"Only local files are read. Download {checks.shown(pattern)} first.")
        if os.path.exists(pattern) or not re.search(r"[*?\[]", pattern):
            paths.append(pattern)
        elif found := sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True))):
            paths += found
        else:
            raise InputError(f"No file matches {pattern!r}.")
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise InputError(f"A file is named twice among {checks.listed(paths)}.")
    return paths, not is_list and paths == [os.fspath(patterns[0])]


def read_bytes(path: str) -> bytes:
    """The content of a local file, or of standard input for "-"."""
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("'-' reads a table from standard input, but nothing is piped in.")
    blocks, size = [], 0
    try:
        stated = 0 if path == "-" else os.stat(path).st_size
        limits.within(stated, limits.FILE_BYTES, "bytes in the file")
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            while block := stream.read(max(stated, 2**22)):
                blocks.append(block)
                limits.within(size := size + len(block), limits.FILE_BYTES, "bytes of input")
    except OSError as error:
        raise InputError(f"Cannot read {path!r}: {error.strerror}.") from error
    if not size:
        raise InputError(f"{'Standard input' if path == '-' else repr(path)} is empty.")
    return b"".join(blocks)


def format_of(content: bytes, path: str) -> str:
    """A key of `_READ`, or "text". A format that is known but not read is refused by name."""
    start = content[:1000]
    known = (about for begins, about in _NOT_READ.items() if re.match(begins, start))
    if about := _BY_EXTENSION.get(os.path.splitext(path)[1].lower()) or next(known, None):
        raise InputError(f"{path!r} is {about[0]}, which is not read. {about[1]}.")
    return next((key for key, begins in _READ.items() if re.match(begins, start, re.S)), "text")
