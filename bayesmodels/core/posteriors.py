"""What follows from the posterior draws of a comparison. PyMC and ArviZ load only when needed."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.core import findings
from bayesmodels.core.effects import effects_table
from bayesmodels.core.scores import Scores
from bayesmodels.errors import Argument, InputError, if_applicable
from bayesmodels.records import Predictive, Seed
from bayesmodels.reporting.digest import QUANTILES, Estimate, encoded
from bayesmodels.reporting.values import strict

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from bayesmodels.reporting.verdicts import Diagnostics

type Names = str | Sequence[str] | None

MOST_DRAWS = 10_000_000
# How many of the most probable hypotheses are summarised unless others are named.
BEST = 5
# With fewer draws, no predictive p value could be small enough to raise an alarm.
_FEWEST_CHECKED = 400
_HELD_OUT_DRAWS = 2000
_MOST_ESTIMATES = 6
_ESTIMATE_VALUES = 2_000_000


def tree(
    scores: Scores,
    name: str,
    draws: int = 1000,
    chains: int = 4,
    sampler: str = "auto",
    random_seed: Seed = None,
    **nuts_options: object,
) -> xr.DataTree:
    name = scores.models.resolve(name)
    draws, chains = checks.count("draws", draws, 1), checks.count("chains", chains, 1)
    limits.within(draws * chains, MOST_DRAWS, "draws")
    use_nuts = checks.choice("sampler", sampler, ("auto", "nuts")) == "nuts"
    if nuts_options and not use_nuts:
        given = checks.listed(nuts_options)
        raise InputError("Only ", Argument("sampler", "nuts"), f" takes {given}.")
    scores.require_evidence(", and so has no posterior.")
    if scores.evidences[name].log == -math.inf:
        raise InputError(f"The data are impossible under {name!r}, so it has no posterior.")
    seed = scores.random_seed if random_seed is None else checks.seed(random_seed)

    if not use_nuts and (saved := scores.models[name].saved_posterior()) is not None:
        return saved

    from bayesmodels.posterior.sampling import posterior_tree

    nuts, run = nuts_options if use_nuts else None, scores.runs.get(name)
    rng = np.random.default_rng(seed)
    model, parameters = scores.models[name], scores.description.parameters
    return posterior_tree(model, name, parameters, chains, draws, rng, nuts=nuts, run=run)


def steady_tree(scores: Scores, name: str, **options: Any) -> xr.DataTree:
    """`tree` with a fixed seed if there is none, so that a verdict or a report repeats."""
    if options.get("random_seed") is None and scores.random_seed is None:
        options["random_seed"] = 0
    return tree(scores, name, **options)


def chosen(scores: Scores, names: Names) -> list[str]:
    """The named hypotheses, or the most probable few that have a posterior."""
    if names is None:
        return [n for n in scores.ranked()[:BEST] if scores.evidences[n].log != -math.inf]
    names = [names] if isinstance(names, str) else names
    if not len(names):
        raise InputError(Argument("names"), " must hold at least one hypothesis.")
    return list(dict.fromkeys(map(scores.models.resolve, names)))


def estimable(scores: Scores, name: str | None = None) -> str:
    """The named hypothesis, or the most probable one that leaves something to estimate."""
    if name is not None:
        return scores.models.resolve(name)
    best = chosen(scores, None)
    free = (n for n in best if n not in ("H0", "null") and scores.models[n].has_estimate)
    return next(free, best[0])


def summary(
    scores: Scores, names: Names, var_names: Names, prob: float, kind: str, **options: Any
) -> pd.DataFrame:
    import pandas as pd

    from bayesmodels.posterior.summary import chosen_variables, summarise

    var_names = [var_names] if isinstance(var_names, str) else var_names
    tables, known = {}, set[str]()
    for name in chosen(scores, names):
        posterior = steady_tree(scores, name, **options)["posterior"].to_dataset()
        known.update(map(str, posterior))
        if variables := chosen_variables(posterior, scores.description.parameters, var_names):
            tables[name] = summarise(posterior, variables, prob, kind)
    for variable in var_names or ():
        if variable not in known:
            raise checks.unknown("variable", variable, sorted(known))
    return pd.concat(tables, names=["hypothesis"])


def diagnostics(scores: Scores, names: Names, most: int, **options: Any) -> Diagnostics:
    import pandas as pd

    from bayesmodels.posterior.diagnostics import diagnose
    from bayesmodels.reporting.verdicts import Diagnostics

    checks.count("most_observations", most)
    defaults = {"draws": 1000, "chains": 4}
    size = math.prod(checks.count(key, options.get(key, n), 1) for key, n in defaults.items())
    if size < _FEWEST_CHECKED:
        raise InputError(f"diagnostics() needs {_FEWEST_CHECKED} draws in all, not {size}.")
    rows = {}
    for name in chosen(scores, names):
        model, draws = scores.models[name], steady_tree(scores, name, **options)
        about = scores.description.parameters, if_applicable(model.observation_groups), most
        rows[name] = diagnose(
            draws, scores.evidences[name], *about, model.fit_can_be_checked, model.discrepancies()
        )
    return Diagnostics(list(rows.values()), index=pd.Index(rows, name="hypothesis"))


def _held_out(scores: Scores, name: str, grouping: str, seed: Seed) -> xr.DataTree:
    """A tree whose observations are the grouping's levels."""
    import xarray as xr

    scores.require_evidence(", and so has no posterior.")
    rng = np.random.default_rng(scores.random_seed or 0 if seed is None else checks.seed(seed))
    values = scores.models[name].held_out(grouping, _HELD_OUT_DRAWS, rng)
    terms = xr.Dataset({"level": (("chain", "draw", "observation"), values[None])})
    return xr.DataTree.from_dict({"log_likelihood": terms})


