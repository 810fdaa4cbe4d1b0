"""How a Bayes factor depends on the width of the prior."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.core.options import CompareOptions
from bayesmodels.core.protocols import Focus, MultiScale, Scalable, ScaleAxis
from bayesmodels.core.whole_models import ModelComparison
from bayesmodels.data.columns import as_numbers
from bayesmodels.errors import Argument, InputError, NotApplicable, keyword
from bayesmodels.labels import label_of_log
from bayesmodels.records import Floats, Inclusion, Potentials
from bayesmodels.reporting import formats
from bayesmodels.studies.following import Following, Reading, log_bounds, underlying_test, verdicts

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

MOST_SCALES = 10_000
_WIDEST_FACTOR, _EXACT = 16.0, 1e-5

type Builder = Callable[..., Mapping[str, Any] | HypothesisTest | Comparison]


class _Declarations(TypedDict, total=False):
    potentials: Potentials
    shared: Collection[str]
    fraction: float


class RobustnessOptions(CompareOptions, _Declarations, total=False):
    """A test's options, and those of `bayesmodels.compare` for models that a function builds."""


def _axis(test: HypothesisTest, focus: Focus, vary: str | None) -> ScaleAxis:
    if isinstance(test, MultiScale):
        return test.scale_axis(focus, vary)
    if not isinstance(test, Scalable):
        raise NotApplicable(f"{type(test).__name__} has no prior scale to vary.")
    if vary is not None:
        raise InputError(Argument("vary"), " has no effect: this test has one scale.")
    return ScaleAxis("the prior", test.prior_scale, test.with_prior_scale)


