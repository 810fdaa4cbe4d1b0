"""Names of variables and dimensions that are safe in PyMC, xarray and netCDF."""

from __future__ import annotations

import numbers
import re
from collections.abc import Hashable, Sequence
from typing import Any

from bayesmodels.data.factors import Factor, Level
from bayesmodels.design.coding import contrasts, kronecker
from bayesmodels.design.predictors import Predictors

_RESERVED = {
    "chain", "draw", "sample", "observation", "mu", "sigma", "y", "contrasts", "contrast",
    "covariate", "model", "hypothesis", "column", "row", "summary", "kind", "group",
    "variable", "label", "mu_standardised", "log_sigma_standardised",
    "threshold", "thresholds", "dispersion",
}  # fmt: skip
_PREFIXES = ("effect_", "theta_", "slope_", "sd_", "g_", "basis_", "covariates")


class Names:
    """Gives each column a plain word of its own, and records the coordinates that it uses."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._words: dict[Hashable, str] = {}
        self._factors: dict[str, Factor] = {}
        self.coords: dict[str, Sequence[Level]] = {}
        for name in columns:
            self._word(name, name)

    @classmethod
    def of(cls, predictors: Predictors) -> Names:
        groupings = (grouping.name for grouping in predictors.groupings)
        slopes = (name for term in predictors.random_terms for name in term.term)
        names = cls([*predictors.formula.variables, *groupings, *slopes])
        names._factors.update(predictors.factors)
        return names

    def effect(self, predictors: Predictors, term: tuple[str, ...]) -> str:
        """The variable that holds a fixed term in the data's units."""
        return self.variable("slope" if predictors.has_covariate(term) else "effect", term)

    def _word(self, key: Hashable, text: str) -> str:
        if key not in self._words:
            word = re.sub(r"\W", "_", text).strip("_") or "column"
            word = f"column_{word}" if word.startswith(_PREFIXES) else word
            while word in self._words.values():
                word += "_"
            self._words[key] = word
        return self._words[key]

    def variable(self, prefix: str, term: Sequence[str]) -> str:
        return f"{prefix}_{':'.join(self._words[name] for name in term) or 'covariates'}"

    def dimension(self, factor: Factor) -> str:
        """A factor with tied levels gets a dimension apart from the one it was made of."""
        first = self._factors.setdefault(factor.name, factor) is factor
        word = self._word(factor.name if first else factor, factor.name)
        word = f"{word}:level" if word in _RESERVED else word
        numeric = all(
            isinstance(x, numbers.Real) and not isinstance(x, bool) for x in factor.levels
        )
        self.coords[word] = list(factor.levels) if numeric else [str(x) for x in factor.levels]
        return word

    def basis(self, term: Sequence[str] | None, size: int) -> str:
        """The dimension along a term's free coefficients or, for None, along free contrasts."""
        name = "contrast" if term is None else self.variable("basis", term)
        self.coords[name] = range(size)
        return name


def by_level(coefficients: Any, factors: Sequence[Factor], leading: Sequence[int] = ()) -> Any:
    """Sum-to-zero effects, one axis a factor, from coefficients along the last axis."""
    shape = [len(factor.levels) for factor in factors]
    basis = kronecker(map(contrasts, shape))
    return (coefficients @ basis.T).reshape((*leading, *shape))
