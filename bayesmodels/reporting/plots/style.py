"""The look that all figures share, and the escaping of users' text."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmodels.records import Floats
from bayesmodels.reporting.formats import printable
from bayesmodels.reporting.tables import spaced

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
FULL_BAYES, BIC = COLOURS[:2]
GREY = "#666666"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
LINES = ("-", "--", "-.", ":")


def plain(text: object, width: int | None = None, lines: int = 3) -> str:
    """Users' text as Matplotlib draws it literally, wrapped to at most `lines` of `width`."""
    shown = printable(text)
    if width is not None:
        rows = textwrap.wrap(shown, width, break_on_hyphens=False)
        if len(rows) > lines:
            # The end of a long name is what tells it from its neighbours.
            rows[lines - 1 :] = ["…" + shown[1 - width :]]
        shown = "\n".join(rows)
    # A legend leaves out any label that starts with an underscore.
    return ("\u200b" if shown.startswith("_") else "") + shown.replace("$", r"\$")


def new_panels(
    columns: int, rows: int = 1, width: float = 6.0, height: float = 3.8, **sharing: bool
) -> tuple[Figure, list[Axes]]:
    """A figure of `width` × `height` inches with a grid of axes, listed row by row.

    It is unknown to pyplot, so it needs no display and is freed like any other object.
    """
    figure = Figure(figsize=(width, height), dpi=150, layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)  # type: ignore[call-overload]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    return figure, panels


def new_axes(
    width: float = 6.0, height: float = 3.8, *, xlabel: str = "", ylabel: str = ""
) -> tuple[Figure, Axes]:
    """A figure with one set of axes. The labels are drawn literally."""
    figure, (axes,) = new_panels(1, 1, width, height)
    axes.set_xlabel(plain(xlabel, round(11 * width)))
    axes.set_ylabel(plain(ylabel, round(11 * height)))
    return figure, axes


def label_levels(axes: Axes, levels: Sequence[str], inches: float) -> None:
    """Ticks at 0, 1 and so on, wrapped or else slanted to fit an axis of that length."""
    room = int(12 * inches / len(levels))
    if max((len(word) for level in levels for word in level.split()), default=0) <= room:
        axes.set_xticks(range(len(levels)), [plain(level, max(room, 2)) for level in levels])
    else:
        labels = [plain(level, 20, 1) for level in levels]
        axes.set_xticks(range(len(levels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.55, len(levels) - 0.45)


def scatter_of(count: int) -> Floats:
    """Offsets from -1 to 1 that keep neighbours apart, and are the same on every run."""
    return 2 * ((0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1) - 1


def thinned(rows: Floats, most: int) -> Floats:
    """Evenly spaced ones of some sorted rows, the first and the last among them."""
    return rows[spaced(len(rows), most)] if len(rows) > most else rows
