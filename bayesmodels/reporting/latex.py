"""Text and tables for LaTeX, in which nothing that a user wrote is a command."""

import unicodedata
from collections.abc import Sequence

from bayesmodels.reporting.sections import Section
from bayesmodels.reporting.typesetting import runs

PREAMBLE = r"% Needs \usepackage{booktabs, graphicx}."

_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
} | {"Δ": "Delta"}
_MATH = {
    "−": "-",
    "×": r"\times",
    "±": r"\pm",
    "∞": r"\infty",
    "≤": r"\leq",
    "≥": r"\geq",
    "√": r"\surd",
    "~": r"\sim",
    "<": "<",
    ">": ">",
    "|": "|",
}
_MATH |= {letter: f"\\{word}" for letter, word in _GREEK.items()}
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"\\ensuremath{{{command}}}" for character, command in _MATH.items()}
    # Braces keep these from ligatures, and from being read as an argument of the row before.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "–": "--",
        "\u00a0": "~",
    }
)
_SHAPES = {
    "": "{}",
    "italic": r"\textit{{{}}}",
    "sub": r"\textsubscript{{{}}}",
    "sup": r"\textsuperscript{{{}}}",
}


def escaped(text: str) -> str:
    return (
        "".join(
            _SHAPES[run.shape].format(run.text.replace("--", "-\0-").translate(_ESCAPES))
            for run in runs(text)
        )
        .replace("\0", "{}")
        .strip()
    )


def table(section: Section, rows: Sequence[Sequence[str]]) -> str:
    """A float, which shrinks only if it is wider than the text."""
    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    alignment = "".join("r" if column.numeric else "l" for column in section.columns)
    notes = [
        rf"\par\smallskip{{\small\textit{{Note.}} {escaped(note)}\par}}"
        for note in section.paragraphs
    ]
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            rf"\caption{{{escaped(section.heading)}}}",
            r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            *notes,
            r"\end{table}",
        ]
    )
