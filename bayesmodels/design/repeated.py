"""Which factors vary within subjects, and whether the ids can be believed."""

from collections.abc import Mapping

import numpy as np

from bayesmodels import checks
from bayesmodels.data.factors import Factor, cell_codes, example_rows, varies_within
from bayesmodels.data.subjects import seems_renumbered
from bayesmodels.design.formula import Formula
from bayesmodels.design.predictors import Predictors
from bayesmodels.design.roles import Roles
from bayesmodels.errors import InputError, keyword


def subjects_of(labels: Mapping[str, Factor], formula: Formula, roles: Roles) -> Factor:
    """The subjects. One id in several groups of a factor declared `between` is several people."""
    ids = labels[str(roles.subject)]
    groups = [labels[name] for name in roles.between]
    codes, count = cell_codes([ids, *groups])
    if count == len(ids.levels):
        return ids
    others = [labels[n] for n in formula.variables if n in labels and n not in roles.between]
    _check_no_typo(ids, codes, [f for f in others if varies_within(ids, f.codes).any()])
    names = (
        " in ".join(str(factor.levels[factor.codes[row]]) for factor in (ids, *groups))
        for row in example_rows(codes, count)
    )
    return Factor(ids.name, tuple(names), codes)


def _check_no_typo(ids: Factor, people: np.ndarray, within: list[Factor]) -> None:
    """A mistyped group splits a few subjects into pieces that share no cell."""
    by_id, _ = cell_codes([ids, *within])
    is_split = varies_within(ids, people)
    pieces = Factor("", tuple(range(by_id.max() + 1)), by_id)
    if within and 2 * is_split.sum() < len(is_split) and not varies_within(pieces, people).any():
        culprits = [ids.levels[index] for index in is_split.nonzero()[0]]
        raise InputError(
            f"The rows of {ids.name} {checks.listed(culprits, 5)} are spread over several "
            "between-subject groups. Correct the typo."
        )


def check_within(predictors: Predictors, roles: Roles, given: Mapping[str, Factor] | None) -> None:
    """Refuse a factor whose role is in doubt. `given` has the factors before rows were dropped."""
    if (subject := predictors.subject) is None:
        return
    for name in (*roles.within, *roles.incomplete):
        if name not in predictors.within_subjects:
            raise InputError(
                f"{name!r} was declared a within-subject factor, but each level of "
                f"{subject.name!r} has only one level of it. Check the ids."
            )
    for name in predictors.within_subjects:
        if name not in roles.incomplete:
            _check_most_vary(subject, predictors.factors[name])
        is_declared = name in (*roles.within, *roles.incomplete)
        if not is_declared and given and seems_renumbered(given[subject.name], given[name]):
            raise InputError(
                f"The groups of {name!r} seem to reuse ids: just the highest values of "
                f"{subject.name!r} do not occur in all of them. If the groups are different "
                "people, name the factor in ",
                keyword("between"),
                "; if the others dropped out, in ",
                keyword("within"),
                " or, if most did, in ",
                keyword("incomplete"),
                ".",
            )


def _check_most_vary(subject: Factor, factor: Factor) -> None:
    varies = varies_within(subject, factor.codes)
    repeated = (np.bincount(subject.codes) > 1).sum()
    # Dropouts have one row, so they count against a factor only when they are most.
    if 2 * varies.sum() < repeated or 4 * varies.sum() < len(varies):
        culprits = [subject.levels[index] for index in varies.nonzero()[0]]
        raise InputError(
            f"{factor.name!r} varies within only {len(culprits):,} of the {len(varies):,} levels "
            f"of {subject.name!r}: {checks.listed(culprits, 5)}. Correct the typo or, if groups "
            "reuse ids, name the factor in ",
            keyword("between"),
            ". If the others dropped out, name it in ",
            keyword("incomplete"),
            ".",
        )
