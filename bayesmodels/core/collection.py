"""Many tests at once, with one table, plot and report."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

from bayesmodels import checks, limits
from bayesmodels.core import findings
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypothesis_test import HypothesisTest
from bayesmodels.core.scores import Scores
from bayesmodels.errors import InputError, at
from bayesmodels.labels import LabelScale, label_of_log
from bayesmodels.model import Models
from bayesmodels.reporting import many, phrases, typesetting
from bayesmodels.reporting.apa import Tables
from bayesmodels.reporting.digest import Digest
from bayesmodels.reporting.many import TITLE, Finding
from bayesmodels.reporting.page import Block, Plot, as_fragment, as_page
from bayesmodels.reporting.sections import Section, restyled
from bayesmodels.reporting.style import Style, Wording
from bayesmodels.reporting.text import WIDTH, Text, as_text
from bayesmodels.reporting.values import Json, records

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bayesmodels.core.options import CompareOptions


class _Digests(Mapping[str, Digest]):
    """Each test's, made when a report first wants it."""

    def __init__(self, results: Mapping[str, Comparison]) -> None:
        self._results, self._made = results, dict[str, Digest]()

    def __getitem__(self, name: str) -> Digest:
        if name not in self._made:
            self._made[name] = self._results[name].scores.digest
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)


class Comparisons(Mapping[str, Comparison]):
    """The results of several tests, by name, as `each` and `correlations` return them.

    A test of two hypotheses has one row in the tables, for its second over its first. An ANOVA or
    a regression has one for each term, and any other test one for each hypothesis but the first.
    `labels`, `bic` and `names` are as for `Comparison.to_text`.

    Examples
    --------
    >>> results = bm.each({"low": bm.BinomialTest(6, 12), "high": bm.BinomialTest(11, 12)})
    >>> results.summary()["label"].to_dict()
    {'low': 'weak', 'high': 'strong'}
    """

    def __init__(
        self,
        results: Mapping[str, Comparison],
        rows: Sequence[Finding],
        hypotheses: Sequence[tuple[str, str]],
    ) -> None:
        self._results, self._hypotheses, self._digests = results, hypotheses, _Digests(results)
        self._rows = list(rows)

    def __getitem__(self, name: str) -> Comparison:
        return self._results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def summary(self) -> pd.DataFrame:
        """`log_bf`, its `se`, `bic_log_bf`, the `comparison` and `data` in words, and a `label`."""
        import pandas as pd

        index = pd.Index([str(row.label) for row in self._rows], name="test")
        table = pd.DataFrame([row[:5] for row in self._rows], index, Finding._fields[:5])
        return table.assign(label=list(map(label_of_log, table["log_bf"])))

    def _style(self, labels: LabelScale, bic: bool, names: Wording) -> Style:
        if not (style := Style(labels, bic, names)).names:
            return style
        parts = (part for row in self._rows for part in phrases.Phrase(row.label).parts)
        words = [part.text for part in parts if isinstance(part, phrases.Name)]
        shown = (self._digests[row.test] for row in many.strongest(self._rows))
        return style.among(dict.fromkeys([*words, *(w for digest in shown for w in digest.words)]))

    def _sections(self, style: Style) -> list[Section]:
        return [
            restyled(s, style) for s in many.sections(self._rows, self._digests, self._hypotheses)
        ]

    def _paragraph(self, style: Style) -> str:
        return many.paragraph(self._rows, self._digests, self._hypotheses, style)

    def to_text(
        self,
        *,
        width: int = WIDTH,
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
    ) -> str:
        """The printed table."""
        sections = self._sections(self._style(labels, bic, names))
        return as_text(TITLE, sections, checks.count("width", width, 40))

    def __repr__(self) -> str:
        return str(self.to_text())

    def _repr_html_(self) -> str:
        return as_fragment(TITLE, self._sections(Style()))

    def to_dict(self) -> Json:
        """The number of `tests`, and the `rows` of `summary`, as strict JSON can hold them."""
        rows = records(self.summary())
        return {"title": TITLE, "tests": len(self), "rows": rows, "random_seed": self._seed}

    @property
    def _seed(self) -> int | None:
        return next(iter(self.values())).random_seed

    def report(
        self, *, labels: LabelScale = "raftery", bic: bool = True, names: Wording = None
    ) -> str:
        """A paragraph that says how many tests were run, and what they found."""
        return Text(typesetting.plain(self._paragraph(self._style(labels, bic, names))))

    def tables(
        self,
        *,
        paragraph: bool = False,
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
    ) -> Tables:
        """The table in APA style, for Markdown, LaTeX or Word; perhaps after the `paragraph`."""
        style = self._style(labels, bic, names)
        return Tables(
            self._sections(style),
            self._paragraph(style) if checks.flag("paragraph", paragraph) else "",
        )

    def plot(
        self, *, labels: LabelScale = "raftery", bic: bool = True, names: Wording = None
    ) -> Figure:
        """Full Bayes beside BIC; of more than 60 rows, for those with the largest Bayes factors."""
        from bayesmodels.reporting.plots.evidence import plot_ratios

        style = self._style(labels, bic, names)
        ratios = [row.ratio(style) for row in many.strongest(self._rows)]
        return plot_ratios(
            ratios, [r.name for r in ratios], f"Bayes factors, of {len(self._rows):,} in all"
        )

    def to_html(
        self,
        command: str | None = None,
        *,
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
    ) -> str:
        """One self-contained page with the table, the plot and the paragraph."""
        style = self._style(labels, bic, names)
        table, found, checked, *details = self._sections(style)
        plot = Plot("Bayes factors", lambda: self.plot(labels=labels, bic=bic, names=names))
        blocks: list[Block] = [
            table,
            found,
            plot,
            Section("For a paper", paragraphs=[self._paragraph(style)]),
            checked,
        ]
        return as_page(TITLE, blocks, {"Hypotheses and data": details}, command, self._seed)


def findings_of(name: str, scores: Scores) -> Iterator[Finding]:
    (first, *others), is_space = scores.names, scores.models.is_space
    if is_space:
        ratios = findings.effect_ratios(scores, "matched")
    else:
        ratios = tuple(findings.ratio_of(scores, other, first) for other in others)
    for ratio in ratios:
        comparison = ratio.other if is_space else f"{ratio.name} over {first}"
        data, label = scores.description.facts.get("Data", ""), phrases.name(name)
        if is_space or len(ratios) > 1:
            label = phrases.Phrase(
                label, ": ", (phrases.term if is_space else phrases.name)(ratio.name)
            )
        numbers = ratio.log_bf, ratio.se, ratio.bic_log_bf
        yield Finding(*numbers, comparison, data, name, label, ratio.name * is_space)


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
    rows = [row for name, result in results.items() for row in findings_of(name, result.scores)]
    stated = {hypotheses_in_words(result.scores.models) for result in results.values()}
    return Comparisons(results, rows, stated.pop() if len(stated) == 1 else ())
