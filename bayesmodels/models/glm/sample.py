"""The complete rows of a GLM, with its response, its predictors and its random terms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.data.factors import Factor, Level, cell_codes, example_rows, varies_within
from bayesmodels.data.subjects import seems_renumbered, with_stray_rows
from bayesmodels.data.table import DataTable, complete_rows
from bayesmodels.design import screening
from bayesmodels.design.coding import Standardised
from bayesmodels.design.formula import label
from bayesmodels.design.mixed_formula import Bar, MixedFormula
from bayesmodels.design.predictors import Predictors
from bayesmodels.design.random_terms import RandomTerm
from bayesmodels.design.sample import LinearSample, in_order
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.glm.outcome import (
    Outcome,
    check_not_nearly_binary,
    check_one_scale,
    read_response,
)
from bayesmodels.records import Floats

_MOST_CORRELATED = 16


@dataclass(frozen=True, eq=False)
class MixedSample(LinearSample):
    """`response` is on the scale of η, less any offset, in a normal model; else it is unscaled."""

    formula: MixedFormula
    outcome: Outcome
    offset: Floats


def mixed_sample(
    formula: MixedFormula,
    table: DataTable,
    family: str | None,
    link: str | None,
    trials: str | None,
    factors: Sequence[str],
    levels: Mapping[str, Sequence[Level]],
) -> MixedSample:
    """Rows with a missing value in any column that is used are dropped, and counted."""
    name, variables = formula.fixed.response, formula.variables
    for factor in factors:
        if factor not in (*variables, *formula.ids):
            raise checks.unknown("predictor in the formula called", factor, variables)
    if trials == name:
        raise InputError(Argument("trials"), " must be another column than the response.")
    for factor in levels.keys() - {name, *variables}:
        raise checks.unknown("response or predictor called", factor, [name, *variables])
    ordered = {n: in_order(table.factor(n), order) for n, order in levels.items()}
    values, categories = read_response(table, name, family, trials is not None, ordered.get(name))
    as_labels = (*factors, *formula.ids, *levels)
    measured = [n for n in variables if n not in as_labels and table.holds_numbers(n)]
    numbers = {n: table.numbers(n) for n in (*measured, *formula.offsets, trials) if n is not None}
    labels = {
        n: ordered.get(n) or table.factor(n)
        for n in (*variables, *formula.ids)
        if n not in measured
    }
    for guessed in variables:
        if guessed not in (*as_labels, *measured) and not table.is_categorical(guessed):
            screening.check_not_stray_text(labels[guessed])
    if not table.is_selection:
        _check_ids(formula, labels)
    faults = {f"without {n}": np.isnan(v) for n, v in ({name: values} | numbers).items()}
    faults |= {f"without {n}": factor.codes < 0 for n, factor in labels.items()}
    if trials is not None:
        faults["with no trials"] = (numbers[trials] == 0) & (values == 0)
    complete, rows = complete_rows(table.size, faults)
    if rows.used < 2:
        raise InputError(f"Too few values: {rows}.")
    used = complete.nonzero()[0]
    totals = None if trials is None else numbers[trials][used]
    if family is None and trials is None and not table.is_selection:
        check_not_nearly_binary(name, values[used])
    if family == "ordinal" and not (categories or table.is_selection):
        check_one_scale(name, values[used])
    outcome = Outcome.of(name, values[used], categories, totals, family, link)
    offset = sum((numbers[n][used] for n in formula.offsets), np.zeros(len(used)))
    if outcome.is_normal:
        raw = np.log(outcome.values) if outcome.family == "lognormal" else outcome.values
        response = Standardised.of(raw - offset, name)
    else:
        response = Standardised(outcome.values, outcome.values, 0.0, 1.0)
    covariates = {n: _by_trial(numbers[n][used], n, outcome.trials) for n in measured}
    predictors = _predictors(
        formula, len(used), covariates, {n: f.select(used) for n, f in labels.items()}
    )
    predictors.check_estimable(int(outcome.trials.sum()))
    targets = np.arange(len(used))
    return MixedSample(predictors, response, rows, used, targets, "", formula, outcome, offset)


def _check_ids(formula: MixedFormula, labels: Mapping[str, Factor]) -> None:
    """Groups that each number their people from 1 would pass for the same people, and a slip in a
    group's label for an effect within them."""
    single = [bar for bar in formula.bars if len(bar.grouping) == 1]
    for (ids,) in dict.fromkeys(bar.grouping for bar in single):
        slopes = {n for bar in single if bar.grouping == (ids,) for t in bar.terms for n in t}
        for name in (n for n in formula.fixed.variables if n in labels.keys() - slopes):
            if strays := with_stray_rows(labels[ids], labels[name]):
                raise InputError(
                    f"Each {ids!r} has one level of {name!r}, but for a single row of "
                    f"{checks.listed(strays, 5)}. Correct the typo or, if it is none, add a random "
                    f"slope for {name!r}."
                )
            if seems_renumbered(labels[ids], labels[name]):
                raise InputError(
                    f"The groups of {name!r} seem to reuse ids: just the highest values of "
                    f"{ids!r} do not occur in all of them. If they share no members, group by "
                    f"{label((name, ids))}. If the others dropped out, add a random slope "
                    f"for {name!r}."
                )


