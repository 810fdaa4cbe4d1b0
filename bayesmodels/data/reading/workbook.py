"""The sheets of Excel and OpenDocument workbooks."""

from __future__ import annotations

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from bayesmodels import checks, limits
from bayesmodels.data.reading.header import Grid
from bayesmodels.data.reading.request import folded
from bayesmodels.errors import InputError

type Merge = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_grids(content: bytes, wanted: str | None) -> list[Grid]:
    """Every sheet, or the one that is wanted."""
    merges = None
    try:
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            unpacked = sum(part.file_size for part in archive.filelist)
            limits.within(unpacked, limits.FILE_BYTES, "bytes in the unpacked workbook")
            if "content.xml" in archive.namelist():
                merges = _open_document_merges(archive.read("content.xml"))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names, grids = workbook.sheet_names, []
        for name in names if wanted is None else [_sheet_name(names, wanted)]:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges is None)
            merged = sheet.merged_cell_ranges if merges is None else merges[name]
            grids.append(Grid(_rows(sheet, merged or []).__iter__, name))
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(
            f"The file cannot be read as a workbook ({error}). If it is an archive, unpack it; "
            "if it has a password, save a copy without one."
        ) from error
    return grids


def _sheet_name(names: list[str], wanted: str) -> str:
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    known = numbered | {folded(name): name for name in names} | {name: name for name in names}
    if name := known.get(wanted) or known.get(folded(wanted)):
        return name
    raise checks.unknown("sheet", wanted, names)


def _rows(sheet: CalamineSheet, merges: list[Merge]) -> list[list[object]]:
    """A label merged down several rows belongs to each of them."""
    # As text, True cannot be mistaken for the number 1.
    rows: list[list[object]] = [
        [str(cell) if isinstance(cell, bool) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def _open_document_merges(xml: bytes) -> dict[str, list[Merge]]:
    """By sheet. Calamine reports the merged cells of Excel files only."""
    merges: dict[str, list[Merge]] = defaultdict(list)
    if b"number-rows-spanned" in xml:
        for sheet in ElementTree.fromstring(xml).iter(f"{_TABLE}table"):
            merges[sheet.get(f"{_TABLE}name", "")] = list(_spans(sheet))
    return merges


def _spans(sheet: ElementTree.Element) -> Iterator[Merge]:
    top = 0
    for row in sheet.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                yield from (((top, at), (top + height - 1, at)) for at in range(left, left + width))
            left += width
        top += int(row.get(f"{_TABLE}number-rows-repeated", 1))
