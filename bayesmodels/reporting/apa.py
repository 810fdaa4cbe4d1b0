"""Tables in APA style, as Markdown, LaTeX and Word."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from bayesmodels.errors import InputError
from bayesmodels.reporting import latex
from bayesmodels.reporting.phrases import joined, name
from bayesmodels.reporting.sections import Column, Section
from bayesmodels.reporting.text import Text, as_text
from bayesmodels.reporting.typesetting import runs

_IN_MARKDOWN = {"": "{}", "italic": "*{}*", "sub": "<sub>{}</sub>", "sup": "<sup>{}</sup>"}
# Entities are text in every dialect, whereas a backslash before a bracket can open a formula.
_MARKDOWN_SYNTAX = re.compile(
    r"[\\`*_<>|&~$^@{}#]|\](?=[(\[:])|\[(?![\d.−]|95%)|:(?=[/\w])|(?<=www)\."
)


class Tables:
    """A result's tables in APA style, as `Comparison.tables` returns them.

    They are the tables of its page. A notebook shows them, and `print` lists them.

    Examples
    --------
    >>> tables = bm.ANOVA("len ~ supp * dose", teeth).compare().tables()
    >>> tables.to_markdown().splitlines()[:3]
    ['**Table 1**', '', '*Bayes factors for each effect*']
    >>> tables.save("tables.docx")
    """

    def __init__(self, sections: Sequence[Section], paragraph: str = "") -> None:
        self._tables = [_literal(section) for section in sections if section.columns]
        self._paragraph = paragraph

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        return str(as_text("Tables", self._tables))

    def _repr_html_(self) -> str:
        from bayesmodels.reporting.page import as_fragment

        return as_fragment("Tables", self._tables)

    def to_markdown(self) -> str:
        """Pipe tables, as GitHub, Quarto and Pandoc read them."""
        blocks = [_markdown(self._paragraph)] * bool(self._paragraph)
        for number, table in enumerate(self._tables, 1):
            rows = [list(map(_markdown, row)) for row in rows_of(table)]
            rows.insert(1, ["--:" if column.numeric else ":--" for column in table.columns])
            blocks += [f"**Table {number}**", f"*{_markdown(table.heading)}*"]
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
            blocks += [f"*Note.* {_markdown(note)}" for note in table.paragraphs]
        return Text("\n\n".join(blocks) + "\n")

    def to_latex(self) -> str:
        """Floats to ``\\input``, which need the packages booktabs and graphicx."""
        blocks = [latex.PREAMBLE, *[latex.escaped(self._paragraph)] * bool(self._paragraph)]
        blocks += [latex.table(table, rows_of(table)) for table in self._tables]
        return Text("\n\n".join(blocks) + "\n")

    def to_docx(self) -> bytes:
        """The contents of a Word file."""
        from bayesmodels.reporting import word

        tables = [(table, rows_of(table)) for table in self._tables]
        word.document(self._paragraph, tables).save(content := io.BytesIO())
        return content.getvalue()

    def content_for(self, path: str | os.PathLike[str]) -> bytes:
        """In the format that a file's name asks for."""
        if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
            raise InputError(
                f"Tables need a file that ends in {' or '.join(SUFFIXES)}, not {os.fspath(path)!r}."
            )
        if suffix == ".docx":
            return self.to_docx()
        return (self.to_latex() if suffix == ".tex" else self.to_markdown()).encode()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that ends in .md, .tex or .docx."""
        Path(path).write_bytes(self.content_for(path))


SUFFIXES = (".md", ".tex", ".docx")


def _literal(section: Section) -> Section:
    """With one note, and with any bare text among its names left as it is."""
    columns = [
        column
        if column.numeric
        else Column(
            column.header, [c if hasattr(c, "parts") else name(c) for c in column.cells], False
        )
        for column in section.columns
    ]
    lines = [joined(": ", [label, joined("", [text, "."])]) for label, text in section.pairs]
    note = joined(" ", filter(None, [*lines, *section.paragraphs]))
    return Section(section.heading, (), columns, [note] if note else [])


def rows_of(table: Section) -> list[tuple[str, ...]]:
    """The headers, then each row."""
    return list(zip(*((column.header, *column.cells) for column in table.columns), strict=True))


def _markdown(text: str) -> str:
    return "".join(
        _IN_MARKDOWN[run.shape].format(_MARKDOWN_SYNTAX.sub(lambda m: f"&#{ord(m[0])};", run.text))
        for run in runs(text)
    ).strip()
