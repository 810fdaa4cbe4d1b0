"""The data of a model, and whether two models have the same."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pymc as pm
from numpy.typing import NDArray
from pytensor.graph import Variable

from bayesmodels.errors import InputError
from bayesmodels.graph.densities import own_nodes
from bayesmodels.graph.layout import evaluated
from bayesmodels.graph.roles import ModelRoles, parameters_of

COUNTS_OF_TRIALS = tuple(
    each.rv_type for each in (pm.Binomial, pm.BetaBinomial, pm.Multinomial, pm.DirichletMultinomial)
)


def observed_values(model: pm.Model, variable: Variable) -> NDArray:
    return evaluated(model.rvs_to_values[variable])


def trials_of(model: pm.Model, variable: Variable) -> Variable | None:
    """The number of trials, if the variable counts outcomes among trials."""
    for node in own_nodes(model, variable):
        if isinstance(node.op, COUNTS_OF_TRIALS):
            return node.op.dist_params(node)[0]
    return None


@dataclass(frozen=True)
class _Data:
    sizes: list[int]
    values: NDArray
    discrete: int
    trials: float | None

    @classmethod
    def of(cls, model: pm.Model) -> "_Data":
        variables = sorted(model.observed_RVs, key=lambda variable: variable.name)
        arrays = [observed_values(model, variable) for variable in variables]
        counts = [trials_of(model, variable) for variable in variables]
        known = all(count is not None and not parameters_of(model, [count]) for count in counts)
        return cls(
            sizes=sorted(array.size for array in arrays),
            values=np.concatenate([np.empty(0), *(array.ravel() for array in arrays)]),
            discrete=sum(array.size for array in arrays if array.dtype.kind != "f"),
            trials=sum(evaluated(n).mean() * a.size for n, a in zip(counts, arrays, strict=True))
            if known
            else None,
        )

    def difference(self, other: "_Data") -> str:
        if len(self.values) != len(other.values):
            return f"they observe {len(self.values):,} and {len(other.values):,} values"
        # Data that are split among several variables have no one order.
        arrange = np.asarray if len(self.sizes) == len(other.sizes) == 1 else np.sort
        if not np.allclose(arrange(self.values), arrange(other.values), rtol=1e-14, atol=0):
            return (
                "their observed values differ, or are in another order. To model a transform of "
                "the data, observe the same values under a distribution such as pm.LogNormal"
            )
        if self.discrete != other.discrete:
            return (
                "one gives the data a probability and the other a density. Use discrete "
                "distributions in both, or continuous ones in both"
            )
        if self.trials and other.trials and not np.isclose(self.trials, other.trials, rtol=1e-12):
            return "their numbers of trials differ"
        return ""


def check_same_data(models: Mapping[str, pm.Model], roles: Mapping[str, ModelRoles]) -> None:
    """Refuse models of different data. What a potential holds can't be seen."""
    data = {
        name: _Data.of(model)
        for name, model in models.items()
        if model.observed_RVs or not roles[name].likelihood
    }
    for name, other in list(data.items())[1:]:
        first = next(iter(data))
        if difference := data[first].difference(other):
            raise InputError(
                f"The models {first!r} and {name!r} are not of the same observed data: "
                f"{difference}."
            )


def check_same_improper_priors(
    models: Mapping[str, pm.Model], roles: Mapping[str, ModelRoles]
) -> None:
    """Refuse improper priors whose arbitrary constants wouldn't cancel."""
    first, *others = models
    kinds = {name: _improper_priors(model, roles[name]) for name, model in models.items()}
    for name in others:
        (variables, heights), (other_variables, other_heights) = kinds[first], kinds[name]
        if variables != other_variables or not np.allclose(heights, other_heights, equal_nan=True):
            raise InputError(
                f"The shared priors of {first!r} and {name!r} differ in distribution, shape or "
                "potentials, so their Bayes factor is arbitrary. Make them the same, or proper."
            )


def _improper_priors(model: pm.Model, roles: ModelRoles) -> tuple[dict[str, tuple], list[float]]:
    """What each flat variable is, and the log of their potentials at a few places."""
    shapes = model.eval_rv_shapes()
    variables = {
        each.name: (type(each.owner.op), shapes[each.name], model.rvs_to_values[each].name)
        for each in roles.flat
    }
    heights = []
    for value in (0.7, 1900.0, -1.3):
        place = {each: np.full(shapes[each.name], value) for each in roles.flat}
        with np.errstate(all="ignore"):
            heights.append(sum(float(evaluated(term, place).sum()) for term in roles.measure))
    return variables, heights
