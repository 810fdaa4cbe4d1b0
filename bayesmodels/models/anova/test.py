"""Analysis of variance and covariance, between and within subjects."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, cast

from bayesmodels import checks, limits
from bayesmodels.core.hypothesis_test import HypothesisTest, normalise
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.data import wide
from bayesmodels.data.factors import Factor, Level
from bayesmodels.data.printed_anova import PrintedAnova
from bayesmodels.data.reading.request import text_of
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.design.formula import Formula, Term, label, parse, quoted
from bayesmodels.design.printed import FactorialTable
from bayesmodels.design.roles import Roles
from bayesmodels.design.sample import LinearSample
from bayesmodels.design.space import ModelPrior, inclusion_prior
from bayesmodels.design.strata import StrataTable
from bayesmodels.design.units import Units
from bayesmodels.errors import Argument, InputError, NotApplicable, if_applicable
from bayesmodels.models.anova import unit_regression
from bayesmodels.models.anova.balanced import FactorialModels
from bayesmodels.models.anova.contrasts import contrast_test
from bayesmodels.models.anova.pairs import Pairs
from bayesmodels.models.anova.reported import FTest, ReportedF
from bayesmodels.models.linear.assumptions import Residuals
from bayesmodels.models.linear.contrasts import Weights
from bayesmodels.models.linear.factorial_test import FactorialTest
from bayesmodels.models.linear.hypotheses import LinearHypothesis, SpaceHypotheses
from bayesmodels.models.linear.post_hoc import Pair
from bayesmodels.models.linear.scales import GivenScales, Scales
from bayesmodels.models.linear.space_test import RowTest
from bayesmodels.models.linear.table_test import TableTest
from bayesmodels.priors import PriorLike
from bayesmodels.records import Classical, Description, Fact
from bayesmodels.reporting.assumptions import SPHERICITY

if TYPE_CHECKING:
    import pandas as pd

    from bayesmodels.core.options import RouteOptions

_NAME_LISTS = ("random", "between", "within", "incomplete", "covariates", "keep")


@dataclass(frozen=True, eq=False, repr=False)
class ANOVA(FactorialTest):
    """A factorial analysis under g-priors, over all models that respect marginality.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a * b"``. Every predictor is a factor unless named in `covariates`.
    data : table
        Long: one row an observation. pandas, Polars, Arrow, xarray or a mapping of columns.
    subject : str, optional
        The id column of repeated measures. Factors are within or between as the data show.
    average : bool
        Whether the rows of one subject in one cell, such as trials, are replaced by their mean.
    between, within : sequence of str
        Declare factors' roles. One id in two groups of a `between` factor is two people.
    incomplete : sequence of str
        Within-subject factors of which most subjects have one level only, as after heavy dropout.
        Such a factor is otherwise refused as a likely typo.
    levels : mapping, optional
        The order of a factor's levels, such as ``{"time": ["pre", "post"]}``.
    random : sequence of str
        Further random factors, such as items.
    random_slopes : bool
        Whether each random factor also has slopes for what varies within it.
    covariates : sequence of str
        The predictors that are numbers, and not factors.
    equal_var : True, optional
        The groups' variances are pooled. By default the test stops if they clearly differ and
        that changes the verdict on a term; True goes on.
    scales : mapping, optional
        Prior scales by kind ("fixed" 1/2, "random" 1, "covariates" √2/4) or by term ("a:b").
        Trials that are not averaged get the priors of `GLM`, unless a random term has a number.
    keep : sequence of str
        Terms that are in every model, the null included.
    model_prior : {"uniform", "beta-binomial"} or Prior
        Or a Beta or Point prior on the chance that each term is included.
    hypotheses : mapping, optional
        `Order` or `Constraint` objects, or models, by name. They are compared with the null
        and the full model, in place of the whole model space.
    bic_n : int, optional
        BIC's n. By default the number of subjects, or else of rows.
    bic_k : mapping, optional
        BIC's k for some models, by name.

    Examples
    --------
    >>> result = bm.ANOVA("len ~ supp * dose", teeth).compare()
    >>> round(result.bayes_factor("supp * dose", "supp + dose"), 3)
    2.726

    References
    ----------
    Rouder, Morey, Speckman and Province (2012), Default Bayes factors for ANOVA designs. Van den
    Bergh, Wagenmakers and Aust (2023), Bayesian repeated-measures analysis of variance.
    """

    formula: str | Formula
    data: Tabular
    _: KW_ONLY
    subject: str | None = None
    average: bool = True
    between: Sequence[str] = ()
    within: Sequence[str] = ()
    incomplete: Sequence[str] = ()
    levels: Mapping[str, Sequence[Level]] | None = None
    random: Sequence[str] = ()
    random_slopes: bool = True
    covariates: Sequence[str] = ()
    equal_var: Literal[True] | None = None
    scales: GivenScales | None = None
    keep: Sequence[str] = ()
    model_prior: ModelPrior = "uniform"
    hypotheses: Mapping[str, LinearHypothesis] | None = None
    bic_n: int | None = None
    bic_k: Mapping[str, int] | None = None

    def __post_init__(self) -> None:
        self._check_options()
        formula = parse(self.formula)
        lists = {name: tuple(checks.names(name, getattr(self, name))) for name in _NAME_LISTS}
        space = SpaceHypotheses.declare(
            formula, lists["keep"], limits.ANOVA_MODELS, self.hypotheses
        )
        normalise(self, formula=formula, data=DataTable.of(self.data), hypotheses=space, **lists)
        models = self.models
        normalise(self, scales=models.scales.as_given(self.scales))
        self._check_model_prior()
        self._check_response()
        if self.equal_var is None and models.table is None:
            if_applicable(self._check_variances)

    def _check_options(self) -> None:
        if not isinstance(self.subject, str | None):
            given = checks.shown(self.subject)
            raise InputError(Argument("subject"), f" must be one column's name, not {given}.")
        if self.equal_var is not None and not checks.flag("equal_var", self.equal_var):
            raise InputError(
                "An ANOVA has no model for ",
                Argument("equal_var", False),
                ". Its post hoc tests and the t-test have.",
            )
        for name, what in (("levels", "factors to their levels"), ("bic_k", "models to counts")):
            normalise(self, **{name: checks.mapping(name, getattr(self, name), what)})

    @cached_property
    def models(self) -> FactorialModels:
        formula, table = parse(self.formula), DataTable.of(self.data)
        roles = Roles(
            self.covariates,
            self.subject,
            self.random,
            checks.flag("random_slopes", self.random_slopes),
            checks.flag("average", self.average),
            self.between,
            self.within,
            self.incomplete,
            self.levels or {},
        )
        sample = LinearSample.from_table(formula, table, roles)
        terms = formula, self.covariates, sample.predictors.random_names
        scales = Scales.resolve(self.scales, *terms, inherited=table.is_selection, by_trial=True)
        if scales.names_random or not sample.has_single_trials:
            scales = Scales.resolve(self.scales, *terms, inherited=table.is_selection)
        return FactorialModels(
            sample,
            cast(SpaceHypotheses, self.hypotheses),
            inclusion_prior(self.model_prior),
            scales,
            None if self.bic_n is None else checks.count("bic_n", self.bic_n, 2),
            {name: checks.count("bic_k", k) for name, k in (self.bic_k or {}).items()},
        )

    def _check_variances(self) -> None:
        space = self.models.space
        tested = [term for term in space.formula.terms if term not in space.terms_of(0)]
        unit_regression.check_terms(Units(self.models.sample), tested)

    @classmethod
    def from_wide(
        cls,
        data: Tabular,
        within: Mapping[str, Sequence[Level]],
        columns: Sequence[str] | None = None,
        *,
        between: Sequence[str] = (),
        subject: str | None = None,
        outcome: str = "y",
        formula: str | None = None,
        **options: Any,
    ) -> Self:
        """From one row a subject and one column a cell.

        Parameters
        ----------
        within : mapping
            Each within-subject factor's levels.
        columns : sequence of str, optional
            One a cell, the last factor varying fastest. By default the levels joined by "_".
        between : sequence of str
            Columns of between-subject factors.
        formula : str, optional
            By default all factors crossed, plus any covariates.
        **options
            As for `ANOVA`.
        """
        between = checks.names("between", between)
        if not isinstance(outcome, str):
            raise InputError(
                f"outcome must be a name for the response, not {checks.shown(outcome)}."
            )
        if options.get("average") is False:
            raise InputError(
                Argument("average", False), " has no effect: wide data hold no trials."
            )
        covariates = checks.names("covariates", options.get("covariates"))
        carried = [*between, *covariates, *checks.names("random", options.get("random"))]
        long, subject = wide.to_long(data, within, columns, carried, subject, outcome)
        crossed = " * ".join(map(quoted, [*between, *within]))
        default = " + ".join([f"{quoted(outcome)} ~ {crossed}", *map(quoted, covariates)])
        parsed = parse(default if formula is None else formula)
        wide.check_in_formula([*between, *within], parsed.variables)
        return cls(parsed, long, subject=subject, **options)

    @staticmethod
    def from_table(
        table: Tabular,
        *,
        scales: GivenScales | None = None,
        keep: Sequence[str] = (),
        model_prior: ModelPrior = "uniform",
    ) -> TableTest:
        """From the printed table of a balanced between-subject design.

        `table` is indexed by source ("A", "B", "A:B", "Error") and has columns `df` and `ss`.
        """
        printed = table if isinstance(table, PrintedAnova) else PrintedAnova.from_frame(table)
        title, sums = "Bayesian ANOVA from a table, taken as balanced", FactorialTable.of(printed)
        return TableTest(title, sums, scales=scales, keep=keep, model_prior=model_prior)

    @staticmethod
    def from_statistic(
        f: float,
        df1: int,
        df2: int,
        n: int | None = None,
        *,
        subjects: int | None = None,
        groups: int = 1,
        cells: int | None = None,
        scale: float = 0.5,
    ) -> TableTest:
        """The effect ("H1") against its absence ("H0"), from one reported F.

        The cells are taken to be equally large, and everything else in the design has flat
        priors. The result states these assumptions.

        Parameters
        ----------
        f : float
        df1, df2 : int
            The effect's and the error's degrees of freedom, uncorrected.
        n : int, optional
            For a between-subject design, the number of observations.
        subjects, groups : int, optional
            For a repeated-measures or mixed design, the numbers of subjects and of their groups.
        cells : int, optional
            How many between-subject cells the effect compares: 3 for a factor of three levels, 6
            for a 2 × 3 interaction, and 1 for a purely within-subject effect. Needed where the
            degrees of freedom leave it open.
        scale : float
            Of the prior on the effect, as for `ANOVA`.

        Examples
        --------
        >>> result = bm.ANOVA.from_statistic(5.2, 2, 38, subjects=20).compare()
        >>> round(result.bayes_factor("H1", "H0"), 1)
        5.1
        """
        return FTest.of(ReportedF.of(f, df1, df2, n, subjects, groups, cells), scale)

    @property
    def table(self) -> StrataTable | None:
        """The ANOVA table of the standardised response, if the design is balanced."""
        return self.models.table

    def classical(self) -> Mapping[str, Classical]:
        """F-tests of type III, each in its error stratum and assuming sphericity."""
        models = self.models
        if models.table or not models.predictors.random_terms:
            return models.f_tests()
        return if_applicable(lambda: unit_regression.stratum_f_tests(Units(models.sample))) or {}

    def describe(self) -> Description:
        predictors = self.models.predictors
        within, has_covariates = predictors.within_subjects, bool(predictors.covariates)
        between = [name for name in predictors.factors if name not in within]
        facts = [
            Fact(
                role,
                "; ".join(f"{n} ({_listed(predictors.factors[n])})" for n in names),
                f"The {role.lower()}-subject factors were {{}}.",
            )
            for role, names in (("Between", between), ("Within", within))
        ]
        sizes = ", ".join(f"{len(g.levels):,} levels of {g.name}" for g in predictors.groupings)
        terms = ", ".join(map(label, predictors.random_names)) or "none, with one row each"
        balance = "" if has_covariates else "balanced" if self.table else "unbalanced"
        facts += [
            Fact("Covariates", ", ".join(predictors.covariates), "The covariates were {}."),
            Fact("Random terms", sizes and f"{terms} ({sizes})", "The random terms were {}."),
            Fact("Design", balance, "The design was {}."),
        ]
        kind = ("mixed " if between else "repeated-measures ") if within else ""
        title = f"Bayesian {kind}{'ANCOVA' if has_covariates else 'ANOVA'}"
        return self.models.describe(title, facts)

    def with_scales(self, scales: dict[str | Term, float]) -> Self:
        return replace(self, scales=self.models.scales.as_given(self.scales) | scales)

    def _refuse_own_bic(self, follow_up: str, *names: str) -> None:
        for name in filter(lambda name: getattr(self, name), names):
            raise NotApplicable(
                Argument(name), f" holds for the whole test, and not for {follow_up}. Leave it out."
            )

    def after_steps(self, steps: int) -> Self:
        self._refuse_own_bic("the looks of a sequential analysis", "bic_n")
        return super().after_steps(steps)

    def at_sample_size(self, n: int) -> HypothesisTest:
        self._refuse_own_bic("other sample sizes", "bic_n", "bic_k")
        if (table := self.models.as_printed()) is None or not self.models.is_space:
            # Copies would make a chance difference between variances look certain.
            return RowTest.at_sample_size(replace(self, equal_var=True), n)
        options: dict[str, Any] = {n: getattr(self, n) for n in ("scales", "keep", "model_prior")}
        return TableTest(self.describe().title, table, **options).at_sample_size(n)

    def _units(self, follow_up: str, equal_var: bool | None) -> Units | None:
        """Unless items, or a covariate that varies within subjects, call for the full model."""
        self._refuse_own_bic(follow_up, "bic_n", "bic_k")
        units = if_applicable(Units, self.models.sample)
        if units and if_applicable(units.between_columns):
            return units
        if equal_var is False:
            raise InputError(
                Argument("equal_var", False),
                " is for tests on subjects' means, and this design needs its single rows.",
            )
        return None

    def pairs(
        self, factor: str, *, prior: PriorLike | None = None, equal_var: bool | None = None
    ) -> Mapping[Pair, OneParameterTest]:
        """The test of each pair of a factor's levels, on subjects' means where those suffice.

        Where there are items, other between-subject factors or covariates, it is the pair's
        `contrast`, which allows for them. Otherwise it is the pair's own `TTest`.

        Parameters
        ----------
        prior : Prior, optional
            As for `TTest`, and symmetric about zero.
        equal_var : bool, optional
            As for `TTest`; by default the ANOVA's own.
        """
        if not (units := self._units("its pairs", equal_var)):
            return super().pairs(factor, prior=prior)
        pairs = Pairs(units, self.models.predictors.factor(factor))
        return pairs.tests(prior, self.equal_var if equal_var is None else equal_var)

    def post_hoc(
        self,
        factor: str,
        *,
        prior: PriorLike | None = None,
        equal_var: bool | None = None,
        **options: Unpack[RouteOptions],
    ) -> pd.DataFrame:
        """The results of `pairs`, with prior odds corrected for their number.

        The odds give probability 1/2 to all means being equal (Westfall, Johnson and Utts, 1997).
        `options` go to `compare`.
        """
        if not (units := self._units("its pairs", equal_var)):
            return super().post_hoc(factor, prior=prior, **options)
        pairs = Pairs(units, self.models.predictors.factor(factor))
        return pairs.table(prior, self.equal_var if equal_var is None else equal_var, **options)

    def _in_slice(self, formula: Formula, gone: Collection[str]) -> dict[str, Any]:
        self._refuse_own_bic("its slices", "bic_n", "bic_k")
        roles = {
            role: [name for name in getattr(self, role) if name in formula.variables]
            for role in ("between", "within", "incomplete", "covariates")
        }
        levels = {name: order for name, order in (self.levels or {}).items() if name not in gone}
        return {**roles, "levels": levels, "formula": formula}

    def _contrast_test(self, names: Sequence[str], weights: Weights) -> OneParameterTest:
        if not (units := self._units("its contrasts", None)):
            return super()._contrast_test(names, weights)
        test = contrast_test(units, names, weights, self.equal_var)
        found = Residuals(self.models.sample, self._observed, True, False).checks()
        # One degree of freedom is always spherical.
        found = [check for check in found if check.name != SPHERICITY]
        return replace(test, words=replace(test.words, checks=found))


def _listed(factor: Factor, most: int = 6) -> str:
    levels = [text_of(level) for level in factor.as_shown().levels]
    return ", ".join(levels[:most]) + f" and {len(levels) - most:,} more" * (len(levels) > most)
