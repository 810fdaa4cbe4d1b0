"""Planning the test of one term in a balanced ANOVA."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayesmodels import checks, limits
from bayesmodels.analytic import factorial, zellner_siow
from bayesmodels.design.formula import Term, label, parse, quoted
from bayesmodels.design.space import ModelSpace
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.anova.repeated_planning import PlannedStratum, RepeatedInclusion
from bayesmodels.models.linear.scales import Scales
from bayesmodels.numerics.links import Link
from bayesmodels.numerics.special import log_sum_exp
from bayesmodels.numerics.tails import HUGE_SHIFT
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Floats
from bayesmodels.studies.planning.cells import begin_cells, grow_cells
from bayesmodels.studies.planning.plan import Design
from bayesmodels.studies.planning.sampling import OneStatistic, Sampler, true_effect

MOST_FACTORS = 4
MOST_CELLS = 1_000
_VALUES_AT_ONCE = 200_000
# Only its ends are used, to refuse a negative f.
_F_RANGE = Link(0, math.inf)


@dataclass(frozen=True)
class FStatistic(OneStatistic):
    """One factor."""

    symbol = "F"

    levels: int
    scale: float

    def log_bf(self, statistic: Floats, n: Floats) -> Floats:
        odds = statistic * (self.levels - 1) / (self.levels * (n - 1))
        precision = n * self.scale**2 / 2
        return zellner_siow.log_bayes_factor(odds, self.levels * n - 1, self.levels - 1, precision)

    def grid(self, n: Floats) -> Floats:
        return np.tile([0, 2, 10, 400, 1e6, 1e12], (len(n), 1))

    def cdf(self, statistic: float, n: float, effects: Floats) -> Floats:
        df1, df2, shift = self.levels - 1, self.levels * (n - 1), self.levels * n * effects**2
        mass = special.chdtrc(df2, df2 * (shift + df1) / (df1 * max(statistic, 1e-100)))
        moderate = shift < HUGE_SHIFT**2
        exact = special.ncfdtr(df1, df2, shift[moderate], statistic)
        mass[moderate] = np.where(np.isnan(exact), mass[moderate], exact)
        return mass

    def begin(self, effects: Floats) -> Floats:
        return begin_cells(effects[:, None] * np.eye(self.levels)[0] * math.sqrt(self.levels))

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        means, error = grow_cells(state, before, after, rng)
        explained = after * (means[:, :-1] ** 2).sum(axis=1)
        return explained / (self.levels - 1) / (error / (self.levels * (after - 1)))


def _log_term(halves: Floats, df: int, precision: float) -> Floats:
    """A term's factor when it is in the model, given τ·SS/2; tabulated, as there are many."""
    from scipy.interpolate import CubicSpline

    knots = np.arange(0, math.log1p(halves.max()) + 0.2, 0.04)
    table = factorial.log_term(np.expm1(knots), df, 2 * precision, 1.0, np.ones(1))[:, 0]
    return CubicSpline(knots, table)(np.log1p(halves))


