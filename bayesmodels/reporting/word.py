"""A paragraph and tables as a Word document, ruled as APA style asks."""

from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from bayesmodels.reporting.sections import Section
from bayesmodels.reporting.typesetting import plain, runs

_TEXT_INCHES = 6.5
# Of a character at the tables' size, and of a cell's margins.
_LETTER_INCHES, _MARGIN_INCHES = 0.072, 0.18


def document(paragraph: str, tables: Sequence[tuple[Section, Sequence[Sequence[str]]]]) -> Any:
    """Each table comes with its rows, the headers first."""
    whole = docx.Document()
    whole.core_properties.author = whole.core_properties.comments = ""
    font, page = whole.styles["Normal"].font, whole.sections[0]
    font.name, font.size = "Times New Roman", Pt(12)
    page.left_margin = page.right_margin = Inches(1)
    if paragraph:
        _write(whole.add_paragraph(), paragraph)
    for number, (section, rows) in enumerate(tables, 1):
        label, title = whole.add_paragraph(), whole.add_paragraph()
        label.add_run(f"Table {number}").bold = True
        label.paragraph_format.space_before = Pt(18)
        label.paragraph_format.keep_with_next = title.paragraph_format.keep_with_next = True
        for run in _write(title, section.heading):
            run.italic = True
        _fill(whole.add_table(len(rows), len(section.columns)), section, rows)
        for note in section.paragraphs:
            line = whole.add_paragraph()
            line.paragraph_format.space_before = Pt(4)
            line.add_run("Note. ").italic = True
            _write(line, note)
            for run in line.runs:
                run.font.size = Pt(10)
    return whole


def _write(paragraph: Any, text: str) -> list[Any]:
    written = []
    for run in runs(text):
        # XML has no place for these two code points.
        written.append(
            new := paragraph.add_run(run.text.replace("\ufffe", "").replace("\uffff", ""))
        )
        new.italic = run.shape == "italic" or None
        if run.shape in ("sub", "sup"):
            setattr(new.font, "subscript" if run.shape == "sub" else "superscript", True)
    return written


def _fill(table: Any, section: Section, rows: Sequence[Sequence[str]]) -> None:
    needs = [
        _MARGIN_INCHES + _LETTER_INCHES * min(max(len(plain(cell)) for cell in cells), 30)
        for cells in zip(*rows, strict=True)
    ]
    widths = [Inches(need * _TEXT_INCHES / sum(needs)) for need in needs]
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    for index, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
        edges = ["top", "bottom"] if not index else ["bottom"] * (index == len(rows) - 1)
        for cell, text, column, width in zip(
            row.cells, texts, section.columns, widths, strict=True
        ):
            cell.width, line = width, cell.paragraphs[0]
            line.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column.numeric else None
            line.paragraph_format.space_before = line.paragraph_format.space_after = Pt(2)
            line.paragraph_format.keep_with_next = True
            for run in _write(line, text):
                run.font.size = Pt(10)
            borders = OxmlElement("w:tcBorders")
            for edge in edges:
                borders.append(OxmlElement(f"w:{edge}", {qn("w:val"): "single", qn("w:sz"): "6"}))
            cell._tc.get_or_add_tcPr().append(borders)
