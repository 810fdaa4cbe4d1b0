"""What each part of a PyMC model means for its evidence, and which models have none."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import pymc as pm
from pymc.data import MinibatchOp
from pymc.distributions.simulator import SimulatorRV
from pymc.util import UNSET
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph import Variable
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors

from bayesmodels import checks
from bayesmodels.errors import InputError, at
from bayesmodels.graph.densities import (
    FLAT,
    check_has_constant,
    check_has_density,
    is_computed,
    is_normalised,
    own_operations,
)


@dataclass(frozen=True)
class ModelRoles:
    """The parts of a model, sorted by how they enter the evidence.

    Attributes
    ----------
    flat
        Free variables with an improper prior.
    shaped
        Flat variables that aren't shared, so that a prior potential must make them proper.
    likelihood
        Observed variables, and potentials that are data terms.
    measure
        Prior potentials on flat variables alone, such as Jeffreys's 1/σ.
    constraints
        The other prior potentials.
    unnormalised
        Proper free variables whose density may not integrate to 1.
    unproven
        Observed variables whose density may not.
    """

    flat: tuple[Variable, ...]
    shaped: tuple[Variable, ...]
    likelihood: tuple[Variable, ...]
    measure: tuple[Variable, ...]
    constraints: tuple[Variable, ...]
    unnormalised: tuple[Variable, ...]
    unproven: tuple[Variable, ...]


def naming(name: str | None) -> AbstractContextManager[None]:
    """Errors raised inside say which model they concern."""
    return nullcontext() if name is None else at(f"Model {checks.shown(name)}")


def check_model(model: object) -> None:
    if not isinstance(model, pm.Model):
        raise InputError(f"model must be a pm.Model or a Bambi model, not {checks.shown(model)}.")


def parameters_of(model: pm.Model, terms: Iterable[Variable]) -> list[Variable]:
    """The free variables that the terms are or depend on, in the model's order."""
    found = set(ancestors(terms))
    return [variable for variable in model.free_RVs if variable in found]


def direct_parameters(model: pm.Model, term: Variable) -> list[Variable]:
    """The free variables that enter a term other than through another random variable."""
    inputs = term.owner.inputs if term in model.basic_RVs else [term]
    found = set(ancestors(inputs, blockers=model.basic_RVs))
    return [variable for variable in model.free_RVs if variable in found]


def flat_variables(model: pm.Model) -> list[Variable]:
    return [
        variable
        for variable in model.free_RVs
        if any(isinstance(op, FLAT) for op in own_operations(model, variable))
    ]


def sort_potentials(
    model: pm.Model, potentials: Mapping[str, str] | None
) -> tuple[list[Variable], list[Variable]]:
    """The potentials that belong to the prior, and those that belong to the likelihood."""
    potentials = {} if potentials is None else potentials
    if not isinstance(potentials, Mapping) or any(
        role not in ("prior", "likelihood") for role in potentials.values()
    ):
        raise InputError(
            f"potentials must map names to 'prior' or 'likelihood', but it is {potentials!r}."
        )
    for potential in model.potentials:
        if potential.name not in potentials:
            raise InputError(
                f"The potential {potential.name!r} could be a constraint on the prior or a data "
                f"term, and the evidence differs. Pass potentials={{{potential.name!r}: 'prior'}} "
                f"or potentials={{{potential.name!r}: 'likelihood'}}."
            )
    return (
        [term for term in model.potentials if potentials[term.name] == "prior"],
        [term for term in model.potentials if potentials[term.name] == "likelihood"],
    )


def constraints_among(
    model: pm.Model, prior_terms: Iterable[Variable], shaped: Iterable[Variable] = ()
) -> list[Variable]:
    """The prior potentials but those on flat variables alone, such as Jeffreys's 1/σ."""
    flat = set(flat_variables(model)).difference(shaped)
    return [
        term
        for term in prior_terms
        if not (parameters := set(parameters_of(model, [term]))) or not parameters <= flat
    ]


def check_likelihood_is_exact(model: pm.Model) -> None:
    observations = [model.rvs_to_values[variable] for variable in model.observed_RVs]
    for part in ancestors([*model.basic_RVs, *model.potentials, *observations]):
        op = part.owner and part.owner.op
        if isinstance(op, MinibatchOp | MinibatchRandomVariable):
            raise InputError(
                "The model uses pm.Minibatch or total_size, so its likelihood is only an "
                "estimate. Observe all the data."
            )
        if isinstance(op, SimulatorRV):
            raise InputError(
                "The model uses pm.Simulator, which has no likelihood to integrate. "
                "Use a distribution with a log density."
            )


