"""A planned study, and the three questions that can be asked of it."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.errors import InputError
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Floats, Seed
from bayesmodels.studies.following import increasing_counts, log_bounds
from bayesmodels.studies.planning import outcomes
from bayesmodels.studies.planning.outcomes import TRUTHS
from bayesmodels.studies.planning.sampling import Bounds, OneStatistic, Sampler, Simulation

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

LARGEST_N = 10_000_000
MOST_SIZES = 20_000
MOST_SIMULATIONS = 10_000_000


def _simulation(simulations: int, random_seed: Seed, executor: Executor | None) -> Simulation:
    studies = checks.count("simulations", simulations, 100)
    limits.within(studies, MOST_SIMULATIONS, "simulations")
    seed = checks.seed(np.random.default_rng() if random_seed is None else random_seed)
    assert seed is not None
    return Simulation(studies, seed, executor)


@dataclass(frozen=True, repr=False)
class Design:
    """A test, and the effect that is true if H1 is. Every answer also covers a true H0.

    Evidence is *compelling* at the bound on the true hypothesis's side, *misleading* at the
    other, and otherwise *inconclusive*. The methods share these arguments:

    bounds : float or pair
        The Bayes factors of H1 over H0 that count as evidence; k stands for (1/k, k).
    simulations, random_seed, executor
        Used only where there is no exact result. An executor gives the same result.

    Attributes
    ----------
    unit : str
        What n counts, such as "observations per group".

    Examples
    --------
    >>> plan = bm.planning.ttest(0.5, groups=1).fixed(100)
    >>> round(float(plan["compelling"].sel(truth="H1", n=100)), 2)
    0.97

    References
    ----------
    Schönbrodt and Wagenmakers (2018), Bayes factor design analysis.
    """

    sampler: Sampler
    effect: Prior
    null: float
    smallest: int
    unit: str
    facts: Mapping[str, str]

    def __repr__(self) -> str:
        return f"<Design: {'; '.join(self.facts.values())}; n counts {self.unit}>"

    def _truth(self, name: str) -> Prior:
        return self.effect if name == "H1" else Point(self.null)

    def _sizes(self, name: str, values: Any) -> np.ndarray:
        sizes = increasing_counts(name, values, self.smallest, MOST_SIZES)
        limits.within(sizes[-1], LARGEST_N, self.unit)
        return sizes

    def _labelled(
        self,
        results: Sequence[tuple[Floats, Floats]],
        sizes: np.ndarray,
        edges: Floats | None,
        bounds: Bounds,
        simulation: Simulation | None,
    ) -> xr.Dataset:
        plan = outcomes.chances(results, sizes, simulation)
        if isinstance(self.sampler, OneStatistic) and edges is not None:
            plan = outcomes.with_boundaries(plan, edges, self.sampler.symbol)
        return plan.assign_attrs(self.facts, unit=self.unit, bounds=np.exp(bounds))

    def _at_sizes(
        self, truth: str, sizes: np.ndarray, edges: Floats | None, bounds: Bounds, by: Simulation
    ) -> tuple[Floats, Floats]:
        if isinstance(self.sampler, OneStatistic) and edges is not None:
            return self.sampler.exact_chances(self._truth(truth), sizes, edges)
        plans = [(size, None) for size in sizes[:, None]]
        shares = by.stops(self.sampler, self._truth(truth), bounds, plans)[..., 0].T
        return shares, by.error(shares)

    def _fixed(self, sizes: np.ndarray, bounds: Bounds, simulation: Simulation) -> xr.Dataset:
        edges = self.sampler.boundaries(sizes, bounds)
        results = [self._at_sizes(truth, sizes, edges, bounds, simulation) for truth in TRUTHS]
        return self._labelled(results, sizes, edges, bounds, simulation if edges is None else None)

    def fixed(
        self,
        n: int | Sequence[int],
        *,
        bounds: float | Bounds = 10,
        simulations: int = 10_000,
        random_seed: Seed = None,
        executor: Executor | None = None,
    ) -> xr.Dataset:
        """The chances of each outcome in a study of one size, or of each of several.

        Returns
        -------
        xarray.Dataset
            By `truth` and `n`: `compelling`, `misleading` and `inconclusive`, each with its `_se`.
            By `n`, the test statistic's `boundary`. The attribute `summary` says it in words.
        """
        simulation = _simulation(simulations, random_seed, executor)
        plan = self._fixed(self._sizes("n", n), log_bounds(bounds), simulation)
        return plan.assign_attrs(summary=outcomes.describe(plan, plan["n"].values[-1]))

    def sample_size(
        self,
        target: float = 0.8,
        *,
        truth: str = "H1",
        bounds: float | Bounds = 10,
        simulations: int = 10_000,
        random_seed: Seed = None,
        executor: Executor | None = None,
    ) -> xr.Dataset:
        """The smallest fixed n whose chance of compelling evidence reaches `target`.

        Parameters
        ----------
        truth : {"H1", "H0"}
            The hypothesis that is true, and for which the evidence is wanted.

        Returns
        -------
        xarray.Dataset
            `n_needed` and `n_needed_se`, beside what `fixed` gives at sizes around it.
        """
        target, log_limits = _checked_target(target), log_bounds(bounds)
        side = TRUTHS.index(checks.choice("truth", truth, TRUTHS))
        simulation = _simulation(simulations, random_seed, executor)

        def reaches(sizes: np.ndarray) -> np.ndarray:
            edges = self.sampler.boundaries(sizes, log_limits)
            return self._at_sizes(truth, sizes, edges, log_limits, simulation)[0][side] >= target

        needed = self._first_size(reaches)
        curve = np.linspace(self.smallest, min(2 * needed + 4, LARGEST_N), 17).round().astype(int)
        sizes = np.unique([*curve, max(needed - 1, self.smallest), needed])
        plan = self._fixed(sizes, log_limits, simulation)
        return outcomes.with_sample_size(plan, truth, target, needed)

    def _first_size(self, reaches: Callable[[np.ndarray], np.ndarray]) -> int:
        enough = cache(lambda n: bool(reaches(np.array([n]))[0]))
        low = high = self.smallest
        while not enough(high):
            if high == LARGEST_N:
                raise InputError(
                    f"No study of up to {LARGEST_N:,} {self.unit} reaches this target. Lower the "
                    "target or the bound."
                )
            low, high = high + 1, min(2 * high, LARGEST_N)
        found = low + bisect.bisect(range(low, high), False, key=enough)
        while len(
            below := np.arange(max(found - self.sampler.ripple(found), self.smallest), found)
        ):
            if not (earlier := below[reaches(below)]).size:
                break
            found = int(earlier[0])
        return found

    def sequential(
        self,
        looks: Sequence[int],
        *,
        target: float = 0.8,
        bounds: float | Bounds = 10,
        simulations: int = 10_000,
        random_seed: Seed = None,
        executor: Executor | None = None,
    ) -> xr.Dataset:
        """A study that stops at the first look at which the Bayes factor reaches a bound.

        Parameters
        ----------
        looks : sequence of int
            The sizes at which to look, such as ``range(20, 201, 10)``. The last ends the study.
        target : float
            `n_needed` is the first look by which the chance of compelling evidence reaches it.

        Returns
        -------
        xarray.Dataset
            As from `fixed`, but the chances are of having stopped *by* each n. By `truth` it adds
            the distribution of the final size (`stopping`, `mean_n`, `n_quantile`) and `n_needed`.
        """
        if np.isscalar(looks):
            raise InputError(f"looks must list every look, as range(10, 201) does, not {looks!r}.")
        sizes, log_limits = self._sizes("looks", looks), log_bounds(bounds)
        target, simulation = (
            _checked_target(target),
            _simulation(simulations, random_seed, executor),
        )
        edges, results, used = self.sampler.boundaries(sizes, log_limits), [], None
        for truth in map(self._truth, TRUTHS):
            stops = None if edges is None else self.sampler.exact_stops(truth, sizes, edges)
            if stops is None:
                stops = simulation.stops(self.sampler, truth, log_limits, [(sizes, edges)])[0]
                used = simulation
            shares = np.minimum(stops.cumsum(axis=1), 1)
            results.append((shares, used.error(shares) if used else np.zeros_like(shares)))
        plan = self._labelled(results, sizes, edges, log_limits, used)
        return outcomes.with_stopping(plan, target, used.studies if used else math.inf)


def _checked_target(target: float) -> float:
    if not 0 < checks.finite("target", target) < 1:
        raise InputError(f"target must be a chance above 0 and below 1, not {target}.")
    return float(target)


def plot_plan(plan: xr.Dataset) -> Figure:
    """The chances against n, from `fixed`, `sample_size` or `sequential`.

    Examples
    --------
    >>> bm.plot_plan(bm.planning.ttest(0.5, groups=1).fixed([20, 50, 100])).savefig("plan.png")
    """
    from bayesmodels.reporting.plots.studies import plan_figure

    return plan_figure(plan)
