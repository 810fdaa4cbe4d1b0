"""The correlation of every pair of a table's columns."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bayesmodels import limits
from bayesmodels.analytic.correlation import CorrelationLikelihood, log_cosh
from bayesmodels.analytic.marginal import log_marginal
from bayesmodels.analytic.sample_statistics import Association
from bayesmodels.core.collection import Comparisons, each, findings_of, hypotheses_in_words
from bayesmodels.core.comparison import Comparison
from bayesmodels.data.responses import is_binary
from bayesmodels.data.table import DataTable, Tabular
from bayesmodels.errors import InputError, at
from bayesmodels.models.correlation.test import Coefficient, Correlation
from bayesmodels.priors import Point, PriorLike
from bayesmodels.records import Alternative, Floats, RowCount
from bayesmodels.reporting.many import Finding
from bayesmodels.reporting.phrases import Name, Phrase

_VALUES_AT_ONCE = 2**17


class _Pairs(Mapping[str, Comparison]):
    """Each pair's result, computed when it is asked for."""

    def __init__(self, table: DataTable, options: Mapping[str, Any]) -> None:
        self.table, self.options = table, options
        self.names = {f"{x} with {y}": (x, y) for x, y in itertools.combinations(table.names, 2)}

    def test(self, name: str) -> Correlation:
        with at(name):
            return Correlation.from_data(self.table, *self.names[name], **self.options)

    def __getitem__(self, name: str) -> Comparison:
        return self.test(name).compare()

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def correlations(
    data: Tabular,
    *,
    method: Coefficient = "pearson",
    prior: PriorLike | None = None,
    alternative: Alternative | None = None,
) -> Comparisons:
    """The `Correlation` of every pair of columns, each on the rows that have both values.

    The results are named "x with y". No Bayes factor is corrected for their number.

    Examples
    --------
    >>> bm.correlations(teeth[["len", "dose"]]).summary()["log_bf"].round(1).to_dict()
    {'len with dose': 27.2}
    """
    table = DataTable.of(data)
    count = len(table.names) * (len(table.names) - 1) // 2
    limits.within(count, limits.TESTS, "tests")
    pairs = _Pairs(table, {"method": method, "prior": prior, "alternative": alternative})
    if not len(pairs) == count > 0:
        raise InputError("data needs two or more columns, with different names.")
    columns = np.array([table.numbers(name) for name in table.names])
    first = pairs.test(next(iter(pairs)))
    if method != "pearson" or first.priors["H1"].parts is None or isinstance(prior, Point):
        results: Mapping[str, Comparison] = each({name: pairs.test(name) for name in pairs})
        rows = [row for name, result in results.items() for row in findings_of(name, result.scores)]
    else:
        results, rows = pairs, _pearson_findings(pairs, columns, first)
    labels = (Phrase(Name(x), " with ", Name(y)) for x, y in pairs.names.values())
    rows = [row._replace(label=label) for row, label in zip(rows, labels, strict=True)]
    return Comparisons(results, rows, hypotheses_in_words(first.models))


def _pearson_findings(pairs: _Pairs, columns: Floats, first: Correlation) -> list[Finding]:
    """All the pairs at once. A pair that may be unfit goes through its own test, which says why."""
    names, indices = list(pairs), np.transpose(np.triu_indices(len(columns), 1))
    are_binary = np.array([is_binary(values[~np.isnan(values)]) for values in columns])
    found = []
    for some in np.array_split(indices, 1 + indices.size * columns.shape[1] // _VALUES_AT_ONCE):
        x, y = columns[some.T]
        association = Association.of(x + 0 * y, y + 0 * x)
        n = association.moments[0].sizes[0]
        is_unfit = np.any([*association.is_constant, association.is_perfect, n < 3], axis=0)
        found.append([association.fisher_z, n, is_unfit | are_binary[some].all(axis=1)])
    z, n, is_unfit = np.hstack(found)
    for index in is_unfit.nonzero()[0]:
        pairs.test(names[index])
    log_bfs, errors = log_marginal(CorrelationLikelihood(z, n), first.priors["H1"])
    bics = np.where(first.bic("H1").k == 5, n * log_cosh(z) - np.log(n) / 2, np.nan)
    size = columns.shape[1]
    data = (
        f"r = {r:.4g} in {used:,} pairs; {RowCount(size).dropping('incomplete', size - used)}"
        for r, used in zip(np.tanh(z).tolist(), n.astype(int).tolist(), strict=True)
    )
    rows = zip(log_bfs, errors, bics, itertools.repeat("H1 over H0"), data, names, names)
    return list(itertools.starmap(Finding, rows))
