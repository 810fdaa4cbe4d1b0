"""Means, coefficients and effect sizes, under one model or averaged over all."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.core.scores import Scores
from bayesmodels.data.factors import Factor, Level
from bayesmodels.design.formula import Term, label
from bayesmodels.design.predictors import Predictors
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.models.linear.naming import by_level
from bayesmodels.models.linear.row_models import RowModels
from bayesmodels.models.linear.space_models import Place
from bayesmodels.models.linear.submodel import Draws, Submodel
from bayesmodels.records import Floats
from bayesmodels.reporting.follow_ups import EFFECT_SIZES, marked

if TYPE_CHECKING:
    import pandas as pd

type Measure = Literal["partial_eta_squared", "generalised_eta_squared", "cohens_f"]

# Each batch of draws comes from one model, which bounds how many models are visited.
_BATCHES = 1000
_CURVE_POINTS = 25
_RATIOS = {"logit": "odds_ratio", "log": "ratio"}
_STEPS = ("mean − SD", "mean", "mean + SD")


@dataclass(frozen=True)
class Estimator:
    """The arguments that `LinearComparison`'s estimates share."""

    scores: Scores
    models: RowModels
    model: str | None
    prob: float
    draws: int | None

    @property
    def _source(self) -> str:
        if self.model is None:
            return "Posterior values, averaged over the hypotheses by their probabilities."
        return f"Posterior values under {self.models.resolve(self.model)}."

    def _table(
        self,
        quantities: Callable[[Place, int, np.random.Generator], Floats],
        index: pd.Index,
        centre: Floats | float = 0.0,
        unit: Floats | float = 1.0,
    ) -> pd.DataFrame:
        import pandas as pd

        scores, models = self.scores, self.models
        tail = (1 - checks.between("prob", self.prob, 0.01, 0.9999)) / 2
        draws = models.usual_draws if self.draws is None else self.draws
        each = -(-checks.count("draws", draws, _BATCHES) // _BATCHES)
        limits.within(each * _BATCHES * len(index), 10 * limits.ROWS, "values to be drawn")
        rng = np.random.default_rng(scores.random_seed or 0)
        if self.model is None:
            turns = (np.arange(_BATCHES) + rng.random()) / _BATCHES
            chosen = np.searchsorted(scores.posterior_probs.cumsum()[:-1], turns, side="right")
        else:
            chosen = np.full(_BATCHES, scores.names.index(models.resolve(self.model)))
        pieces = []
        for position, batches in zip(*np.unique(chosen, return_counts=True), strict=True):
            pieces.append(quantities(models.places[scores.names[position]], batches * each, rng))
        values, name = np.vstack(pieces), f"eti{100 * self.prob:g}"
        batch_means = values.reshape(_BATCHES, each, -1).mean(axis=1)
        lower, upper = centre + unit * np.quantile(values, [tail, 1 - tail], axis=0)
        columns = {
            "mean": centre + unit * values.mean(axis=0),
            "sd": unit * values.std(axis=0, ddof=1),
            f"{name}_lb": lower,
            f"{name}_ub": upper,
            "mcse_mean": unit * batch_means.std(axis=0, ddof=1) / _BATCHES**0.5,
        }
        return pd.DataFrame(columns, index=index)

    def means(self, factors: Sequence[str]) -> pd.DataFrame:
        predictors = self.models.predictors
        chosen = [predictors.factor(name) for name in factors or predictors.factors]
        names = [factor.name for factor in chosen]
        if not names or len(set(names)) < len(names):
            raise InputError("means() needs one or more different factors.")
        predictors.cell_columns(names)  # Refuses too many cells before their index is made.

        def cell_means(place: Place, size: int, rng: np.random.Generator) -> Floats:
            own, means, _ = self.models.draw_means(place, names, size, rng)
            means = means.reshape(-1, *(len(own.factors[name].levels) for name in names))
            return self._untied(means, own, names).reshape(len(means), -1)

        table = self._table(cell_means, _cells([factor.levels for factor in chosen], names))
        table = _as_shown(table, chosen)
        return marked(table, "means", note=f"{self._source} {self.models.notes[0]}".strip())

    def _ratios(self, logs: pd.DataFrame) -> pd.DataFrame:
        """From a table of differences on the link's scale, if their exponentials have a name."""
        if not (kind := _RATIOS.get(self.models.scale)):
            return logs.iloc[:, :0]
        with np.errstate(over="ignore"):
            ratios = np.exp(logs.iloc[:, [0, 2, 3]])
        return ratios.set_axis([kind, f"{kind}_lb", f"{kind}_ub"], axis=1)

    def differences(self, factor: str, by: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        own, *others = chosen = [self.models.predictors.factor(name) for name in (factor, *by)]
        if len(set(chosen)) < len(chosen):
            raise InputError("differences() needs a factor, and then other factors.")
        names = [each.name for each in chosen]
        # Not in the order shown, or a sign would depend on the order of the rows.
        pairs = list(itertools.combinations(range(len(own.levels)), 2))
        first, second = np.transpose(pairs)

        def gaps(place: Place, size: int, rng: np.random.Generator) -> Floats:
            design, *scales = self.models.draw_means(place, names, size, rng)
            shape = size, *(len(design.factors[name].levels) for name in names)
            cells = np.stack(
                [self._untied(x.reshape(shape), design, names) for x in scales], axis=1
            )
            for axis, other in enumerate(others, 3):
                cells = cells.take(other.shown_order, axis)
            return (cells[:, :, first] - cells[:, :, second]).reshape(size, -1)

        cells = list(itertools.product(*(other.as_shown().levels for other in others)))
        rows = [(own.levels[i], own.levels[j], *cell) for i, j in pairs for cell in cells]
        index = pd.MultiIndex.from_tuples(rows, names=["first", "second", *names[1:]])
        both = self._table(gaps, index.append(index))
        table = pd.concat([both.iloc[: len(index)], self._ratios(both.iloc[len(index) :])], axis=1)
        note = f"{self._source} {self.models.notes[0].replace('They are', 'They are of')}"
        return marked(table, "differences", own.name, note.strip())

    def curves(self, covariate: str, factors: Sequence[str]) -> tuple[Floats, Floats]:
        """Values of a covariate, and the mean with its interval at each: (3, groups, values)."""
        import pandas as pd

        predictors = self.models.predictors
        own, groups = (
            predictors.covariates[covariate],
            math.prod(len(predictors.factors[f].levels) for f in factors),
        )
        grid = np.linspace(own.z.min(), own.z.max(), _CURVE_POINTS)

        def along(place: Place, size: int, rng: np.random.Generator) -> Floats:
            design, means, _ = self.models.draw_means(place, factors, size, rng, {covariate: grid})
            means = means.reshape(size, *(len(design.factors[f].levels) for f in factors), -1)
            return self._untied(means, design, factors).reshape(size, -1)

        table = self._table(along, pd.RangeIndex(groups * len(grid)))
        return own.centre + own.unit * grid, table.iloc[:, [0, 2, 3]].to_numpy().T.reshape(
            3, groups, -1
        )

    def _untied(self, values: Floats, own: Predictors, names: Sequence[str]) -> Floats:
        """Draws by the levels of some factors, with the value of tied levels given to each."""
        for axis, name in enumerate(names, 1):
            factor = self.models.predictors.factors[name]
            tied_to = np.empty(len(factor.levels), dtype=int)
            tied_to[factor.codes] = own.factors[name].codes
            values = values.take(tied_to, axis)
        return values

    def _unit(self, term: Term, standardised: bool) -> float:
        """What turns a term's drawn coefficient into the data's units, or into sample SDs."""
        predictors, response = self.models.predictors, self.models.sample.response
        if not checks.flag("standardised", standardised):
            return response.unit * predictors.slope_unit(term)
        # The draws are in SDs with n in their divisor. A response that has a link stays as it is.
        powers = len(predictors.covariates_in(term)) - (response.z is not response.values)
        return (predictors.size / (predictors.size - 1)) ** (powers / 2)

    def _note(self, standardised: bool) -> str:
        response = self.models.sample.response
        scaled = "Covariates" if response.z is response.values else "Response and covariates"
        units = f" {scaled} are in standard deviations." * standardised
        return f"{self._source} {self.models.notes[1]}{units}"

    def coefficients(self, standardised: bool) -> pd.DataFrame:
        import pandas as pd

        predictors, response = self.models.predictors, self.models.sample.response
        terms = predictors.formula.terms
        rows, units, owners = ["(mean)"], [self._unit((), standardised)], []
        for position, term in enumerate(terms):
            factors = predictors.factors_in(term)
            for cell in itertools.product(*(factor.levels for factor in factors)):
                rows.append(label(term) + f"[{', '.join(map(str, cell))}]" * bool(factors))
                units.append(self._unit(term, standardised))
                owners.append(position)

        def slopes(place: Place, size: int, rng: np.random.Generator) -> Floats:
            own, fixed = self.models.draw_fixed(place, size, rng)
            pieces = [fixed[:, :1]]
            for term in terms:
                factors = own.factors_in(term)
                values = by_level(fixed[:, own.spans[term]], factors, [size])
                untied = self._untied(values, own, [factor.name for factor in factors])
                pieces.append(untied.reshape(size, -1))
            return np.hstack(pieces)

        centre = response.centre * (np.arange(len(rows)) == 0) * (not standardised)
        table = self._table(slopes, pd.Index(rows, name="term"), centre, np.array(units))
        if self.model is None and self.models.is_space:
            included, chances = self.models.space.membership.T, self.scores.posterior_probs
            table["inclusion_prob"] = [1.0, *(chances[included[i]].sum() for i in owners)]
        table = table.join(self._ratios(table.iloc[1:])).iloc[
            min(self.models.design.thresholds, 1) :
        ]
        note = self._note(standardised)
        note += " A level's row is its departure from the average level." * bool(predictors.factors)
        return marked(table, "coefficients", "standardised" * standardised, note)

    def simple_slopes(
        self, covariate: str, by: str | Sequence[str] | None, standardised: bool
    ) -> pd.DataFrame:
        predictors = self.models.predictors
        name = predictors.formula.term(covariate)[0]
        if name not in predictors.covariates:
            raise InputError(f"{name!r} is a factor, which has means and no slope.")
        moderators = _moderators(predictors, name, checks.names("by", by))
        factors = [each for each in moderators if each in predictors.factors]
        measured = [each for each in moderators if each not in factors]
        sd = (predictors.size / (predictors.size - 1)) ** 0.5
        places = [
            dict(zip(measured, values, strict=True))
            for values in itertools.product((-sd, 0.0, sd), repeat=len(measured))
        ]

        def slopes(place: Place, size: int, rng: np.random.Generator) -> Floats:
            own, fixed = self.models.draw_fixed(place, size, rng)
            values = np.stack([fixed @ own.slope_columns(name, factors, at).T for at in places], -1)
            values = values.reshape(size, *(len(own.factors[f].levels) for f in factors), -1)
            return self._untied(values, own, factors).reshape(size, -1)

        levels = [predictors.factors[each].levels for each in factors] + [_STEPS] * len(measured)
        table = self._table(
            slopes, _cells(levels, factors + measured), unit=self._unit((name,), standardised)
        )
        table, note = (
            _as_shown(table, [predictors.factors[f] for f in factors]),
            self._note(standardised),
        )
        if (name, name) in predictors.spans:
            note += f" Each is the slope of the curve at the mean of {name}."
        return marked(table, "simple_slopes", name, note)

    def effect_sizes(self, measure: Measure) -> pd.DataFrame:
        import pandas as pd

        checks.choice("measure", measure, EFFECT_SIZES)
        terms, design = self.models.predictors.formula.terms, self.models.design
        if self.models.scale == "log" and not design.has_sigma:
            raise NotApplicable(
                "Counts have no residual variance to share out. For their ratios, use ",
                Argument("differences", python="differences()"),
                ".",
            )

        def sizes(place: Place, size: int, rng: np.random.Generator) -> Floats:
            submodel = self.models.submodel(place)
            sample, ratios = submodel.draw(size, rng), []
            for term in terms:
                own = None if measure == "generalised_eta_squared" else term
                ratios.append(variance_of(term, submodel, sample) / noise_of(own, submodel, sample))
            ratio = np.transpose(ratios)
            return np.sqrt(ratio) if measure == "cohens_f" else ratio / (1 + ratio)

        table = self._table(sizes, pd.Index(list(map(label, terms)), name="term"))
        latent = " They are of the latent variable behind the link." * (not design.has_sigma)
        return marked(table, "effect_sizes", measure, self._source + latent)


def _cells(levels: Sequence[Sequence[Level]], names: Sequence[str]) -> pd.Index:
    import pandas as pd

    index = pd.MultiIndex.from_product(levels, names=names)
    return index if len(names) > 1 else index.get_level_values(0)


def _as_shown(table: pd.DataFrame, factors: Sequence[Factor]) -> pd.DataFrame:
    """A grid of cells, with the levels of its leading factors in the order of their appearance."""
    rows = np.arange(len(table)).reshape(*(len(factor.levels) for factor in factors), -1)
    for axis, factor in enumerate(factors):
        rows = rows.take(factor.shown_order, axis)
    return table.iloc[rows.ravel()].copy()


def _moderators(predictors: Predictors, covariate: str, given: Sequence[str]) -> list[str]:
    """By default, all that the covariate interacts with."""
    terms = (term for term in predictors.formula.terms if covariate in term)
    partners = [name for name in dict.fromkeys(itertools.chain(*terms)) if name != covariate]
    chosen = list(dict.fromkeys(predictors.formula.term(name)[0] for name in given)) or partners
    if not chosen or not set(chosen) <= set(partners):
        other = next((name for name in chosen if name not in partners), "another predictor")
        raise InputError(
            f"The formula has no interaction of {covariate} with {other}, so the slope is the "
            "same throughout. Add one, or use ",
            Argument("coefficients", python="coefficients()"),
            ".",
        )
    return chosen


def variance_of(term: Term, submodel: Submodel, sample: Draws) -> Floats:
    """A term's, over equally weighted cells or, if it holds a covariate, over the rows."""
    predictors = submodel.design.predictors
    span = predictors.spans[term]
    values = sample.fixed[:, span]
    if not predictors.has_covariate(term):
        return (values**2).sum(axis=1) / predictors.cells(term)
    covariance = submodel.design.matrices.covariance(span)
    return ((values @ covariance) * values).sum(axis=1)


def noise_of(term: Term | None, submodel: Submodel, sample: Draws) -> Floats:
    """The variance, for one row, of a term's error stratum or, without a term, of all strata.

    A stratum holds the random slopes that match the term's within part, and as many dimensions of
    the error as they have. Without such slopes, it is what the random terms leave of the error.
    """
    matrices = submodel.design.matrices
    predictors, random_terms = matrices.predictors, matrices.random_terms
    loadings = np.array([each.width / each.cells for each in random_terms])
    error_share = 1.0
    if term is not None and random_terms:
        varying = {g.name: set(predictors.within[g.name]) for g in predictors.groupings}
        for each in random_terms:
            varying[each.grouping.name] |= set(each.term)
        matching = [
            set(each.term) == set(term) & varying[each.grouping.name] for each in random_terms
        ]
        first = predictors.random_terms[0].grouping
        share = len(first.levels) / matrices.observations
        of_first = [
            (e, m) for e, m in zip(random_terms, matching, strict=True) if e.grouping is first
        ]
        own = [each.width for each, matches in of_first if matches]
        error_share = (
            share * own[0] if own else max(1 - share * sum(e.width for e, _ in of_first), share)
        )
        loadings = loadings * matching
    return sample.sigma**2 * (error_share + sample.variances @ loadings)
