"""From probabilities to actions."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.errors import InputError


@dataclass(frozen=True)
class Decision:
    """The `action` with the highest expected utility (the first, in a tie), and all of them.

    Examples
    --------
    >>> gains = {"bet": {"H0": -1, "H1": 3}, "pass": {"H0": 0, "H1": 0}}
    >>> dict(bm.weigh.decide({"H0": 0.5, "H1": 0.5}, gains).expected_utilities)
    {'bet': 1.0, 'pass': 0.0}
    """

    action: str
    expected_utilities: Mapping[str, float]


def _probabilities(beliefs: Comparison | Mapping[str, float]) -> dict[str, float]:
    if isinstance(beliefs, Comparison):
        values = beliefs.posterior_probs if beliefs.has_evidence else beliefs.bic_posterior_probs
        return dict(zip(beliefs.names, values.tolist(), strict=True))
    if not hasattr(beliefs, "items"):
        raise InputError(
            "beliefs must be a comparison, or map hypotheses to probabilities, "
            f"not {checks.shown(beliefs)}."
        )
    given = {name: checks.between("A probability", p, 0, 1) for name, p in beliefs.items()}
    if abs((total := math.fsum(given.values())) - 1) > 1e-6:
        raise InputError(f"The probabilities in beliefs must sum to 1, not {total:.7g}.")
    return given


def _expected(
    action: str,
    utilities: Mapping[str, float],
    probabilities: Mapping[str, float],
    resolve: Callable[[str], str],
) -> float:
    pairs = list(utilities.items()) if hasattr(utilities, "items") else []
    named = {resolve(name): utility for name, utility in pairs}
    if named.keys() != probabilities.keys() or len(named) < len(pairs):
        raise InputError(
            f"The action {action!r} needs one utility under each of "
            f"{checks.listed(probabilities)}, not {checks.shown(utilities)}."
        )
    return math.fsum(
        probabilities[name] * checks.finite(f"The utility of {action!r} under {name!r}", utility)
        for name, utility in named.items()
    )


def decide(
    beliefs: Comparison | Mapping[str, float], utilities: Mapping[str, Mapping[str, float]]
) -> Decision:
    """The action with the highest expected utility.

    Parameters
    ----------
    beliefs : Comparison, or mapping of str to float
        The hypotheses' probabilities. A comparison gives its posterior ones, by BIC if it
        holds nothing else.
    utilities : mapping
        For each action, its utility under each hypothesis.

    Examples
    --------
    >>> gains = {"bet": {"H0": -1, "H1": 3}, "pass": {"H0": 0, "H1": 0}}
    >>> bm.weigh.decide(bm.BinomialTest(9, 12).compare(), gains).action
    'bet'

    References
    ----------
    Etz, Goodman and Vandekerckhove (2020), Statistical inference in behavioral research.
    """
    probabilities = _probabilities(beliefs)
    actions = dict(utilities.items()) if hasattr(utilities, "items") else {}
    if not actions:
        raise InputError(
            "utilities must map actions to their utilities, such as "
            f"{{'treat': {{'H0': -1, 'H1': 5}}}}, not {checks.shown(utilities)}."
        )
    resolve = (
        beliefs.scores.models.resolve if isinstance(beliefs, Comparison) else lambda name: name
    )
    expected = {
        action: _expected(action, outcomes, probabilities, resolve)
        for action, outcomes in actions.items()
    }
    return Decision(max(expected, key=expected.__getitem__), expected)
