"""Many tests at once, with one table, plot and report."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Unpack

from bayesmodels import checks, limits
from bayesmodels.core import findings
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.core.scores import Scores
from bayesmodels.errors import InputError, at
from bayesmodels.labels import label_of_log
from bayesmodels.model import Models
from bayesmodels.reporting import many
from bayesmodels.reporting.findings import EvidenceRatio
from bayesmodels.reporting.many import TITLE
from bayesmodels.reporting.sections import Section
from bayesmodels.reporting.text import WIDTH, Text, as_text
from bayesmodels.reporting.values import Json, records

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bayesmodels.core.options import CompareOptions


class Finding(NamedTuple):
    """One row of the summary."""

    log_bf: float
    se: float
    bic_log_bf: float
    comparison: str
    data: str


class Comparisons(Mapping[str, Comparison]):
    """The results of several tests, by name, as `each` and `correlations` return them.

    A test of two hypotheses has one row in the tables, for its second over its first. An ANOVA or
    a regression has one for each term, and any other test one for each hypothesis but the first.

    Examples
    --------
    >>> results = bm.each({"low": bm.BinomialTest(6, 12), "high": bm.BinomialTest(11, 12)})
    >>> results.summary()["label"].to_dict()
    {'low': 'weak', 'high': 'strong'}
    """

    def __init__(
        self,
        results: Mapping[str, Comparison],
        rows: Mapping[str, Finding],
        hypotheses: Sequence[tuple[str, str]],
    ) -> None:
        self._results, self._rows, self._hypotheses = results, rows, hypotheses

    def __getitem__(self, name: str) -> Comparison:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def summary(self) -> pd.DataFrame:
        """`log_bf`, its `se`, `bic_log_bf`, the `comparison` and `data` in words, and a `label`."""
        import pandas as pd

        table = pd.DataFrame(list(self._rows.values()), pd.Index(self._rows, name="test"))
        return table.assign(label=list(map(label_of_log, table["log_bf"])))

    def _sections(self) -> list[Section]:
        return many.sections(self.summary(), len(self), self._hypotheses)

    def to_text(self, *, width: int = WIDTH) -> str:
        """The printed table."""
        return as_text(TITLE, self._sections(), checks.count("width", width, 40))

    def __repr__(self) -> str:
        return str(self.to_text())

    def _repr_html_(self) -> str:
        from bayesmodels.reporting.page import as_fragment

        return as_fragment(TITLE, self._sections())

    def to_dict(self) -> Json:
        """The number of `tests`, and the `rows` of `summary`, as strict JSON can hold them."""
        rows = records(self.summary())
        return {"title": TITLE, "tests": len(self), "rows": rows, "random_seed": self._seed}

    @property
    def _seed(self) -> int | None:
        return next(iter(self.values())).random_seed

    def report(self) -> str:
        """A paragraph that says how many tests were run, and what they found."""
        return Text(many.paragraph(self.summary(), len(self), self._hypotheses))

    def plot(self) -> Figure:
        """Full Bayes beside BIC; of more than 60 rows, for those with the largest Bayes factors."""
        from bayesmodels.reporting.plots.evidence import plot_ratios

        shown = many.strongest(self.summary(), many.MOST_LISTED)
        ratios = [EvidenceRatio(name, "", *self._rows[name][:3]) for name in shown.index]
        return plot_ratios(ratios, f"Bayes factors, of {len(self._rows):,} in all")

    def to_html(self, command: str | None = None) -> str:
        """One self-contained page with the table, the paragraph and the plot."""
        from bayesmodels.reporting.page import as_page

        parts = [*self._sections(), Section("For a paper", paragraphs=[self.report()])]
        return as_page(TITLE, parts, {"Bayes factors": self.plot()}, command, self._seed)


def _findings(name: str, scores: Scores) -> Iterator[tuple[str, Finding]]:
    (first, *others), is_space = scores.names, scores.models.is_space
    if is_space:
        ratios = findings.effect_ratios(scores, "matched")
    else:
        ratios = tuple(findings.ratio_of(scores, other, first) for other in others)
    for ratio in ratios:
        comparison = ratio.other if is_space else f"{ratio.name} over {first}"
        data = scores.description.facts.get("Data", "")
        key = f"{name}: {ratio.name}" if is_space or len(ratios) > 1 else name
        yield key, Finding(ratio.log_bf, ratio.se, ratio.bic_log_bf, comparison, data)


def hypotheses_in_words(models: Models) -> tuple[tuple[str, str], ...]:
    """Empty for a space of models, whose terms speak for themselves."""
    meanings = () if models.is_space else ((name, models.meaning(name)) for name in models)
    return tuple(pair for pair in meanings if pair[1])


def each(tests: Mapping[str, HypothesisTest], **options: Unpack[CompareOptions]) -> Comparisons:
    """Compare each of several tests, such as one for every outcome.

    No Bayes factor is corrected for the number of tests, which the output states.

    Parameters
    ----------
    tests : mapping of str to HypothesisTest
    **options
        For each test's `compare`.

    Examples
    --------
    >>> doses = teeth.groupby("dose")
    >>> tests = {f"{mg} mg": bm.TTest.from_data(rows, "len", group="supp") for mg, rows in doses}
    >>> np.exp(bm.each(tests).summary()["log_bf"]).round(1).to_dict()
    {'0.5 mg': 8.3, '1.0 mg': 36.5, '2.0 mg': 0.4}
    """
    is_valid = isinstance(tests, Mapping) and len(tests) == len(set(map(str, tests))) > 0
    if not is_valid or not all(isinstance(test, HypothesisTest) for test in tests.values()):
        raise InputError(f"tests must map different names to tests, not be {checks.shown(tests)}.")
    limits.within(len(tests), limits.TESTS, "tests")
    results = {}
    for name, test in tests.items():
        with at(str(name)):
            results[str(name)] = test.compare(**options)
    rows = dict(row for name, result in results.items() for row in _findings(name, result.scores))
    stated = {hypotheses_in_words(result.scores.models) for result in results.values()}
    return Comparisons(results, rows, stated.pop() if len(stated) == 1 else ())