@dataclass(frozen=True, eq=False)
class InclusionBayesFactor(Sampler):
    """Several factors: the matched-models Bayes factor, which depends on every sum of squares.

    `precisions` are each term's c·r²/2 with one observation a cell, `without` is the membership
    of the matched models that lack the term, and `effects` are the other terms' Cohen's f.
    """

    term: int
    df: np.ndarray
    precisions: Floats
    without: np.ndarray
    effects: Floats

    @property
    def _starts(self) -> np.ndarray:
        """Where each term's coordinates begin, and last the grand mean's."""
        return np.append(0, self.df.cumsum())

    def begin(self, effects: Floats) -> Floats:
        # The priors are spherical, so the pattern of a term's effects does not matter.
        means = np.zeros((len(effects), self.df.sum() + 1))
        means[:, self._starts[:-1]] = self.effects
        means[:, self._starts[self.term]] = effects
        return begin_cells(means * math.sqrt(means.shape[1]))

    def advance(self, state: Floats, before: int, after: int, rng: np.random.Generator) -> Floats:
        means, error = grow_cells(state, before, after, rng)
        squares = after * np.add.reduceat(means**2, self._starts, axis=1)[:, :-1]
        return self.log_bf(squares / error[:, None], after)

    def log_bf(self, odds: Floats, n: int) -> Floats:
        """From each study's sums of squares over that of its error, as (studies, terms)."""
        half_df = (n * (self.df.sum() + 1) - 1) / 2
        step, tail = 1 / math.sqrt(2 + 1.2 * half_df), 20 / half_df + math.sqrt(40 / half_df)
        top = math.log1p(tail)
        # Studies with large effects need a longer grid in log τ, so like goes with like.
        lengths = 8 * np.ceil((top + tail + np.log1p(odds.sum(axis=1))) / step / 8).astype(int)
        result = np.empty(len(odds))
        for length in np.unique(lengths):
            matching, log_tau = (lengths == length).nonzero()[0], top - step * np.arange(length)
            pieces = math.ceil(len(matching) * length * len(self.without) / _VALUES_AT_ONCE)
            for rows in np.array_split(matching, min(pieces, len(matching))):
                result[rows] = self._on_grid(odds[rows], n, half_df, log_tau)
        return result

    def _on_grid(self, odds: Floats, n: int, half_df: float, log_tau: Floats) -> Floats:
        halves = odds.T[:, :, None] * (half_df * np.exp(log_tau))
        others = np.arange(len(self.df)) != self.term
        present = np.zeros_like(halves)
        for j in (self.without.any(axis=0) | ~others).nonzero()[0]:
            present[j] = _log_term(halves[j], int(self.df[j]), n * self.precisions[j])
        models = np.tensordot(self.without, present, 1)
        models -= np.tensordot(~self.without & others, halves, 1)
        rest = log_sum_exp(models, axis=0) + half_df * (log_tau - np.expm1(log_tau))
        return log_sum_exp(rest + present[self.term]) - log_sum_exp(rest - halves[self.term])


