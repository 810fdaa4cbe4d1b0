"""What a user says of a linear model's columns, beyond its formula."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bayesmodels import checks, limits
from bayesmodels.data.factors import Level
from bayesmodels.design.formula import Formula
from bayesmodels.errors import Argument, InputError


@dataclass(frozen=True, eq=False)
class Roles:
    """The arguments of `ANOVA` that have these names."""

    covariates: Sequence[str] = ()
    subject: str | None = None
    random: Sequence[str] = ()
    random_slopes: bool = True
    average: bool = True
    between: Sequence[str] = ()
    within: Sequence[str] = ()
    incomplete: Sequence[str] = ()
    levels: Mapping[str, Sequence[Level]] = field(default_factory=dict)

    @property
    def groupings(self) -> list[str]:
        """The random factors, any subject first."""
        return [*([] if self.subject is None else [self.subject]), *self.random]

    def check(self, formula: Formula) -> None:
        """Refuse a role that does not fit the formula, or that would have no effect."""
        for name in self.covariates:
            if name not in formula.variables:
                raise InputError(
                    f"The covariate {checks.shown(name)} is not among the formula's predictors: "
                    f"{checks.listed(formula.variables)}. Add it to the formula."
                )
        for index, name in enumerate(self.groupings):
            if name in (formula.response, *formula.variables, *self.groupings[:index]):
                raise InputError(
                    f"{name!r} is named twice. A subject or random factor stays out of the formula."
                )
        factors = [name for name in formula.variables if name not in self.covariates]
        limits.within(len(factors), limits.FACTORS, "factors")
        limits.within(len(self.groupings), limits.FACTORS, "random factors")
        for name in (*self.between, *self.within, *self.incomplete, *self.levels):
            if name not in factors:
                raise checks.unknown("factor in the formula called", name, factors)
        for name in set(self.between) & {*self.within, *self.incomplete}:
            raise InputError(f"{name!r} cannot vary both between and within subjects.")
        if self.subject is None:
            self._refuse_what_needs_subjects()

    def _refuse_what_needs_subjects(self) -> None:
        given = {
            Argument("between"): self.between,
            Argument("within"): self.within,
            Argument("incomplete"): self.incomplete,
            Argument("average", False): not self.average,
            Argument("random_slopes", False): not (self.random_slopes or self.random),
        }
        for argument, is_given in given.items():
            if is_given:
                raise InputError(argument, " has no effect without ", Argument("subject"), ".")
