"""How the evidence grew as the data came in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.core.options import CompareOptions
from bayesmodels.core.protocols import Focus, Sequenced
from bayesmodels.errors import InputError, NotApplicable
from bayesmodels.records import Inclusion
from bayesmodels.reporting import formats
from bayesmodels.studies.following import Following, increasing_counts, log_bounds, verdicts

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

MOST_LOOKS = 100_000
# Each look analyses its data afresh, so looking at every step of long data takes quadratic time.
_EVERY_STEP_UP_TO = 5_000
_SPACED_LOOKS = 500


def _looks(looks: Sequence[int] | None, steps: int, unit: str) -> np.ndarray:
    if looks is not None:
        chosen = increasing_counts("looks", looks, 1, MOST_LOOKS)
        if chosen[-1] > steps:
            raise InputError(f"looks reach {chosen[-1]:,}, but there are only {steps:,} {unit}.")
        return chosen
    if steps <= _EVERY_STEP_UP_TO:
        return np.arange(1, steps + 1)
    return np.unique(np.geomspace(1, steps, _SPACED_LOOKS).round().astype(int))


def _summary(study: xr.Dataset) -> str:
    attrs, last, unit = study.attrs, study.isel(n=-1), study.attrs["unit"]
    sentences = [
        f"After {last['n'].item():,} {unit}, the Bayes factor for {attrs['a']} over {attrs['b']} "
        f"is {formats.factor(last['log_bf'].item(), last['se'].item())}."
    ]
    for prefix, route in (("", "Full Bayes"), ("bic_", "BIC")):
        stop, decision = (study[prefix + name].item() for name in ("stop", "decision"))
        if not math.isnan(stop):
            sentences.append(f"{route} first reached a bound at {stop:,.0f}, for {decision}.")
        elif study[f"{prefix}log_bf"].notnull().any():
            sentences.append(f"{route} reached neither bound.")
    undefined = int((~study["defined"]).sum())
    gaps = f"; the test was undefined at {undefined:,}" if undefined else ""
    return " ".join([*sentences, f"There were {study.sizes['n']:,} looks{gaps}."])


def sequential(
    test: HypothesisTest | Comparison,
    a: str | None = None,
    b: str | None = None,
    *,
    term: str | None = None,
    models: Inclusion = "matched",
    looks: Sequence[int] | None = None,
    bounds: float | tuple[float, float] = 10,
    **options: Unpack[CompareOptions],
) -> xr.Dataset:
    """A Bayes factor after each observation or subject, by full Bayes and by BIC.

    Parameters
    ----------
    test : HypothesisTest, or its comparison
        With raw data in the order of collection. A test of your own must be `Sequenced`.
    a, b : str, optional
        The Bayes factor is a's over b's; by default the last hypothesis's over the first's.
    term, models : str, optional
        In place of a and b, the inclusion Bayes factor of a term, as `effects` gives it.
    looks : sequence of int, optional
        The steps at which to look, such as ``range(20, 101, 10)``. By default every step or,
        beyond 5,000 steps, up to 500 looks at a constant ratio.
    bounds : float or pair
        The Bayes factors at which collection would stop; k stands for (1/k, k).
    **options
        For `compare`, such as `method`, `random_seed` or `executor`.

    Returns
    -------
    xarray.Dataset
        By `n`, counted over all groups in the attribute `unit`: `log_bf`, `se`, `bic_log_bf`,
        `defined`, and a `note` where the test is undefined. Also the first look at a bound
        (`stop`, NaN for none) with its `decision`, the same by BIC, and the attribute `summary`.

    Examples
    --------
    >>> study = bm.sequential(bm.BinomialTest.from_outcomes([1] * 10))
    >>> study["stop"].item(), study["decision"].item()
    (7.0, 'H1')

    References
    ----------
    Schönbrodt, Wagenmakers, Zehetleitner and Perugini (2017), Sequential hypothesis testing with
    Bayes factors.
    """
    import xarray as xr

    log_limits = log_bounds(bounds)
    following = Following.start(test, Focus(a or "", b or "", term or ""), models, options)
    test, result = following.test, following.result
    if not isinstance(test, Sequenced):
        raise NotApplicable(
            f"This {type(test).__name__} has no raw data in the order of collection."
        )
    steps, unit = test.sequence()
    sizes = _looks(looks, steps, unit)
    readings = [
        following.read(result, with_bic=True)
        if size == steps
        else following.attempt(test.after_steps, size, with_bic=True)
        for size in sizes.tolist()
    ]
    log_bfs, errors, bic_log_bfs, notes = map(np.array, zip(*readings, strict=True))
    attrs: dict[str, Any] = {
        "kind": "sequential",
        **following.attrs,
        "unit": unit,
        "bounds": np.exp(log_limits),
    }
    variables: dict[str, Any] = {
        "log_bf": ("n", log_bfs),
        "se": ("n", errors),
        "bic_log_bf": ("n", bic_log_bfs),
        "defined": ("n", ~np.isnan(log_bfs)),
        "note": ("n", notes),
    }
    for prefix, path in (("", log_bfs), ("bic_", bic_log_bfs)):
        verdict = verdicts(path, log_limits)
        first = int((verdict != 0).argmax())
        variables[f"{prefix}stop"] = float(sizes[first]) if verdict[first] else math.nan
        variables[f"{prefix}decision"] = ("inconclusive", attrs["a"], attrs["b"])[verdict[first]]
    study = xr.Dataset(variables, {"n": sizes}, attrs)
    return study.assign_attrs(summary=_summary(study))


def plot_sequential(study: xr.Dataset) -> Figure:
    """The Bayes factor against the amount of data, from the result of `sequential`.

    Examples
    --------
    >>> figure = bm.plot_sequential(bm.sequential(bm.BinomialTest.from_outcomes([1, 1, 0, 1])))
    """
    from bayesmodels.reporting.plots.studies import sequential_figure

    return sequential_figure(study)