def improper(names: list[str]) -> InputError:
    return InputError(
        f"The evidence is undefined, because the prior of {', '.join(map(repr, names))} is "
        "improper. Use a proper prior or, if every model in the comparison has the same improper "
        f"one, pass shared={names!r}."
    )


def assign_roles(
    model: pm.Model, potentials: Mapping[str, str] | None, shared: Collection[str]
) -> ModelRoles:
    """Sort the parts of a model, or raise `InputError` if its evidence is undefined."""
    check_model(model)
    if isinstance(shared, str) or not isinstance(shared, Collection):
        raise InputError(f"shared must be a list of variable names, not {checks.shown(shared)}.")
    check_likelihood_is_exact(model)
    prior_terms, data_terms = sort_potentials(model, potentials)
    flat = [variable for variable in flat_variables(model) if variable.name in shared]
    shaped = [variable for variable in flat_variables(model) if variable not in flat]
    in_potentials = {each for term in prior_terms for each in direct_parameters(model, term)}
    if not in_potentials.issuperset(shaped):
        raise improper([variable.name for variable in shaped if variable not in in_potentials])
    proper = [variable for variable in model.free_RVs if variable not in (*flat, *shaped)]
    for variable in proper:
        check_has_constant(model, variable)
        check_has_density(model, variable)
    constraints = constraints_among(model, prior_terms, shaped)
    return ModelRoles(
        flat=tuple(flat),
        shaped=tuple(shaped),
        likelihood=(*model.observed_RVs, *data_terms),
        measure=tuple(term for term in prior_terms if term not in constraints),
        constraints=tuple(constraints),
        unnormalised=tuple(variable for variable in proper if _may_lack_mass(model, variable)),
        unproven=tuple(unproven_likelihoods(model, potentials)),
    )


def check_declarations(
    models: Mapping[str, pm.Model],
    potentials: Mapping[str, str] | None,
    shared: Collection[str] | None,
) -> dict[str, ModelRoles]:
    """`assign_roles` for each model. Every potential must occur in one of them.

    Every `shared` name must be flat in all. With None, each may have any flat variables.
    """
    roles = {}
    for name, model in models.items():
        with naming(name if len(models) > 1 else None):
            check_model(model)
            allowed = [each.name for each in flat_variables(model)] if shared is None else shared
            roles[name] = assign_roles(model, potentials, allowed)
            for each in allowed:
                if each not in [variable.name for variable in roles[name].flat]:
                    raise InputError(
                        f"shared names {checks.shown(each)}, which has no improper prior in this "
                        "model. Name only pm.Flat or pm.HalfFlat variables that all models have."
                    )
    known = dict.fromkeys(term.name for model in models.values() for term in model.potentials)
    observed = {variable.name for model in models.values() for variable in model.observed_RVs}
    for each, role in (potentials or {}).items():
        if each not in known and not (each in observed and role == "likelihood"):
            raise InputError(
                f"potentials names {checks.shown(each)}, but the potentials are: "
                f"{checks.listed(known) or 'none'}."
            )
    return roles


def unproven_likelihoods(model: pm.Model, potentials: Mapping[str, str] | None) -> list[Variable]:
    """The observed variables whose mass has to be measured. Those that have none are refused.

    The user vouches for any that `potentials` calls a likelihood.
    """
    doubted = [v for v in model.observed_RVs if (potentials or {}).get(v.name) != "likelihood"]
    for variable in doubted:
        check_has_constant(model, variable)
    return [variable for variable in doubted if not is_normalised(model, variable)]


def _may_lack_mass(model: pm.Model, variable: Variable) -> bool:
    # Any transform but the distribution's own may leave out part of its support.
    if not is_normalised(model, variable) or has_own_transform(model, variable):
        return True
    # With no hyperparameters, its mass is cheap to measure.
    return is_computed(model, variable) and not direct_parameters(model, variable)


def has_own_transform(model: pm.Model, variable: Variable) -> bool:
    """Whether the user gave the variable another transform than its default."""
    transform = model.rvs_to_transforms[variable]
    if transform is None:
        return False
    blank = pm.Model(model=None)
    blank.create_value_var(variable, transform=UNSET, default_transform=UNSET)
    default = blank.rvs_to_transforms[variable]
    if type(transform) is not type(default):
        return True
    value, inputs = model.rvs_to_values[variable], variable.owner.inputs
    return not equal_computations(
        [transform.backward(value, *inputs)], [default.backward(value, *inputs)]
    )
