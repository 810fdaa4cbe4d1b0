"""The meta-analysis of effect sizes with known standard errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, Unpack

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.studies import NormalStudies
from bayesmodels.core.hypothesis_test import normalise
from bayesmodels.data.table import complete_rows
from bayesmodels.errors import Argument, InputError, if_applicable, keyword
from bayesmodels.models.meta.data_models import EstimateData
from bayesmodels.models.meta.studies_test import StudiesTest, by_study
from bayesmodels.numerics.gamma import log_rising
from bayesmodels.records import Description, Fact, Floats, Numbers, RowCount
from bayesmodels.reporting.digest import Estimate

if TYPE_CHECKING:
    from bayesmodels.core.options import MetaOptions

# The median study of a standardised effect stays well below these.
_LARGEST_ERROR, _LARGEST_EFFECT = 1.5, 5.0
_OF_CORRELATIONS = "2 × Fisher's z"


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysis(StudiesTest):
    """A test of the mean δ of several studies' effects, each estimated with a known error.

    Each study's own effect is normal around δ, with standard deviation τ. The result's `effects`
    gives the evidence for the "effect" and for "heterogeneity". The default priors are meant for
    standardised mean differences; effects in other units need `prior` and `heterogeneity`.

    Parameters
    ----------
    effects, standard_errors : sequence of float
        All signed in the same direction. A study without an effect is dropped and counted.
    heterogeneity : Prior, optional
        τ under every hypothesis. By default half of its mass is at zero, and half is
        InverseGamma(1, 0.15). ``Point(0)`` gives a fixed-effect analysis.
    labels : sequence of str, optional
        The studies' names; by default the index of `effects`, if that holds text.
    prior : Prior, default Cauchy(0, √2/2)
        δ under H1.
    alternative : {"two-sided", "greater", "less"}
    hypotheses : mapping of str to Prior, optional
        Any number of priors on δ, in place of `prior` and `alternative`.
    equivalence : pair of float, optional
        Tests δ inside these bounds (H0) against outside them (H1).

    Examples
    --------
    >>> effects = [0.42, 0.11, 0.35, -0.08, 0.57, 0.26, 0.19, 0.48]
    >>> errors = [0.18, 0.12, 0.25, 0.2, 0.22, 0.1, 0.15, 0.3]
    >>> round(bm.MetaAnalysis(effects, errors).compare().log_bayes_factor("H1", "H0"), 3)
    3.444

    References
    ----------
    Gronau, Heck, Berkhout, Haaf and Wagenmakers (2021), A primer on Bayesian model-averaged
    meta-analysis. Hedges and Olkin (1985), Statistical methods for meta-analysis.
    """

    effects: Numbers
    standard_errors: Numbers
    _: KW_ONLY
    labels: Sequence[str] | None = None
    _measure: str = "effect"

    def __post_init__(self) -> None:
        effects, errors = by_study(
            {"effects": self.effects, "standard_errors": self.standard_errors}
        )
        labels = self._labels(len(effects))
        normalise(self, effects=effects, standard_errors=errors, labels=labels)
        studies = self.data_model.integrated_likelihood.studies
        is_default = self.prior is None and self.hypotheses is None
        super().__post_init__()
        are_vague = np.median(studies.errors) > _LARGEST_ERROR
        are_large = are_vague or np.median(abs(studies.estimates)) > _LARGEST_EFFECT
        if (are_large and is_default) or (are_vague and self._leaves_tau_in_other_units):
            raise InputError(
                "These effects are too large to be standardised mean differences, for which the "
                "default priors are meant. Give ",
                keyword("prior"),
                " and ",
                keyword("heterogeneity"),
                " in their units.",
            )

    def _labels(self, size: int) -> tuple[str, ...]:
        given = _text_index(self.effects) if self.labels is None else self.labels
        if given is None:
            return tuple(f"study {number + 1}" for number in range(size))
        labels = () if isinstance(given, str) or not np.iterable(given) else tuple(map(str, given))
        if len(labels) != size or len(set(labels) - {"(mean)", "(tau)"}) < size:
            raise InputError(
                Argument("labels"),
                f" needs a different name for each of the {size} studies. Several effects of one "
                "study are not independent: combine them first.",
            )
        return labels

    @classmethod
    def from_d(
        cls, d: Numbers, n1: Numbers, n2: Numbers | None = None, **options: Unpack[MetaOptions]
    ) -> Self:
        """From Cohen's d, which becomes Hedges's g. Leave `n2` out for one sample, or for pairs."""
        values, *sizes = by_study({"d": d, "n1": n1} | ({} if n2 is None else {"n2": n2}))
        options.setdefault("labels", _text_index(d))
        for name, size in zip(("n1", "n2"), sizes, strict=False):
            checks.counts(name, size[~np.isnan(values)], 4 - len(sizes))
        total = np.sum(sizes, axis=0)
        df = np.where(np.isnan(values), 9, total - len(sizes))
        g = values * np.exp(log_rising((df - 1) / 2, 0.5)) / np.sqrt(df / 2)
        errors = np.sqrt(np.reciprocal(sizes).sum(axis=0) + g**2 / (2 * total))
        return cls(g, errors, _measure="Hedges's g", **options)

    @classmethod
    def from_means(
        cls,
        mean1: Numbers,
        sd1: Numbers,
        n1: Numbers,
        mean2: Numbers,
        sd2: Numbers,
        n2: Numbers,
        **options: Unpack[MetaOptions],
    ) -> Self:
        """From two independent groups a study, as Hedges's g of the first less the second."""
        given = {"mean1": mean1, "sd1": sd1, "n1": n1, "mean2": mean2, "sd2": sd2, "n2": n2}
        means, sds, sizes = by_study(given).reshape(2, 3, -1).swapaxes(0, 1)
        options.setdefault("labels", _text_index(mean1))
        known = ~np.isnan(means).any(axis=0)
        checks.every("Each SD", sds[:, known], sds[:, known] > 0, "above 0")
        checks.counts("Each n", sizes[:, known], 2)
        pooled = np.sqrt(((sizes - 1) * sds**2).sum(axis=0) / (sizes.sum(axis=0) - 2))
        return cls.from_d((means[0] - means[1]) / pooled, sizes[0], sizes[1], **options)

    @classmethod
    def from_r(cls, r: Numbers, n: Numbers, **options: Unpack[MetaOptions]) -> Self:
        """From correlations, as twice Fisher's z. That is close to d, so the usual priors apply."""
        values, sizes = by_study({"r": r, "n": n})
        options.setdefault("labels", _text_index(r))
        checks.every("r", values, ~(abs(values) >= 1), "above -1 and below 1")
        checks.counts("n", sizes[~np.isnan(values)], 4)
        errors = 2 / np.sqrt(np.maximum(sizes - 3, 1))
        return cls(2 * np.arctanh(values), errors, _measure=_OF_CORRELATIONS, **options)

    @cached_property
    def _complete(self) -> tuple[Floats, tuple[str, ...], RowCount]:
        given = np.array([self.effects, self.standard_errors])
        kept, rows = complete_rows(given.shape[1], {"without an effect": np.isnan(given[0])})
        if not rows.used:
            raise InputError(Argument("effects"), " must hold that of at least one study.")
        checks.every("standard_errors", given[1, kept], given[1, kept] > 0, "above 0")
        return given[:, kept], tuple(np.array(self.labels)[kept].tolist()), rows

    @cached_property
    def data_model(self) -> EstimateData:
        values, labels, _ = self._complete
        return EstimateData(NormalStudies(*values), self.tau_prior, labels)

    @property
    def _leaves_tau_in_other_units(self) -> bool:
        """Whether the effect's prior is for raw units, while τ keeps its standardised default."""
        usual = -_LARGEST_EFFECT, _LARGEST_EFFECT
        masses = (if_applicable(prior.probability, *usual) for prior in self.priors.values())
        return self.heterogeneity is None and any(m is None or m < 0.8 for m in masses)

    @property
    def measure(self) -> str:
        return self._measure

    def reported(self, estimate: Estimate) -> Estimate:
        if self._measure != _OF_CORRELATIONS:
            return estimate
        return estimate.mapped("mean r", lambda twice_z: np.tanh(twice_z / 2), is_fraction=True)

    def describe(self) -> Description:
        rows = self._complete[2]
        facts = [
            Fact.parameter(f"δ, the studies' mean {self._measure}"),
            self.direction_fact(),
            Fact.model(f"{self.spread_in_words}; normal estimates with known standard errors"),
        ]
        data = f"{rows.used:,} {'study' if rows.used == 1 else 'studies'}"
        parameters = ["delta"] if self.is_fixed else ["delta", "tau"]
        return Description.of("Bayesian meta-analysis", data, facts, parameters, rows)

    def continuing(self, earlier: Self) -> Self:
        if self._measure != earlier._measure:
            raise InputError(f"batch must be of the same measure as before, {earlier._measure}.")
        return super().continuing(earlier)

    def after_steps(self, steps: int) -> Self:
        (values, labels, _), steps = self._complete, checks.count("steps", steps, 1)
        effects, errors = values[:, :steps]
        return replace(self, effects=effects, standard_errors=errors, labels=labels[:steps])

    def at_sample_size(self, n: int) -> Self:
        """With copies of the studies, which are what BIC counts."""
        effects, errors = self.copies(self._complete[0], checks.count("n", n, 2))
        return replace(self, effects=effects, standard_errors=errors, labels=None)


def _text_index(values: object) -> list[str] | None:
    index = getattr(values, "index", None) if hasattr(values, "iloc") else None
    return None if index is None or index.dtype.kind in "iu" else list(map(str, index))
