"""Sections and figures as HTML. Every piece of text is escaped by the template."""

from __future__ import annotations

import base64
import io
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import bayesmodels
from bayesmodels.errors import if_applicable
from bayesmodels.reporting import formats, typesetting
from bayesmodels.reporting.sections import Section

if TYPE_CHECKING:
    import jinja2
    from matplotlib.figure import Figure

_PACKAGES = ("pymc", "pytensor", "arviz", "numpy", "scipy")


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn when it is wanted. A `detail` is folded away on a page."""

    caption: str
    draw: Callable[[], Figure]
    detail: bool = False

    @classmethod
    def of(cls, caption: str, figure: Figure) -> Plot:
        return cls(caption, lambda: figure)


type Block = Section | Plot


@cache
def _templates() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesmodels.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(runs=typesetting.runs, printable=formats.printable)
    return environment


def as_fragment(title: str, sections: Sequence[Section]) -> str:
    """For a notebook."""
    blocks = [(section, None) for section in sections if section]
    return _templates().get_template("fragment.html").render(title=title, blocks=blocks)


def as_page(
    title: str,
    blocks: Sequence[Block],
    folded: Mapping[str, Sequence[Block]],
    command: str | None,
    seed: int | None,
) -> str:
    """A page that needs no other file, script or connection.

    A plot that has no meaning for the test is left out. Each of `folded` opens at a click.
    """
    versions = {"bayesmodels": bayesmodels.__version__, "Python": platform.python_version()}
    versions |= {package: version(package) for package in _PACKAGES}
    folds = {summary: drawn for summary, each in folded.items() if (drawn := _drawn(each))}
    template = _templates().get_template("page.html")
    return template.render(
        title=title,
        blocks=_drawn(blocks),
        folds=folds,
        command=command,
        seed=seed,
        versions=versions,
    )


def _drawn(blocks: Sequence[Block]) -> list[tuple[Block, str | None]]:
    """Each block that has something to show, with a plot's image."""
    shown: list[tuple[Block, str | None]] = []
    for block in filter(None, blocks):
        if isinstance(block, Section):
            shown.append((block, None))
        elif figure := if_applicable(block.draw):
            figure.savefig(
                image := io.BytesIO(), format="png", dpi=160, metadata={"Software": None}
            )
            shown.append((block, base64.b64encode(image.getvalue()).decode()))
    return shown