def anova(
    f: float | Prior,
    levels: int | Mapping[str, int],
    term: str | None = None,
    *,
    within: bool | Sequence[str] = (),
    correlation: float | None = None,
    others: Mapping[str, float] | None = None,
    scales: Mapping[str, float] | None = None,
) -> Design:
    """The design of one term of a balanced `ANOVA`, whose n is per between-subject cell.

    The Bayes factor is the term's row in ``effects()``.

    Parameters
    ----------
    f : float or Prior
        The term's true Cohen's f if H1 is true: ``√(η² / (1 - η²))`` for a partial η²,
        as SPSS prints it. For two repeated measures it is their mean difference over its SD.
    levels : int or mapping
        The number of groups, or each crossed factor's number of levels: ``{"A": 2, "B": 3}``.
    term : str
        Such as "A" or "A:B". Needed with more than one factor.
    within : sequence of str, or True
        The within-subject factors. True stands for all.
    correlation : float, default 0.5
        Between any two of a subject's measures. As f is set against the term's own error, this
        matters only through the prior.
    others : mapping of str to float, optional
        Cohen's f of other terms, under both hypotheses. By default they have no effect.
    scales : mapping, optional
        As for `ANOVA`.

    Examples
    --------
    >>> plan = bm.planning.anova(0.25, 3).fixed(100)
    >>> round(float(plan["compelling"].sel(truth="H1", n=100)), 2)
    0.82
    >>> bm.planning.anova(0.3, {"group": 2, "time": 3}, "group:time", within=["time"]).unit
    'subjects per group'

    References
    ----------
    Schönbrodt and Wagenmakers (2018), Bayes factor design analysis.
    """
    given = levels if isinstance(levels, Mapping) else {"condition" if within else "group": levels}
    sizes = {str(name): checks.count(f"levels of {name!r}", k, 2) for name, k in given.items()}
    if not sizes or (term is None and len(sizes) > 1):
        raise InputError(
            "Give the factors and a term, such as levels={'A': 2, 'B': 3}, term='A:B'."
        )
    limits.within(len(sizes), MOST_FACTORS, "factors in a plan")
    limits.within(cells := math.prod(sizes.values()), MOST_CELLS, "cells in a plan")
    formula = parse(f"{quoted(' '.join([*sizes, 'outcome']))} ~ {' * '.join(map(quoted, sizes))}")
    repeated = _within_factors(within, sizes)
    # Each stratum but the error's has a random term, under a name that no factor has.
    subject = "subject" if "subject" not in sizes else formula.response
    parts = [c for k in range(len(repeated) + 1) for c in itertools.combinations(repeated, k)]
    random_terms = [(subject, *part) for part in parts[:-1]]
    terms, widths = list(formula.terms), Scales.resolve(scales, formula, (), random_terms).values
    tested = terms[0] if term is None else formula.term(term)
    truth = true_effect("f", f, _F_RANGE, 0, None)
    assumed = {formula.term(name): value for name, value in (others or {}).items()}
    if tested in assumed:
        raise InputError(
            f"others must not hold the tested term {label(tested)}, whose effect is f."
        )
    effects = [checks.between(f"f of {label(t)}", assumed.get(t, 0), 0, 100) for t in terms]

    def count(term: Sequence[str], less: int = 0) -> int:
        return math.prod(sizes[name] - less for name in term)

    space = ModelSpace(formula, (), limits.ANOVA_MODELS)
    design = (
        terms.index(tested),
        np.array([count(t, 1) for t in terms]),
        np.array([cells / count(t) * widths[t] ** 2 / 2 for t in terms]),
        space.membership[space.term_comparisons("matched")[label(tested)].excluding],
        np.array(effects),
    )
    size = f"= {truth.value:g}" if isinstance(truth, Point) else f"~ {truth}"
    groups, shape = cells // count(repeated), " × ".join(map(str, sizes.values()))
    facts = {
        "test": f"{label(tested)} in a {shape}{_kind(len(sizes), len(repeated))} ANOVA",
        "hypotheses": f"the term, with prior scale {widths[tested]:.6g}, against its absence",
        "effect": f"truly f {size} under H1",
    }
    if not repeated:
        if correlation is not None:
            raise InputError(Argument("correlation"), " needs factors in ", Argument("within"), ".")
        sampler = (
            InclusionBayesFactor(*design) if len(terms) > 1 else FStatistic(cells, widths[tested])
        )
        unit = f"observations per {'cell' if len(sizes) > 1 else 'group'}"
        return Design(sampler, truth, 0, 2, unit, facts)
    rho = 0.5 if correlation is None else checks.between("correlation", correlation, 0, 0.999)
    strata = [
        PlannedStratum(
            np.flatnonzero([set(t) & set(repeated) == set(part) for t in terms]),
            count(part, 1),
            1 + (not part) * count(repeated) * rho / (1 - rho),
            count(repeated) / count(part) * widths.get((subject, *part), 0) ** 2 / 2,
        )
        for part in parts
    ]
    facts["assumed"] = (
        f"{', '.join(repeated)} within subjects; equal variances, and a correlation of {rho:g} "
        "between any two measures"
    )
    unit = "subjects per group" if groups > 1 else "subjects"
    return Design(
        RepeatedInclusion(*design, groups, strata), truth, 0, 2 + (groups < 2), unit, facts
    )


def _within_factors(within: bool | Sequence[str], sizes: Mapping[str, int]) -> Term:
    named = list(sizes) * within if isinstance(within, bool) else checks.names("within", within)
    for name in set(named) - set(sizes):
        raise checks.unknown("factor", name, sizes)
    return tuple(name for name in sizes if name in named)


def _kind(factors: int, within: int) -> str:
    if not within:
        return " between-subject" if factors > 1 else "-group"
    return " mixed" if within < factors else f"{'-level' * (factors == 1)} repeated-measures"
