"""The test of a correlation."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.correlation import DEFAULT_PRIOR, from_r
from bayesmodels.analytic.rank_correlation import KENDALL, SPEARMAN, RankLink
from bayesmodels.core.hypotheses import Parameter
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.core.parameter_model import ParameterModel
from bayesmodels.data.observations import VARIABLE, Descriptives, Observations
from bayesmodels.data.responses import is_binary
from bayesmodels.data.samples import Samples, in_order, paired_samples
from bayesmodels.data.table import DataTable, Tabular, as_frame
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.models import sample_checks
from bayesmodels.models.correlation.data_model import CorrelationData
from bayesmodels.models.correlation.rank_data import (
    KendallData,
    KendallSummary,
    SpearmanData,
    on_latent_scale,
)
from bayesmodels.models.correlation.summary import PairSummary, check_pairs, summarise_pairs
from bayesmodels.numerics.links import CORRELATION
from bayesmodels.priors import Prior, PriorLike, as_prior
from bayesmodels.records import Classical, Description, Fact, Floats, Numbers
from bayesmodels.reporting import assumptions, observed
from bayesmodels.reporting.digest import Check, Digest, Statement
from bayesmodels.reporting.phrases import fill, name
from bayesmodels.reporting.sections import fraction
from bayesmodels.reporting.style import Style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bayesmodels.core.options import HypothesisOptions

type Coefficient = Literal["pearson", "kendall", "spearman"]

_PARAMETERS = {
    "pearson": Parameter("rho", "ρ", CORRELATION, DEFAULT_PRIOR),
    "kendall": Parameter("tau", "τ", KENDALL, DEFAULT_PRIOR),
    "spearman": Parameter("rho", "ρ", SPEARMAN, DEFAULT_PRIOR),
}
_IN_WORDS = {
    "pearson": (
        "the correlation",
        "bivariate normal; flat priors on the means, Jeffreys's on the SDs",
    ),
    "kendall": (
        "Kendall's correlation",
        "an asymptotically normal τ-b; any StretchedBeta is the prior of sin(πτ/2)",
    ),
    "spearman": (
        "Spearman's correlation",
        "the ranks of latent normal pairs; any StretchedBeta is the prior of 2 sin(πρ/6)",
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class Correlation(OneParameterTest):
    """A test of the correlation ρ of two jointly normal variables, or of a rank correlation.

    Parameters
    ----------
    x, y : sequence of numbers
        Incomplete pairs are dropped and counted. Series are matched by their index.
    method : {"pearson", "kendall", "spearman"}
        The hypotheses are about that coefficient. For the last two, a `StretchedBeta` stands for
        the prior of the correlation of latent normal pairs.
    controls : table, optional
        Further numeric variables. The test is then of Pearson's partial correlation.
    prior : Prior, default StretchedBeta(1)
        ρ under H1. The default is uniform from -1 to 1.
    alternative : {"two-sided", "greater", "less"}
        "greater" says that ρ is positive.
    hypotheses : mapping of str to Prior, optional
        Any number of priors on ρ, in place of `prior` and `alternative`.
    equivalence : pair of float, optional
        Tests ρ inside these bounds (H0) against outside them (H1).

    Examples
    --------
    >>> round(bm.Correlation.from_statistic(0.39, 46).compare().bayes_factor("H1", "H0"), 3)
    5.961

    References
    ----------
    Ly, Verhagen and Wagenmakers (2016), Harold Jeffreys's default Bayes factor hypothesis tests.
    Van Doorn, Ly, Marsman and Wagenmakers (2018), Bayesian inference for Kendall's rank
    correlation coefficient; and (2020), Bayesian rank-based hypothesis testing. Kucharský,
    Wagenmakers, van den Bergh and Ly (2023), Analytic posterior distribution and Bayes factor for
    Pearson partial correlations.
    """

    x: Numbers | Samples | PairSummary | KendallSummary
    y: Numbers | None = None
    _: KW_ONLY
    method: Coefficient = "pearson"
    controls: Tabular | None = None

    def __post_init__(self) -> None:
        checks.choice("method", self.method, _PARAMETERS)
        if self.data_model.samples is not self.x:
            given = {name: copy.copy(getattr(self, name)) for name in ("x", "y", "controls")}
            normalise(self, **given)
        super().__post_init__()

    @classmethod
    def from_statistic(
        cls,
        r: float,
        n: int,
        *,
        method: Coefficient = "pearson",
        controls: int = 0,
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From Pearson's r or Kendall's τ-b, and the number of pairs.

        A partial r needs the number of `controls`.
        """
        controls = checks.count("controls", controls)
        n = checks.count("n", n, 3 + controls)
        if checks.choice("method", method, _PARAMETERS) == "spearman":
            raise InputError("Spearman's test needs the ranks. Kendall's and Pearson's don't.")
        if method == "kendall":
            _refuse_controls(controls)
            return cls(KendallSummary(checks.between("r", r, -1, 1), n), method=method, **options)
        likelihood = from_r(np.array([checks.finite("r", r)]), np.array([float(n)]))
        return cls(PairSummary(float(likelihood.fisher_z[0]), n, controls=controls), **options)

    @classmethod
    def from_data(
        cls,
        data: Tabular,
        x: str,
        y: str,
        *,
        method: Coefficient = "pearson",
        controls: Sequence[str] = (),
        **options: Unpack[HypothesisOptions],
    ) -> Self:
        """From named columns of a table."""
        column = DataTable.of(data).numbers
        others = {name: column(name) for name in checks.names("controls", controls)}
        pairs = paired_samples(column(x), column(y), others)
        return cls(
            replace(pairs, names=(str(x), str(y)), matching="by row"), method=method, **options
        )

    @property
    def parameter(self) -> Parameter:
        return _PARAMETERS[self.method]

    @cached_property
    def data_model(self) -> CorrelationData | KendallData | SpearmanData:
        x, y = self.x, self.y
        if isinstance(x, Samples | PairSummary | KendallSummary):
            if y is not None or self.controls is not None:
                raise InputError("y and controls cannot be changed here. Make the test afresh.")
            if isinstance(x, PairSummary) and self.method == "pearson":
                return CorrelationData(x, None)
            if isinstance(x, KendallSummary) and self.method == "kendall":
                return KendallData(x, None)
            if not isinstance(x, Samples):
                raise InputError(Argument("method"), " cannot be changed for a statistic.")
        elif y is None:
            raise InputError("A correlation needs the values of both x and y.")
        else:
            x = paired_samples(x, y, None if self.controls is None else _columns(self.controls))
        if self.method == "pearson":
            return CorrelationData(summarise_pairs(x), x)
        _refuse_controls(x.controls is not None)
        check_pairs(x)
        return KendallData.of(x) if self.method == "kendall" else SpearmanData(x)

    def model_of(self, hypothesis: PriorLike) -> ParameterModel:
        prior, link = as_prior(hypothesis, "hypothesis"), self.parameter.link
        return super().model_of(
            on_latent_scale(prior, link) if isinstance(link, RankLink) else prior
        )

    @property
    def r(self) -> float:
        """The sample's coefficient."""
        return self.data_model.r

    def _on(self, data: Samples | PairSummary | KendallSummary, **changes: Any) -> Self:
        return replace(self, x=data, y=None, controls=None, **changes)

    def with_hypotheses(self, hypotheses: Mapping[str, Prior]) -> Self:
        return self._on(self.data_model.samples or self.data_model.summary, **self.only(hypotheses))

    @property
    def _controls(self) -> int:
        return getattr(self.data_model.summary, "controls", 0) if self.method == "pearson" else 0

    def continuing(self, earlier: Self) -> Self:
        if (self.method, self._controls) != (earlier.method, earlier._controls):
            raise InputError("batch must have the same method and controls as before.")
        return self

    def point_null_tests(self) -> Mapping[str, Classical]:
        null = self.classical_null
        found = None if null is None else self.data_model.test(null, self.priors.direction)
        return {self.classical_name(found[0]): found[1]} if found else {}

    def describe(self) -> Description:
        samples, symbol, controls = self.data_model.samples, self.parameter.symbol, self._controls
        data = f"{'r' if self.method == 'pearson' else symbol} = {self.r:.4g}"
        data += f" in {self.data_model.n:,} pairs" + (
            f", matched {samples.matching}" if samples and samples.matching != "by row" else ""
        )
        x, y = samples.names if samples else ("x", "y")
        kind, model = _IN_WORDS[self.method]
        given = f" given {controls} other variable{'s' * (controls > 1)}" if controls else ""
        facts = [
            Fact.parameter(
                f"{symbol}, {'the partial correlation' if controls else kind} of {x} and {y}{given}"
            ),
            self.direction_fact(),
            Fact.model("multivariate normal data, of which only r is used" if controls else model),
        ]
        rows = samples.rows if samples else None
        return Description.of("Bayesian correlation test", data, facts, [self.parameter.name], rows)

    def shown_data(self) -> Observations:
        if not (samples := self.data_model.samples):
            raise NotApplicable("A statistic has no raw data to show.")
        return Observations(samples.names[1], samples.given[1], (), {samples.names[0]: samples.x})

    def descriptives(self) -> pd.DataFrame:
        return self._descriptives().to_frame()

    def _descriptives(self) -> Descriptives:
        data = self.shown_data()
        return Descriptives.by_name({**data.covariates, data.response: data.values}, VARIABLE)

    def _adjusted(self) -> tuple[Floats, Floats]:
        """x and y, less what any controls explain."""
        samples = in_order(self.data_model.samples)
        values = np.column_stack(samples.given)
        if samples.controls is not None:
            controls = np.apply_along_axis(sample_checks.scaled, 0, samples.controls)
            values = values - controls @ np.linalg.lstsq(controls, values - values.mean(axis=0))[0]
        return values[:, 0], values[:, 1]

    def plot_of(self, style: Style, title: str) -> Figure:
        from bayesmodels.reporting.plots import scatter

        data, (x, y), is_linear = self.shown_data(), self._adjusted(), self.method == "pearson"
        adjusted = replace(data, values=y, covariates=dict.fromkeys(data.covariates, x))
        lines = dict.fromkeys(data.covariates, scatter.least_squares(x, y)) if is_linear else {}
        note = "Least-squares line, with its 95% interval." * is_linear
        note += " Both variables are adjusted for the controls." * bool(self._controls)
        return scatter.plot_scatter(adjusted, lines, style, title, note)

    def _quick_checks(self, samples: Samples) -> list[Check]:
        pair, is_linear = self._adjusted(), self.method == "pearson"
        ranks = (np.searchsorted(np.sort(values), values).astype(float) for values in pair)
        x, y = map(sample_checks.scaled, pair if is_linear else ranks)
        left = y - x * (x @ y) / (x @ x)
        # The test is harmed only if neighbours are alike in both variables.
        rows = [
            assumptions.dependence(*each, sample_checks.CLUSTERS)
            for each in zip((x, y), samples.given, strict=True)
        ]
        found = [min(rows, key=lambda check: bool(check.finding) + 2 * bool(check.skipped))]
        if not is_linear:
            return found
        advice = 'Give method="kendall" (--coefficient kendall).'
        sets = [(x, samples.x), (y, samples.given[1]), (left, samples.given[1])]
        sets = [each for each in sets if not is_binary(each[1])]
        return [
            assumptions.variance_trend(left, x, advice),
            assumptions.outliers(sets, advice),
            *found,
        ]

    def own_digest(self) -> Digest:
        samples, n, controls = self.data_model.samples, self.data_model.n, self._controls
        x, y = map(name, samples.names if samples else ("x", "y"))
        kind = "partial correlation" if controls else "correlation"
        between = fill(" between {} and {}", x, y) if samples else ""
        topic = fill("a {}{}{}", self.sided("", "positive ", "negative "), kind, between)
        symbol = {"pearson": "r", "kendall": "τ-b", "spearman": "Spearman's r"}[self.method]
        statistic = symbol, fraction(f"{self.r:.2f}")
        value = fill("{} = {}", *statistic)
        change = "rose with" if self.r > 0 else "fell with" if self.r else "did not change with"
        held = ", with the controls held constant" * bool(controls)
        found = fill("{} {} {}{} ({})", y, change, x, held, value) if samples else value
        given = f" given {controls} other variable{'s' * (controls > 1)}" * bool(controls)
        own = Digest(
            {"": Statement(topic, f"no {kind}", found, is_signed=True, statistic=statistic)},
            sample=f"{n:,} pairs",
            method=("the partial correlation" if controls else _IN_WORDS[self.method][0]) + given,
        )
        if not samples:
            return own
        table = observed.section(self._descriptives())
        return replace(own, observed=table, checks=self._quick_checks(samples), words=samples.names)

    def sequence(self) -> tuple[int, str]:
        return in_order(self.data_model.samples).steps, "pairs"

    def after_steps(self, steps: int) -> Self:
        return self._on(in_order(self.data_model.samples).first(checks.count("steps", steps, 1)))

    def at_sample_size(self, n: int) -> Self:
        summary, n = self.data_model.summary, checks.count("n", n, 3 + self._controls)
        if isinstance(summary, Samples):
            raise NotApplicable("Spearman's test needs the ranks, so it cannot be resized.")
        return self._on(replace(summary, n=n))


def _refuse_controls(controls: int) -> None:
    if controls:
        raise InputError(Argument("controls"), " needs ", Argument("method", "pearson"), ".")


def _columns(controls: Any) -> dict[str, Numbers]:
    """A table's columns, with its index, or one variable."""
    if isinstance(controls, Mapping) or hasattr(controls, "columns"):
        columns = controls if isinstance(controls, Mapping) else as_frame(controls)
        return {str(name): values for name, values in columns.items()}
    if np.ndim(controls) not in (1, 2):
        raise InputError(Argument("controls"), " must be a table of the variables' values.")
    each = np.transpose(controls) if np.ndim(controls) == 2 else [controls]
    return {f"control {number + 1}": values for number, values in enumerate(each)}
