"""The models that a formula spans: all that hold each interaction's lower-order terms."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from bayesmodels import checks, limits
from bayesmodels.design.formula import Formula, Term, is_part, label
from bayesmodels.errors import Argument, InputError, keyword
from bayesmodels.priors import Beta, Point
from bayesmodels.records import Floats, Inclusion, TermModels

type ModelPrior = Literal["uniform", "beta-binomial"] | Beta | Point

_MODEL_PRIORS: dict[str, Beta | Point] = {"uniform": Point(0.5), "beta-binomial": Beta(1, 1)}


def inclusion_prior(model_prior: ModelPrior) -> Beta | Point:
    """A prior over models, as the prior on each term's chance of being in."""
    if isinstance(model_prior, Beta) or (
        isinstance(model_prior, Point) and 0 < model_prior.value < 1
    ):
        return model_prior
    if isinstance(model_prior, str) and model_prior in _MODEL_PRIORS:
        return _MODEL_PRIORS[model_prior]
    raise InputError(
        Argument("model_prior"),
        " must be 'uniform', 'beta-binomial', or a Beta or Point prior on the chance "
        f"that a term is included, not {checks.shown(model_prior)}.",
    )


class ModelSpace:
    """Models are enumerated by extending, term after term, every model that allows the term.

    Attributes
    ----------
    membership : ndarray
        Boolean, (models, terms); smaller models first.
    names : list of str
    growth : list of ndarray
        For each term, which of the models enumerated before it were extended.
    order : ndarray
        Each row of `membership`'s position in that enumeration.
    """

    def __init__(self, formula: Formula, keep: Collection[str], limit: int) -> None:
        self.formula, self.keep, terms = formula, tuple(keep), formula.terms
        self._below = np.array(
            [[low != high and is_part(low, high) for low in terms] for high in terms]
        )
        named = {term for spelling in keep for term in formula.terms_in(spelling)}
        self.kept = np.array([any(is_part(term, other) for other in named) for term in terms])
        if self.kept.all():
            raise InputError(Argument("keep"), " holds every term, which leaves nothing to test.")
        free_main_effects = sum(len(term) == 1 for term in terms) - sum(
            len(term) == 1 for term, kept in zip(terms, self.kept, strict=True) if kept
        )
        way_out = (
            "Drop terms from the formula, or hold some in every model with ",
            keyword("keep"),
            ".",
        )
        limits.within(2**free_main_effects, limit, "models or more", *way_out)
        membership, names, self.growth = np.zeros((1, len(terms)), dtype=bool), [""], []
        for index, term in enumerate(terms):
            extended = membership[:, self._below[index]].all(axis=1).nonzero()[0]
            staying = 0 if self.kept[index] else len(names)
            limits.within(staying + len(extended), limit, "models or more", *way_out)
            larger = membership[extended]
            larger[:, index] = True
            membership = np.vstack([membership[:staying], larger])
            suffix = f" + {label(term)}"
            names = names[:staying] + [names[row] + suffix for row in extended.tolist()]
            self.growth.append(extended)
        self.order = np.argsort(membership.sum(axis=1), kind="stable")
        self.membership = membership[self.order]
        self.names = [names[row][3:] or "null" for row in self.order.tolist()]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def find(self, spelling: object) -> str:
        """The name of a model. Kept terms may be left unsaid."""
        chosen = self.formula.terms_in(spelling)
        row = self.kept | [term in chosen for term in self.formula.terms]
        if (lacking := self._below[row].any(axis=0) & ~row).any():
            needed = label(self.formula.terms[lacking.argmax()])
            raise InputError(f"There is no model {spelling!r}: its higher terms need {needed}.")
        return " + ".join(map(label, self._terms(row))) or "null"

    def _terms(self, row: np.ndarray) -> list[Term]:
        return [self.formula.terms[index] for index in row.nonzero()[0]]

    def terms_of(self, position: int) -> list[Term]:
        return self._terms(self.membership[position])

    def prior_weights(self, inclusion: Beta | Point) -> Floats:
        included = self.membership.sum(axis=1) - self.kept.sum()
        excluded = (~self.kept).sum() - included
        if isinstance(inclusion, Point):
            log_weights = included * special.logit(inclusion.value)
        else:
            log_weights = special.betaln(inclusion.a + included, inclusion.b + excluded)
        return np.exp(log_weights - log_weights.max())

    def term_comparisons(self, models: Inclusion) -> dict[str, TermModels]:
        """For each term that is not kept, the models with it and those without."""
        rows = {}
        for index in (~self.kept).nonzero()[0]:
            present = self.membership[:, index]
            eligible = np.ones(len(present), dtype=bool)
            if models == "matched":
                eligible &= self.membership[:, self._below[index]].all(axis=1)
                eligible &= ~self.membership[:, self._below[:, index]].any(axis=1)
            sides = (eligible & present).nonzero()[0], (eligible & ~present).nonzero()[0]
            if len(sides[0]) == len(sides[1]) == 1:
                text = f"{self.names[sides[0][0]]} over {self.names[sides[1][0]]}"
            elif models == "matched":
                text = f"{len(sides[0]):,} models with it over the same without it"
            else:
                text = (
                    f"all models with it ({len(sides[0]):,}) over all without ({len(sides[1]):,})"
                )
            rows[label(self.formula.terms[index])] = TermModels(*sides, text)
        return rows
