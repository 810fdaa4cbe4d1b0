"""Prior scales, by kind of term or for single terms."""

import math
from collections.abc import Mapping, Sequence

from bayesmodels import checks
from bayesmodels.design.formula import Formula, Term, label
from bayesmodels.design.matrices import COVARIATES
from bayesmodels.errors import InputError

DEFAULTS = {"fixed": 0.5, "random": 1.0, "covariates": math.sqrt(2) / 4}


def checked_scale(name: str, value: object) -> float:
    return checks.between(name, checks.positive(name, value), 1e-4, 1e4)


def resolve_scales(
    given: Mapping[str, float] | None,
    formula: Formula,
    covariates: Sequence[str] = (),
    random_terms: Sequence[Term] = (),
) -> dict[Term, float]:
    """The scale of each factor term and random term, and of `COVARIATES`."""
    if not isinstance(given, Mapping | None):
        raise InputError(
            f"scales must be a mapping such as {{'fixed': 1}}, not {checks.shown(given)}."
        )
    given = {
        key: checked_scale(f"The scale of {key!r}", value) for key, value in (given or {}).items()
    }
    kinds = {kind: given.pop(kind, default) for kind, default in DEFAULTS.items()}
    scales = {term: kinds["fixed"] for term in formula.terms if not set(term) & set(covariates)}
    scales |= dict.fromkeys(random_terms, kinds["random"])
    groupings = tuple(dict.fromkeys(term[0] for term in random_terms))
    known = Formula(
        formula.response, formula.variables + groupings, (*formula.terms, *random_terms)
    )
    named = {known.term(spelling): value for spelling, value in given.items()}
    if len(named) < len(given):
        raise InputError("scales names one term twice, in different spellings.")
    for term in named.keys() - scales.keys():
        raise InputError(f"{label(term)} shares the covariates' prior. Set scales['covariates'].")
    return scales | named | ({COVARIATES: kinds["covariates"]} if covariates else {})


def describe_scales(scales: Mapping[Term, float], random_terms: Sequence[Term] = ()) -> str:
    kinds = {
        "fixed effects": {t: s for t, s in scales.items() if t and t not in random_terms},
        "random effects": {t: s for t, s in scales.items() if t in random_terms},
        "covariates": {t: s for t, s in scales.items() if not t},
    }
    phrases = []
    for kind, members in kinds.items():
        if len(set(members.values())) == 1:
            phrases.append(f"{kind} {next(iter(members.values())):.4g}")
        else:
            phrases += [f"{label(term)} {scale:.4g}" for term, scale in members.items()]
    return f"Cauchy (g) priors with scales: {', '.join(phrases)}; Jeffreys's prior on σ"


def leading_scale(scales: Mapping[Term, float], random_terms: Sequence[Term] = ()) -> float:
    """The first fixed term's scale, or else the covariates'."""
    return next(scale for term, scale in scales.items() if term not in random_terms)


def rescaled(
    scales: Mapping[Term, float], scale: float, random_terms: Sequence[Term] = ()
) -> dict[Term, float]:
    """Every tested term's scale in proportion. Random terms are nuisance, and keep theirs."""
    factor = checked_scale("scale", scale) / leading_scale(scales, random_terms)
    return {term: s if term in random_terms else s * factor for term, s in scales.items()}