def _built(
    build: Builder, vary: str | None, scales: Sequence[float] | None, declared: dict[str, Any]
) -> ScaleAxis:
    """Over one argument of a function. Its default, or else the middle scale, is the chosen one."""
    try:
        arguments = dict(inspect.signature(build).parameters)
    except ValueError:
        arguments = {}
    if not arguments:
        raise InputError("A function that builds the models must take the scale as an argument.")
    name = checks.choice("vary", vary or next(iter(arguments)), list(arguments))
    own = arguments[name].default
    if not isinstance(own, Real):
        if scales is None or not len(given := np.unique(as_numbers(scales, "scales"))):
            raise InputError(f"Give {name!r} a default value, or pass ", keyword("scales"), ".")
        own = given[len(given) // 2]

    def at(scale: float) -> HypothesisTest:
        built = build(**{name: scale}) if vary else build(scale)
        if isinstance(built, Mapping) and len(built) > 1:
            return ModelComparison.of(built, **declared)
        if not isinstance(built, HypothesisTest | Comparison) or declared:
            raise InputError(
                "The function must return two or more models by name"
                f"{'' if declared else ', or a test'}, not {checks.shown(built)}."
            )
        return underlying_test(built)

    return ScaleAxis(name, checks.positive(name, own), at)


def _grid(own: float, scales: Sequence[float] | None, by_smc: bool) -> Floats:
    if scales is None:
        return own * _WIDEST_FACTOR ** np.linspace(-1, 1, 9 if by_smc else 33)
    given = as_numbers(scales, "scales")
    limits.within(len(given), MOST_SCALES, "scales")
    checks.every("Each of scales", given, given > 0, "above 0")
    grid = np.unique(np.append(given[~np.isclose(given, own, rtol=1e-12, atol=0)], own))
    if len(grid) < 2:
        raise InputError(f"scales must hold a value other than the test's own, {own:g}.")
    return grid


def _maximum(
    grid: Floats, readings: list[Reading], read: Callable[[float], Reading] | None
) -> tuple[float, Reading, bool]:
    """Its scale and reading, and whether it lies at an end of the scales."""
    log_bfs = np.array([math.nan, *(reading.log_bf for reading in readings), math.nan])
    best = int(np.nanargmax(log_bfs)) - 1
    at_end = bool(np.isnan(log_bfs[[best, best + 2]]).any())
    if at_end or read is None or not np.isfinite(log_bfs[best : best + 3]).all():
        return grid[best], readings[best], at_end
    from scipy.optimize import minimize_scalar

    around = np.log(grid[[best - 1, best + 1]])
    found = minimize_scalar(lambda x: -read(math.exp(x)).log_bf, bounds=around, method="bounded")
    if not -found.fun > readings[best].log_bf:
        return grid[best], readings[best], False
    return math.exp(found.x), read(math.exp(found.x)), False


def _end_of_verdict(
    grid: Floats,
    log_bfs: Floats,
    bounds: tuple[float, float],
    read: Callable[[float], Reading] | None,
) -> tuple[float, bool]:
    """How far along the grid its first verdict holds, and whether it is seen to change there."""
    verdict = verdicts(log_bfs, bounds)
    stops = (np.isnan(log_bfs) | (verdict != verdict[0])).nonzero()[0]
    if not stops.size or np.isnan(log_bfs[stops[0]]):
        return grid[stops[0] - 1 if stops.size else -1], False
    pair = slice(stops[0] - 1, stops[0] + 1)
    bound = bounds[int((verdict[0] or verdict[stops[0]]) > 0)]
    ends, gaps = np.log(grid[pair]), log_bfs[pair] - bound
    if read is None or gaps[0] * gaps[1] >= 0:
        return math.exp(ends[0] + (ends[1] - ends[0]) * gaps[0] / (gaps[0] - gaps[1])), True
    from scipy.optimize import brentq

    return math.exp(brentq(lambda x: read(math.exp(x)).log_bf - bound, *ends, xtol=1e-8)), True


def _summary(study: xr.Dataset, maximum: Reading) -> str:
    own = study.sel(scale=study.attrs["own_scale"])
    verdict, (low, high) = own["verdict"].item(), study["verdict_range"].values
    ends = [
        f"{value:.3g}" + ("" if changes else " (as far as was examined)")
        for value, changes in zip((low, high), study["verdict_changes"].values, strict=True)
    ]
    return (
        f"The scale is that of {study.attrs['of']}. "
        f"At the chosen scale, {own['scale'].item():.3g}, the Bayes factor for {study.attrs['a']} "
        f"over {study.attrs['b']} is {formats.factor(own['log_bf'].item(), own['se'].item())}, "
        f"which {'is' if verdict == 'inconclusive' else 'favours'} {verdict}. That holds for "
        f"scales from {ends[0]} to {ends[1]}. The largest Bayes factor is "
        f"{formats.factor(maximum.log_bf, maximum.se)}, at {study['max_scale'].item():.3g}"
        + (", an end of the scales examined." if study["max_at_end"] else ".")
    )


def robustness(
    test: HypothesisTest | Comparison | Builder,
    a: str | None = None,
    b: str | None = None,
    *,
    term: str | None = None,
    models: Inclusion = "matched",
    vary: str | None = None,
    scales: Sequence[float] | None = None,
    bounds: float | tuple[float, float] = 3,
    **options: Unpack[RobustnessOptions],
) -> xr.Dataset:
    """A Bayes factor across prior scales, with its maximum and the range of its verdict.

    Parameters
    ----------
    test : HypothesisTest, its comparison, or a function
        A test of your own must be `Scalable`. A function takes the scale, and returns PyMC or
        Bambi models by name, or a test. Its argument's default is the chosen scale.
    a, b : str, optional
        The Bayes factor is a's over b's; by default the last hypothesis's over the first's.
    term, models : str, optional
        In place of a and b, the inclusion Bayes factor of a term, as `effects` gives it.
    vary : str, optional
        Whose scale to vary in an ANOVA: a term such as "a" or "id:a", or all that are "fixed",
        "random" or "covariates". In a meta-analysis, "effect" or "heterogeneity". By default it
        is that of `term`, or of the terms in which a and b differ. For your own models, a
        ``pm.Data``, or another argument of the function than its first.
    scales : sequence of float, optional
        By default from a 16th of the test's own scale to 16 times it. Its own is always added.
    bounds : float or pair
        The Bayes factors between which the verdict is "inconclusive"; k stands for (1/k, k).
    **options
        For `compare`, such as `method`, `random_seed` or `executor`. With a function, also
        `potentials`, `shared` and `fraction`.

    Returns
    -------
    xarray.Dataset
        By `scale`: `log_bf`, `se`, `label`, `verdict`, and a `note` where the test is undefined.
        Also `max_log_bf`, `max_scale`, `max_at_end`, `verdict_range` with `verdict_changes`,
        `bic_log_bf`, and the attributes `of`, which names the scale, and `summary`.

    Examples
    --------
    >>> study = bm.robustness(bm.TTest.from_statistic(2.5, 20), scales=[0.5, 1])
    >>> np.exp(study["log_bf"].values).round(2)
    array([2.94, 2.7 , 2.31])
    """
    import xarray as xr

    log_limits = log_bounds(bounds)
    rest: Any = dict(options)
    declared = {name: rest.pop(name) for name in _Declarations.__annotations__ if name in rest}
    axis = None
    if callable(test):
        axis = _built(test, vary, scales, declared)
        test = axis.at(axis.own)
    elif declared:
        raise InputError(
            Argument(next(iter(declared))), " is only for models that a function builds."
        )
    following = Following.start(test, Focus(a or "", b or "", term or ""), models, rest)
    result = following.result
    axis = axis or _axis(following.test, following.focus, vary)
    own, by_smc = axis.own, bool(result.scores.runs)
    grid, at_own = _grid(own, scales, by_smc), following.read(result, with_bic=True)
    if math.isnan(at_own.log_bf):
        raise InputError("This Bayes factor is undefined for these data, at any prior scale.")

    def read(scale: float) -> Reading:
        return at_own if scale == own else following.attempt(axis.at, scale)

    readings, place = [read(scale) for scale in grid.tolist()], int(np.searchsorted(grid, own))
    log_bfs, errors, _, notes = map(np.array, zip(*readings, strict=True))
    # Searching between the scales would chase the noise of sampling.
    refine = None if by_smc or at_own.se > _EXACT else read
    max_scale, maximum, at_end = _maximum(grid, readings, refine)
    sides = slice(place, None, -1), slice(place, None)
    ends = [_end_of_verdict(grid[side], log_bfs[side], log_limits, refine) for side in sides]
    attrs: dict[str, Any] = {
        "kind": "robustness",
        **following.attrs,
        "of": axis.of,
        "own_scale": own,
        "bounds": np.exp(log_limits),
    }
    words = np.array(["inconclusive", attrs["a"], attrs["b"]])[verdicts(log_bfs, log_limits)]
    variables = {
        "log_bf": ("scale", log_bfs),
        "se": ("scale", errors),
        "label": ("scale", [label_of_log(log_bf) for log_bf in log_bfs]),
        "verdict": ("scale", np.where(np.isnan(log_bfs), "undefined", words)),
        "note": ("scale", notes),
        "bic_log_bf": at_own.bic_log_bf,
        "max_log_bf": maximum.log_bf,
        "max_scale": max_scale,
        "max_at_end": at_end,
        "verdict_range": ("end", [scale for scale, _ in ends]),
        "verdict_changes": ("end", [changes for _, changes in ends]),
    }
    study = xr.Dataset(variables, {"scale": grid, "end": ["lower", "upper"]}, attrs)
    return study.assign_attrs(summary=_summary(study, maximum))


def plot_robustness(study: xr.Dataset) -> Figure:
    """The Bayes factor against the prior scale, from the result of `robustness`.

    Examples
    --------
    >>> figure = bm.plot_robustness(bm.robustness(bm.BinomialTest(9, 12)))
    """
    from bayesmodels.reporting.plots.studies import robustness_figure

    return robustness_figure(study)
