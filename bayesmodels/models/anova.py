"""Analysis of variance and covariance, between and within subjects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.analytic import factorial
from bayesmodels.design import screening, wide
from bayesmodels.design.constraints import Constraint, Order
from bayesmodels.design.formula import Formula, Term, label, parse, quoted
from bayesmodels.design.linear import Design, RandomFactors
from bayesmodels.design.printed import read_table
from bayesmodels.design.space import ModelSpace, inclusion_prior
from bayesmodels.design.strata import Table, balanced_table
from bayesmodels.errors import InputError
from bayesmodels.models.linear import follow_ups
from bayesmodels.models.linear.contrasts import contrast_test
from bayesmodels.models.linear.on_rows import LinearTest
from bayesmodels.models.linear.on_table import TableTest
from bayesmodels.models.linear.over_models import f_test
from bayesmodels.models.linear.scales import resolve_scales
from bayesmodels.numerics.rounding import rounding_noise
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Classical, Description, Floats

if TYPE_CHECKING:
    import pandas as pd

    from bayesmodels.comparison import Comparison
    from bayesmodels.models.ttest import TTest


@dataclass(frozen=True, init=False, repr=False, eq=False)
class ANOVA(LinearTest):
    """A factorial analysis under g-priors, over all models that respect marginality.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ a * b"``. Every predictor is a factor unless named in `covariates`.
    data : table
        Long: one row an observation. pandas, Polars, xarray or a mapping of columns.
    subject : str, optional
        The id column of repeated measures. Factors are within or between as the data show.
    random : sequence of str
        Further random factors, such as items.
    random_slopes : bool
        Whether each random factor also has a slope for each term that varies within it.
    incomplete : sequence of str
        Within-subject factors of which most subjects have one level only, as after heavy dropout.
        Such a factor is otherwise refused as a likely typo.
    covariates : sequence of str
    scales : mapping, optional
        Prior scales by kind ("fixed" 1/2, "random" 1, "covariates" √2/4) or by term ("a:b").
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
    """

    design: Design
    space: ModelSpace
    hypotheses: Mapping[str, Any]
    inclusion: Beta | Point
    scales: Mapping[Term, float]
    bic_n: int | None = None
    bic_k: Mapping[str, int] | None = None

    def __init__(
        self,
        formula: str | Formula,
        data: Any,
        *,
        subject: str | None = None,
        random: Sequence[str] = (),
        random_slopes: bool = True,
        incomplete: Sequence[str] = (),
        covariates: Sequence[str] = (),
        scales: Mapping[str, float] | None = None,
        keep: Sequence[str] = (),
        model_prior: Any = "uniform",
        hypotheses: Mapping[str, Any] | None = None,
        bic_n: int | None = None,
        bic_k: Mapping[str, int] | None = None,
    ) -> None:
        parsed, covariates = parse(formula), checks.names("covariates", covariates)
        if not isinstance(subject, str | None):
            raise InputError(f"subject must be one column's name, not {checks.shown(subject)}.")
        incomplete = [parsed.term(name)[0] for name in checks.names("incomplete", incomplete)]
        grouped = RandomFactors(
            subject,
            checks.names("random", random),
            checks.flag("random_slopes", random_slopes),
            incomplete,
        )
        space = ModelSpace(parsed, checks.names("keep", keep), limits.ANOVA_MODELS)
        design = Design.from_table(parsed, data, covariates, grouped)
        self._assign(design=design, space=space, inclusion=inclusion_prior(model_prior))
        self._check_estimable()
        self._assign(scales=resolve_scales(scales, parsed, covariates, self.random_names))
        self._assign(hypotheses=space.positions if hypotheses is None else self._chosen(hypotheses))
        if hypotheses is not None and self.inclusion != Point(0.5):
            raise InputError("model_prior has no effect beside hypotheses=. Use prior_probs.")
        if not isinstance(bic_k, Mapping | None):
            raise InputError(f"bic_k must map models to counts, not {checks.shown(bic_k)}.")
        if bic_n is not None:
            self._assign(bic_n=checks.count("bic_n", bic_n, 2))
        if bic_k is not None:
            self._assign(
                bic_k={self.resolve(n): checks.count("bic_k", k) for n, k in bic_k.items()}
            )

    @classmethod
    def from_wide(
        cls,
        data: Any,
        within: Mapping[str, Sequence[Any]],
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
        covariates = checks.names("covariates", options.get("covariates"))
        carried = [*between, *covariates, *checks.names("random", options.get("random"))]
        long, subject = wide.to_long(data, within, columns, carried, subject, outcome)
        crossed = " * ".join(map(quoted, [*between, *within]))
        default = " + ".join([f"{quoted(outcome)} ~ {crossed}", *map(quoted, covariates)])
        return cls(default if formula is None else formula, long, subject=subject, **options)

    @staticmethod
    def from_table(
        table: Any,
        *,
        scales: Mapping[str, float] | None = None,
        keep: Sequence[str] = (),
        model_prior: Any = "uniform",
    ) -> TableTest:
        """From the printed table of a balanced between-subject design.

        `table` is indexed by source ("A", "B", "A:B", "Error") and has columns `df` and `ss`.
        """
        printed = read_table(table)
        space = ModelSpace(printed.formula, checks.names("keep", keep), limits.ANOVA_MODELS)
        return TableTest(
            "Bayesian ANOVA from a table, taken as balanced",
            space,
            space.positions,
            inclusion_prior(model_prior),
            resolve_scales(scales, printed.formula),
            printed.ss,
            printed.df,
            printed.cells,
            printed.ss_error,
            printed.df_error,
        )

    def _chosen(self, hypotheses: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(hypotheses, Mapping) or not hypotheses:
            raise InputError("hypotheses must map names to bm.Order, bm.Constraint or a model.")
        space = self.space
        chosen: dict[str, Any] = {space.names[0]: 0, space.names[-1]: len(space.names) - 1}
        for name, hypothesis in hypotheses.items():
            if not isinstance(name, str) or not name or name == "null" or name in space.positions:
                raise InputError(f"{checks.shown(name)} cannot name a hypothesis: use other text.")
            if isinstance(hypothesis, Order | Constraint):
                hypothesis.apply(self.design)
                chosen[name] = hypothesis
            elif isinstance(hypothesis, str):
                chosen[name] = space.positions[space.find(hypothesis)]
            else:
                raise InputError(
                    f"Hypothesis {name!r} must be a bm.Order, a bm.Constraint or a model."
                )
        return chosen

    @cached_property
    def table(self) -> Table | None:
        """The ANOVA table, if the design is balanced."""
        return balanced_table(self.design)

    def _check_estimable(self) -> None:
        if self.table is None:
            return super()._check_estimable()
        response = self.design.response
        noise = 2 * rounding_noise(response.values) / response.unit
        screening.check_residual((self.table.error.ss / self.design.size) ** 0.5, noise)

    def _strata(self, table: Table) -> list[factorial.Stratum]:
        return [
            factorial.Stratum(
                (table.stratum == index).nonzero()[0],
                source.ss,
                source.df,
                source.norm,
                self.scales[name],
            )
            for index, (source, name) in enumerate(
                zip(table.random, self.random_names, strict=True)
            )
        ]

    def _log_bayes_factors(self) -> tuple[Floats, Floats]:
        if (table := self.table) is None:
            return super()._log_bayes_factors()
        ss, df, norms = np.array([(row.ss, row.df, row.norm) for row in table.fixed]).T
        scales = np.array([self.scales[term] for term in self.design.formula.terms])
        membership = self.space.membership[self._positions]
        log_bfs = factorial.log_evidences(
            ss, df, norms, scales, table.error.ss, table.error.df, membership, self._strata(table)
        )
        return log_bfs, factorial.numerical_error(len(self.scales), self.design.size, log_bfs)

    def _log_likelihoods(self) -> Floats:
        if (table := self.table) is None:
            return super()._log_likelihoods()
        return factorial.maximum_log_likelihoods(
            np.array([row.ss for row in table.fixed]),
            table.error.ss,
            self.design.size,
            self.space.membership[self._positions],
            self._strata(table),
            [len(term.grouping.levels) * term.width for term in self.design.random_terms],
        )

    def classical(self) -> Mapping[str, Classical]:
        """F tests: by stratum if balanced (assuming sphericity), of type III if between."""
        if (table := self.table) is None:
            return super().classical()
        errors = [*table.random, table.error]
        rows = zip(self.design.formula.terms, table.fixed, table.stratum, strict=True)
        return {label(t): f_test(row.ss, row.df, errors[s].ss, errors[s].df) for t, row, s in rows}

    def describe(self) -> Description:
        design = self.design
        within = design.within_subjects
        roles = {
            "Between": [name for name in design.factors if name not in within],
            "Within": within,
        }
        facts = {
            role: "; ".join(
                f"{name} ({checks.listed(design.factors[name].levels, 6)})" for name in names
            )
            for role, names in roles.items()
        }
        facts["Covariates"] = ", ".join(design.covariates)
        if design.groupings:
            sizes = ", ".join(f"{len(g.levels):,} levels of {g.name}" for g in design.groupings)
            terms = ", ".join(map(label, self.random_names)) or "none, with one row each"
            facts["Random terms"] = f"{terms} ({sizes})"
        facts["Design"] = "" if design.covariates else "balanced" if self.table else "unbalanced"
        kind = ("mixed " if roles["Between"] else "repeated-measures ") if within else ""
        title = f"Bayesian {kind}{'ANCOVA' if design.covariates else 'ANOVA'}"
        return self._described(title, {role: text for role, text in facts.items() if text})

    def at_sample_size(self, n: int) -> Any:
        if (table := self.table) is None or table.random or not self.spans_space:
            return super().at_sample_size(n)
        ss, df, norms = np.array([(row.ss, row.df, row.norm) for row in table.fixed]).T
        cells, error = (self.design.size / norms).round(), table.error
        priors = self.space, self.hypotheses, self.inclusion, self.scales
        summary = TableTest(self.describe().title, *priors, ss, df, cells, error.ss, error.df)
        return summary.at_sample_size(n)

    def pairs(self, factor: str, *, prior: Any = None) -> dict[tuple[Any, Any], TTest]:
        """The `TTest` of each pair of a factor's levels, by the pair.

        Tests are on subjects' means, paired where the factor is within.
        """
        return follow_ups.pairs(self.design, factor, prior)

    def post_hoc(self, factor: str, *, prior: Any = None) -> pd.DataFrame:
        """The results of `pairs`, with prior odds corrected for their number.

        The odds give probability 1/2 to all means being equal (Westfall, Johnson and Utts, 1997).
        """
        return follow_ups.post_hoc(self.pairs(factor, prior=prior))

    def slices(self, by: str | Sequence[str]) -> dict[Any, Self]:
        """The `ANOVA` of the other terms within each level, or cell, of `by`.

        Kept terms stay in every model, unless that would leave nothing to test.
        """
        return self._slices(checks.names("by", by), self.space.terms_of(0))

    def _slices(self, by: Sequence[str], kept: Sequence[Term]) -> dict[Any, Self]:
        tests = {}
        for cell, design in follow_ups.slices(self.design, by):
            terms = design.formula.terms
            keep = [label(term) for term in terms if term in kept]
            space = ModelSpace(
                design.formula, keep if len(keep) < len(terms) else (), limits.ANOVA_MODELS
            )
            scales = follow_ups.inherited_scales(self.scales, design)
            tests[cell] = self._replaced(
                design=design,
                space=space,
                hypotheses=space.positions,
                scales=scales,
                bic_n=None,
                bic_k=None,
            )
            tests[cell]._check_estimable()
        return tests

    def simple_effects(self, factor: str, by: str | Sequence[str]) -> pd.DataFrame:
        """The row of `factor` in the effects of each of the `slices`, even if it is kept."""
        import pandas as pd

        name, by = self.design.factor(factor).name, checks.names("by", by)
        if name in (self.design.factor(other).name for other in by):
            raise InputError("simple_effects needs a factor, and one or more other factors in by.")
        tests = self._slices(by, [term for term in self.space.terms_of(0) if name not in term])
        rows = [test.compare().effects().loc[quoted(name)] for test in tests.values()]
        return pd.DataFrame(rows).set_axis(pd.Index(list(tests))).rename_axis(by)

    def contrast(
        self, factors: str | Sequence[str], weights: Mapping[Any, float], **options: Any
    ) -> Comparison:
        """A planned contrast of marginal means, tested as a standardised difference.

        Parameters
        ----------
        factors : str or sequence of str
        weights : mapping
            From levels (tuples, for several factors) to weights that sum to zero; others are 0.
        **options
            `prior`, `alternative` or `hypotheses`, as for `TTest`.
        """
        names = checks.names("factors", factors)
        return contrast_test(self.design, names, weights, **options).compare()
