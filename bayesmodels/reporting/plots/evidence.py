"""Bayes factors and probabilities, one row for each hypothesis or effect."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmodels.records import Floats
from bayesmodels.reporting import formats
from bayesmodels.reporting.findings import EvidenceRatio, Findings, Row
from bayesmodels.reporting.plots.style import BIC, FULL_BAYES, GREY, new_axes, plain

# Up to about this log Bayes factor the axis is logarithmic; beyond, it is squeezed further.
_KNEE = 3.0


def _rows(labels: Sequence[str], xlabel: str) -> tuple[Figure, Axes]:
    names = [plain(label, 28) for label in labels]
    lines = max(name.count("\n") + 1 for name in names)
    longest = max(len(line) for name in names for line in name.split("\n"))
    figure, axes = new_axes(6.0 + 0.05 * longest, 1.25 + len(names) * max(0.36, 0.19 * lines))
    axes.set_xlabel(plain(xlabel, 52))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, pad=8)
    axes.spines["left"].set_visible(False)
    return figure, axes


def _number_columns(axes: Axes, columns: Sequence[tuple[str, str, list[str]]]) -> None:
    """Each column's header, colour and cells, to the right of the axes."""
    offset = 0.0
    for header, colour, cells in columns:
        cells = [formats.typeset(cell) for cell in cells]
        offset += 8 + 5.4 * max(map(len, [header, *cells]))
        style: dict[str, Any] = {
            "xytext": (offset, 0),
            "textcoords": "offset points",
            "ha": "right",
        }
        style |= {"fontsize": 9, "color": colour}
        axes.annotate(header, (1, 1), xycoords="axes fraction", va="bottom", **style)
        for row, cell in enumerate(cells):
            axes.annotate(cell, (1, row), xycoords=("axes fraction", "data"), va="center", **style)


def _squeezed(log_bf: Floats | float) -> Floats:
    return np.arcsinh(np.asarray(log_bf) / _KNEE)


def _factor_axis(axes: Axes, positions: Floats, bounds: list[int]) -> tuple[float, float]:
    """The grades as bands, and ticks that never crowd. Returns the axis's ends."""
    finite = positions[np.isfinite(positions)]
    low = min(finite.min(initial=0), float(_squeezed(-math.log(5))))
    high = max(finite.max(initial=0), float(_squeezed(math.log(5))))
    margin = 0.07 * (high - low)
    low, high = low - margin, high + margin
    edges = [*_squeezed(np.log(bounds)), max(-low, high, 10)]
    for side in (-1, 1):
        for shade, (start, end) in enumerate(pairwise(edges), start=1):
            axes.axvspan(side * start, side * end, color="black", alpha=0.035 * shade, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.8)
    candidates = [(0.0, "1")]
    for bound in bounds:
        candidates += [(math.log(bound), str(bound)), (-math.log(bound), f"1/{bound}")]
    for power in (lead * 10**digits for digits in range(15) for lead in (1, 2, 5)):
        if power > 2:
            candidates += [(s * power * math.log(10), f"$10^{{{s * power}}}$") for s in (1, -1)]
    ticks: dict[float, str] = {}
    for log_bf, label in candidates:
        at = float(_squeezed(log_bf))
        room = (high - low) * (0.06 + 0.007 * len(label))
        if low <= at <= high and all(abs(at - other) > room for other in ticks):
            ticks[at] = label
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set_xlim(low, high)
    return low, high


def plot_ratios(ratios: Sequence[EvidenceRatio], names: Sequence[str], xlabel: str) -> Figure:
    """Full Bayes beside BIC on one axis, with both numbers printed to its right."""
    figure, axes = _rows(list(map(ratios[0].style.word, names)), xlabel)
    logs = np.array([[c.log_bf, c.bic_log_bf] for c in ratios]).T
    ends = _factor_axis(axes, _squeezed(logs), list(ratios[0].style.grades)[1:])
    rows = np.arange(len(ratios))
    for end, log_bf, marker in zip(ends, (-np.inf, np.inf), "<>", strict=True):
        beyond = rows[(logs == log_bf).any(axis=0)]
        axes.plot(np.full(len(beyond), end), beyond, marker, color="black", clip_on=False)
    full, by_bic = np.where(np.isfinite(logs), _squeezed(logs), np.nan)
    axes.hlines(rows, full, by_bic, color=GREY, linewidth=1)
    columns = []
    if not np.isnan(logs[0]).all():
        axes.plot(
            full,
            rows,
            "o",
            color=FULL_BAYES,
            markersize=6,
            label="Full Bayes",
            clip_on=False,
            zorder=4,
        )
        cells = [formats.factor(c.log_bf, c.se, 3) for c in ratios]
        columns.append(("Full Bayes", FULL_BAYES, cells))
    if not np.isnan(logs[1]).all():
        axes.plot(
            by_bic,
            rows,
            "D",
            color=BIC,
            markersize=7,
            markerfacecolor="none",
            label="BIC",
            clip_on=False,
            zorder=3,
        )
        columns.append(("BIC", BIC, [formats.factor(c.bic_log_bf, 0, 3) for c in ratios]))
    _number_columns(axes, columns)
    _legend(axes)
    return figure


def _legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=3,
            frameon=False,
            fontsize=9,
            borderaxespad=0,
            borderpad=0.2,
        )


def plot_probabilities(findings: Findings) -> Figure:
    """Posterior probabilities as bars, with the prior ones and BIC's marked on them."""

    def probability(row: Row) -> float:
        return row.posterior_prob if findings.has_evidence else row.bic_posterior_prob

    rows = sorted(findings.rows, key=probability, reverse=True)
    among = f", among {findings.total:,} hypotheses" if findings.total > len(rows) else ""
    figure, axes = _rows(
        [findings.style.word(findings.phrase(row.name)) for row in rows], f"Probability{among}"
    )
    positions, after = np.arange(len(rows)), [probability(row) for row in rows]
    label, colour = ("Posterior", FULL_BAYES) if findings.has_evidence else ("By BIC", BIC)
    axes.barh(positions, after, height=0.55, color=colour, alpha=0.45, label=label)
    before = [row.prior_prob for row in rows]
    axes.plot(before, positions, "|", color="black", markersize=15, label="Prior", clip_on=False)
    columns = [(label, colour, [formats.probability(value) for value in after])]
    by_bic = [row.bic_posterior_prob for row in rows]
    if findings.has_evidence and not math.isnan(by_bic[0]):
        axes.plot(
            by_bic, positions, "D", color=BIC, markerfacecolor="none", label="By BIC", clip_on=False
        )
        columns.append(("By BIC", BIC, [formats.probability(value) for value in by_bic]))
    largest = np.nanmax([*after, *before, *by_bic])
    axes.set_xlim(0, 1 if largest > 0.3 else 1.1 * largest)
    _number_columns(axes, columns)
    _legend(axes)
    return figure
