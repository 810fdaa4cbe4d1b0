"""Sections and figures as HTML. Every piece of text is escaped by the template."""

from __future__ import annotations

import base64
import io
import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import jinja2

import bayesmodels
from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Section

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGES = ("pymc", "pytensor", "arviz", "numpy", "scipy")


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("bayesmodels.reporting"),
        autoescape=True,
        finalize=lambda text: formats.typeset(formats.printable(text)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def as_fragment(title: str, sections: Sequence[Section]) -> str:
    """For a notebook."""
    return _templates().get_template("fragment.html").render(title=title, sections=sections)


def as_page(
    title: str,
    sections: Sequence[Section],
    figures: Mapping[str, Figure],
    command: str | None,
    seed: int | None,
) -> str:
    """A page that needs no other file, script or connection."""
    images = {caption: _embedded(figure) for caption, figure in figures.items()}
    versions = {"bayesmodels": bayesmodels.__version__, "Python": platform.python_version()}
    versions |= {package: version(package) for package in _PACKAGES}
    template = _templates().get_template("page.html")
    return template.render(
        title=title, sections=sections, images=images, command=command, seed=seed, versions=versions
    )


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=200, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
