"""Prior scales, by kind of term or for single terms."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from bayesmodels import checks
from bayesmodels.design.formula import Formula, Term, label
from bayesmodels.design.matrices import COVARIATES
from bayesmodels.errors import Argument, InputError

# By kind ("fixed", "random", "covariates"), or by a term's name or its tuple of columns.
type GivenScales = Mapping[str, float] | Mapping[str | Term, float]

DEFAULTS = {"fixed": 0.5, "random": 1.0, "covariates": math.sqrt(2) / 4}
_KINDS = {"fixed": "fixed effects", "random": "random effects", "covariates": "covariates"}


def checked_scale(name: str, value: object) -> float:
    return checks.between(name, checks.positive(name, value), 1e-4, 1e4)


@dataclass(frozen=True, eq=False)
class Scales:
    """The scale of each factor term and random term, and of `COVARIATES` together.

    Attributes
    ----------
    kinds : mapping
        The keys of `values`, by kind.
    known : Formula
        With the random terms among its terms.
    is_by_trial : bool
        Whether the defaults are those for single trials: the fixed scales are halved, and a random
        term that is absent from `values` has a half Student-t SD.
    """

    values: Mapping[Term, float]
    kinds: Mapping[str, Sequence[Term]]
    known: Formula
    is_by_trial: bool = False

    @classmethod
    def resolve(
        cls,
        given: GivenScales | None,
        formula: Formula,
        covariates: Collection[str] = (),
        random_terms: Sequence[Term] = (),
        *,
        inherited: bool = False,
        by_trial: bool = False,
    ) -> Scales:
        """Scales that are `inherited` from a larger design may name terms that this one lacks."""
        if not isinstance(given, Mapping | None):
            raise InputError(
                Argument("scales"),
                f" must be a mapping such as {{'fixed': 1}}, not {checks.shown(given)}.",
            )
        kinds = {
            "fixed": [term for term in formula.terms if not set(term) & set(covariates)],
            "random": list(random_terms),
            "covariates": [COVARIATES] if covariates else [],
        }
        variables = formula.variables + tuple(dict.fromkeys(term[0] for term in random_terms))
        known = Formula(formula.response, variables, (*formula.terms, *random_terms))
        values = {term: DEFAULTS[kind] for kind, terms in kinds.items() for term in terms}
        scales = cls(values, kinds, known, by_trial)
        named: dict[Term, float] = {}
        for key, value in (given or {}).items():
            scale = checked_scale(f"The scale of {key!r}", value)
            if inherited and not (key in values if isinstance(key, tuple) else kinds.get(key)):
                continue
            if key in kinds:
                values.update(dict.fromkeys(scales.keys_of(key, "scales"), scale))
            elif (term := known.term(key)) not in values:
                raise InputError(f"{label(term)} shares the scale of 'covariates'. Set that.")
            elif term in named:
                raise InputError(Argument("scales"), " names a term twice, in different spellings.")
            else:
                named[term] = scale
        values.update(named)
        is_given = {
            *named,
            *(term for kind in kinds if kind in (given or {}) for term in kinds[kind]),
        }
        for term in set(values) - is_given if by_trial else ():
            if term in kinds["random"]:
                del values[term]
            else:
                values[term] /= 2
        return scales

    @property
    def names_random(self) -> bool:
        """Whether any random term has Rouder's prior."""
        return any(term in self.values for term in self.kinds["random"])

    def key_of(self, term: Term) -> Term:
        return term if term in self.values or term in self.kinds["random"] else COVARIATES

    def keys_of(self, name: str, argument: str) -> Sequence[Term]:
        """Those of a kind, or that of one term."""
        if name not in self.kinds:
            return [self.key_of(self.known.term(name))]
        if not self.kinds[name]:
            raise InputError(
                Argument(argument), f" names {name!r}, but the design has no {_KINDS[name]}."
            )
        return self.kinds[name]

    def as_given(self, given: GivenScales | None) -> dict[str | Term, float]:
        """A user's scales with each term as a tuple, which a smaller design can look up."""
        return {
            key if key in self.kinds or isinstance(key, tuple) else self.known.term(key): float(
                value
            )
            for key, value in (given or {}).items()
        }

    def rescaled(self, keys: Sequence[Term], scale: float) -> dict[str | Term, float]:
        """With the first of some keys at a new scale, and the rest of them in proportion."""
        factor = checked_scale("scale", scale) / self.values[keys[0]]
        return {key or "covariates": self.values[key] * factor for key in keys}

    def name_of(self, keys: Sequence[Term]) -> str:
        """What `rescaled` sets, in words."""
        first = label(keys[0]) or "the covariates"
        return first + ", with the other terms' in proportion" * (len(keys) > 1)

    def __str__(self) -> str:
        return "; ".join([*self.of_terms(), "Jeffreys's prior on σ"])

    def of_terms(self) -> list[str]:
        """The priors of the fixed and random terms, in words."""
        phrases = []
        for kind, members in self.kinds.items():
            terms = [term for term in members if term in self.values]
            if terms == members and len({self.values[term] for term in terms}) == 1:
                phrases.append(f"{_KINDS[kind]} {self.values[terms[0]]:.4g}")
            else:
                phrases += [f"{label(term)} {self.values[term]:.4g}" for term in terms]
        text = f"Cauchy (g) priors with scales: {', '.join(phrases)}"
        if all(term in self.values for term in self.kinds["random"]):
            return [text]
        return [text, f"half Student-t(3, 0, 1) on each {'other ' * self.names_random}random SD"]