def _by_trial(values: Floats, name: str, trials: Floats) -> Standardised:
    """Standardised over trials, so that counts give the same model as their 0/1 rows."""
    own = Standardised.of(values, name)
    mean = float(np.average(own.z, weights=trials))
    sd = float(np.average((own.z - mean) ** 2, weights=trials) ** 0.5)
    return Standardised(values, (own.z - mean) / sd, own.centre + own.unit * mean, own.unit * sd)


def _grouping(parts: Sequence[Factor]) -> Factor:
    if len(parts) == 1:
        return parts[0]
    codes, count = cell_codes(parts)
    cells = example_rows(codes, count)
    levels = tuple(":".join(str(f.levels[f.codes[row]]) for f in parts) for row in cells)
    return Factor(":".join(part.name for part in parts), levels, codes)


def _predictors(
    formula: MixedFormula,
    size: int,
    covariates: Mapping[str, Standardised],
    labels: Mapping[str, Factor],
) -> Predictors:
    groupings: dict[frozenset[str], Factor] = {}
    random_terms: tuple[RandomTerm, ...] = ()
    correlated = []
    for bar in formula.bars:
        if set(bar.grouping) <= set(formula.fixed.variables) and len(bar.grouping) == 1:
            raise InputError(
                f"{label(bar.grouping)} is both a fixed term and a grouping. Drop one."
            )
        grouping = groupings.setdefault(
            frozenset(bar.grouping), _grouping([labels[n] for n in bar.grouping])
        )
        screening.check_levels(
            [grouping, *(labels[n] for t in bar.terms for n in t if n in labels)]
        )
        terms = [
            RandomTerm(
                grouping,
                t,
                [labels[n] for n in t if n in labels],
                [covariates[n] for n in t if n in covariates],
            )
            for t in bar.terms
        ]
        _check_slopes(bar, terms, random_terms)
        random_terms += tuple(terms)
        if bar.correlated and (width := sum(term.width for term in terms)) > 1:
            limits.within(width, _MOST_CORRELATED, "correlated effects a level", "Use || for |.")
            correlated.append(tuple(terms))
    sizes = []
    for grouping in groupings.values():
        width = sum(term.width for term in random_terms if term.grouping is grouping)
        limits.within(width, limits.COLUMNS_A_SUBJECT, "effects a level", "Drop some slopes.")
        sizes.append(width * len(grouping.levels))
    limits.within(
        sum(sorted(sizes)[:-1]), limits.COLUMNS, "crossed random effects", "Drop some slopes."
    )
    factors = {n: labels[n] for n in formula.fixed.variables if n in labels}
    screening.check_levels(factors.values())
    limits.within(len(factors), limits.FACTORS, "factors")
    every = tuple(groupings.values())
    within = {
        g.name: tuple(n for n, f in factors.items() if varies_within(g, f.codes).any())
        for g in every
    }
    fixed = {n: c for n, c in covariates.items() if n in formula.fixed.variables}
    plain = Predictors(formula.fixed, size, factors, fixed, None, every, within, random_terms)
    return replace(plain, subject=next(iter(every), None), correlated=tuple(correlated))


def _check_slopes(bar: Bar, terms: Sequence[RandomTerm], earlier: Sequence[RandomTerm]) -> None:
    grouping = terms[0].grouping
    known = [set(term.term) for term in earlier if term.grouping is grouping]
    for term in terms:
        if set(term.term) in known:
            raise InputError(
                f"{grouping.name} has the random term {label(term.term) or '1'} twice. An "
                "intercept is implied unless the term starts with 0 +."
            )
        known.append(set(term.term))
        columns = [*(f.codes for f in term.within), *(c.values for c in term.covariates)]
        if not all(varies_within(grouping, column).any() for column in columns):
            raise InputError(
                f"In {bar}, {label(term.term)} does not vary within {grouping.name} in all its "
                "parts, so it can have no random slope. Drop it there."
            )
        # lme4 would code such a factor by indicators, which bring the lower term back.
        for factor in term.within:
            if (lower := set(term.term) - {factor.name}) not in known:
                raise InputError(
                    f"In {bar}, {label(term.term)} needs "
                    f"{label(tuple(sorted(lower))) or 'the intercept'} before it."
                )