def criteria(
    scores: Scores, table: pd.DataFrame, names: Names, seed: Seed, leave_out: str | None
) -> pd.DataFrame:
    """Some columns of the summary `table`, with leave-one-out cross-validation beside them."""
    from bayesmodels.posterior.cross_validation import loo_table

    best = chosen(scores, names)
    trees = {
        name: steady_tree(scores, name, random_seed=seed)
        if leave_out is None
        else _held_out(scores, name, leave_out, seed)
        for name in best
    }
    table = table.loc[best].assign(
        log_bf=[scores.log_bf(name, best[0]) for name in best],
        bic_log_bf=[scores.bic_log_bf(name, best[0]) for name in best],
    )
    columns = ["log_evidence", "se", "log_bf", "posterior_prob", "bic", "bic_log_bf"]
    loo = loo_table(trees, {name: scores.evidences[name].log for name in best})
    if not scores.models[best[0]].fit_can_be_checked:
        loo = (loo.drop(columns="loo_note") * math.nan).assign(loo_note="that needs the raw data")
    return table[columns].join(loo)


def archived(
    scores: Scores, table: pd.DataFrame, names: Names, complete: bool, **options: Any
) -> xr.DataTree:
    from bayesmodels.posterior.archive import archive

    tables = {"summary": table}
    if (effects := if_applicable(effects_table, scores, "matched")) is not None:
        tables["effects"] = effects
    held = chosen(scores, names) if scores.has_evidence else []
    trees = {name: steady_tree(scores, name, **options) for name in held}
    description, observed = scores.description, if_applicable(scores.test.descriptives)
    about = findings.about(scores) | {
        "parameters": description.parameters,
        "sentences": description.in_prose(),
        "descriptives": None if observed is None else strict(observed.to_dict("tight")),
        "digest": encoded(scores.digest),
        "builds_on": [scores.builds_on],
    }
    return archive(about, tables, trees, checks.flag("complete", complete))


def estimate_draws(scores: Scores, name: str) -> int:
    """Many, unless each is large. The paragraph and the page's table share them."""
    posterior = steady_tree(scores, name, draws=1, chains=1)["posterior"]
    width = sum(array.size for array in posterior.data_vars.values())
    return min(max(_ESTIMATE_VALUES // width, 1000), 5000)


def main_summary(scores: Scores, name: str) -> pd.DataFrame:
    """Of the variables that the test names or, if it names none, of its scalars.

    So the effects of single subjects or items are never listed.
    """
    from bayesmodels.posterior.summary import main_variables, summarise

    drawn = steady_tree(scores, name, draws=estimate_draws(scores, name))
    posterior = drawn["posterior"].to_dataset()
    main = main_variables(posterior, parameters := scores.description.parameters)
    return summarise(posterior, [variable for variable in main if variable in parameters] or main)


def estimates(scores: Scores, name: str) -> list[Estimate]:
    """Medians with 95% intervals: exact where the densities are, or else from draws."""
    if not scores.has_evidence:
        return []
    if exact := if_applicable(scores.models[name].densities):
        return [Estimate(exact.symbol, *exact.quantile(QUANTILES).tolist())]

    from bayesmodels.posterior.summary import leading_draws

    draws = estimate_draws(scores, name)
    posterior = steady_tree(scores, name, draws=draws)["posterior"].to_dataset()
    main = scores.description.parameters or list(map(str, posterior))
    found = leading_draws(posterior, main, _MOST_ESTIMATES)
    return [Estimate.from_draws(label, values) for label, values in found.items()]


def predictions(scores: Scores, names: Names) -> Mapping[str, Predictive]:
    """Exact where the model has them, and otherwise simulated from its prior."""
    scores.require_evidence(", and so has no predictions.")

    def simulated(name: str) -> Predictive:
        from bayesmodels.posterior.prediction import simulated_predictive
        from bayesmodels.posterior.sampling import prior_tree

        return simulated_predictive(prior_tree(scores.models[name], name, scores.random_seed or 0))

    shown = scores.names if names is None and len(scores.names) <= BEST else chosen(scores, names)
    return {n: if_applicable(scores.models[n].predictive) or simulated(n) for n in shown}
