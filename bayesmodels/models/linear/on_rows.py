"""A linear test on raw data: any design, by the general route."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.design.coding import Standardised
from bayesmodels.design.columns import Factor, cell_codes
from bayesmodels.design.formula import Term, label
from bayesmodels.design.linear import Design
from bayesmodels.design.matrices import Matrices
from bayesmodels.errors import InputError
from bayesmodels.models.linear.estimates import LinearComparison
from bayesmodels.models.linear.member import Member
from bayesmodels.models.linear.naming import Names
from bayesmodels.models.linear.over_models import ModelSpaceTest, f_test, unit_information_log_bfs
from bayesmodels.records import Bic, Classical, Description, Evidence, Floats

if TYPE_CHECKING:
    import xarray as xr


class LinearTest(ModelSpaceTest):
    """A subclass may give quicker `_log_bayes_factors` and `_log_likelihoods` for its designs."""

    shared = ("mu_standardised", "log_sigma_standardised")
    result_type = LinearComparison
    design: Design

    @cached_property
    def matrices(self) -> Matrices:
        return Matrices(self.design)

    @property
    def random_names(self) -> list[Term]:
        return [term.names for term in self.design.random_terms]

    def _check_estimable(self) -> None:
        """Refuse confounded terms and perfect fits."""
        _ = self.matrices.unexplained

    def member(self, hypothesis: Any) -> Member:
        """A model by its position, or the full model under a constraint."""
        if isinstance(hypothesis, int):
            return Member(self.matrices, self.space.terms_of(hypothesis), self.scales)
        cone = hypothesis.apply(self.design)
        matrices = self.matrices if cone.design is self.design else Matrices(cone.design)
        return Member(matrices, self.design.formula.terms, self.scales, cone)

    def build(self, hypothesis: Any) -> None:
        from bayesmodels.models.linear import translation

        translation.build(self.member(hypothesis))

    @cached_property
    def _positions(self) -> np.ndarray:
        """Of the hypotheses that are plain models."""
        return np.array([h for h in self.hypotheses.values() if isinstance(h, int)])

    def _log_bayes_factors(self) -> tuple[Floats, Floats]:
        """Of the plain models over the intercept alone, and their errors."""
        log_bfs, errors = np.transpose(
            [self.member(p).log_bayes_factor() for p in self._positions.tolist()]
        )
        return log_bfs, errors

    def _log_likelihoods(self) -> Floats:
        """The plain models' maxima, for the standardised response."""
        return np.array(
            [self.member(p).model.maximum_log_likelihood() for p in self._positions.tolist()]
        )

    @cached_property
    def _log_jacobian(self) -> float:
        return -self.design.size * math.log(self.design.response.unit)

    def analytic_evidences(self) -> Sequence[Evidence]:
        rows = self.design.size
        half_df = (rows - 1) / 2
        baseline = math.lgamma(half_df) - half_df * math.log(math.pi * rows)
        baseline += self._log_jacobian - math.log(rows) / 2 - math.log(2)
        plain = zip(*(values.tolist() for values in self._log_bayes_factors()), strict=True)
        return [
            Evidence.relative_to(
                baseline,
                *(next(plain) if isinstance(h, int) else self.member(h).log_bayes_factor()),
            )
            for h in self.hypotheses.values()
        ]

    @cached_property
    def _fits(self) -> tuple[Floats, Floats]:
        """Each hypothesis's maximum log likelihood and number of fixed coefficients, or NaN."""
        plain = np.array([isinstance(h, int) for h in self.hypotheses.values()])
        fits = np.full((2, len(plain)), np.nan)
        widths = [self.design.width(term) for term in self.design.formula.terms]
        fits[:, plain] = self._log_likelihoods(), self.space.membership[self._positions] @ widths
        hypotheses = list(self.hypotheses.values())
        for index in (~plain).nonzero()[0]:
            if (member := self.member(hypotheses[index])).cone is None:
                fits[:, index] = member.model.maximum_log_likelihood(), member.matrices.fixed - 1
        return fits[0] + self._log_jacobian, fits[1]

    def bics(self) -> Sequence[Bic]:
        design, ordered = self.design, Bic.withheld("the hypothesis is an order constraint")
        n = self.bic_n or (len(design.subject.levels) if design.subject else design.size)
        log_likelihoods, coefficients = self._fits
        counts = (coefficients + 2 + len(design.random_terms)).tolist()
        for name, k in (self.bic_k or {}).items():
            counts[list(self.hypotheses).index(name)] = k
        return [
            ordered if math.isnan(fit) else Bic.from_fit(fit, int(k), n)
            for fit, k in zip(log_likelihoods.tolist(), counts, strict=True)
        ]

    def bic(self, name: str) -> Bic:
        return self.bics()[list(self.hypotheses).index(self.resolve(name))]

    def unit_information_evidences(self) -> Floats | None:
        if self.design.random_terms or self.bic_n or self.bic_k:
            return None
        return unit_information_log_bfs(*self._fits, self.design.size)

    def exact_draws(self, hypothesis: Any, size: int, rng: np.random.Generator) -> xr.Dataset:
        return self.member(hypothesis).dataset(size, rng)

    def observation_groups(self) -> np.ndarray | None:
        if not (factors := list(self.design.factors.values())):
            return None
        codes, count = cell_codes(factors)
        example = np.empty(count, dtype=int)
        example[codes] = np.arange(len(codes))
        cells = [", ".join(str(f.levels[f.codes[row]]) for f in factors) for row in example]
        return np.array(cells, dtype=object)[codes]

    def classical(self) -> Mapping[str, Classical]:
        """Type III F tests, where there are no random terms."""
        if self.design.random_terms:
            return {}
        root = self.matrices.root
        inverse = np.linalg.inv(root[:-1, :-1])
        estimates, df_error = inverse @ root[:-1, -1], self.design.size - len(inverse)
        tests = {}
        for term, span in self.design.spans.items():
            ss = estimates[span] @ np.linalg.solve(inverse[span] @ inverse[span].T, estimates[span])
            tests[label(term)] = f_test(ss, len(span), root[-1, -1] ** 2, df_error)
        return tests

    def _described(self, title: str, design_facts: Mapping[str, str]) -> Description:
        design, names = self.design, Names.of(self.design)
        facts = {
            "Formula": str(design.formula),
            "Data": f"{design.size:,} rows used; {design.dropped:,} dropped as incomplete",
            **design_facts,
            **self.prior_facts(),
        }
        parameters = [names.effect(design, term) for term in design.formula.terms]
        spreads = [names.variable("sd", term) for term in self.random_names]
        return Description(title, facts, (*parameters, "mu", "sigma", *spreads))

    @cached_property
    def _arrival(self) -> np.ndarray:
        """Each row's step: its subject's turn, or its own."""
        import pandas as pd

        design = self.design
        return pd.factorize(design.subject.codes)[0] if design.subject else np.arange(design.size)

    def sequence(self) -> tuple[int, str]:
        return int(self._arrival.max()) + 1, "subjects" if self.design.subject else "observations"

    def _on(self, design: Design) -> Self:
        """The same hypotheses about other rows, which must have the same levels and terms."""
        test = self._replaced(design=design)
        same_levels = all(
            design.factors[n].levels == f.levels for n, f in self.design.factors.items()
        )
        if not same_levels or test.random_names != self.random_names:
            raise InputError("These rows do not yet cover the whole design.")
        test._check_estimable()
        return test

    def after_steps(self, steps: int) -> Self:
        return self._on(self.design.subset(self._arrival < checks.count("steps", steps, 1)))

    def at_sample_size(self, n: int) -> Any:
        """The data repeated a whole number of times, with new subjects each time."""
        design, own = self.design, self.sequence()[0]
        if (copies := round(checks.count("n", n, 1) / own)) < 1:
            raise InputError(f"This design can only grow in multiples of its own n, {own:,}.")
        limits.within(copies * design.size, limits.ROWS, "rows")
        rows = np.tile(np.arange(design.size), copies)
        groupings = [grouping.select(rows) for grouping in design.groupings]
        if design.subject:
            codes = groupings[0].codes + own * (np.arange(len(rows)) // design.size)
            groupings[0] = Factor(groupings[0].name, tuple(range(own * copies)), codes)
        tiled = replace(
            design,
            response=Standardised.of(design.response.values[rows], design.formula.response),
            factors={name: factor.select(rows) for name, factor in design.factors.items()},
            covariates={
                n: Standardised.of(c.values[rows], n) for n, c in design.covariates.items()
            },
            groupings=tuple(groupings),
        )
        return self._on(tiled.subset(np.arange(len(rows))))
