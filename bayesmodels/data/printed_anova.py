"""What a printed ANOVA table says about its design: n, each term's error, and balance."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bayesmodels import checks, limits
from bayesmodels.data.columns import as_numbers
from bayesmodels.data.reading.request import folded
from bayesmodels.data.table import Tabular, as_frame, column
from bayesmodels.errors import InputError

_ERROR = re.compile(r"(?:error|residuals?|within(?:groups)?)(?:\((?P<stratum>.+)\))?")
_SUBJECTS = re.compile(r"(?:between|within)?-?(?:subjects?|subj|participants?|id)")
_NOT_TERMS = ("correctedmodel", "model", "intercept", "(intercept)", "total", "correctedtotal")
# Beyond this share of the error, rounding could hide that the sums do not add up.
_COARSE = 2e-3


@dataclass(frozen=True)
class Source:
    """One row of the table. Rounding may have moved `ss` by as much as `rounding`."""

    name: str
    row: int
    df: float
    ss: float
    rounding: float

    @property
    def factors(self) -> list[str]:
        """Those in a name such as "A * B", "A:B" or "A x B"."""
        return [name.strip(" `") for name in re.split(r"[:*×✻✽∗]| [xX] ", self.name)]


def _add_up(parts: list[Source], whole: Source) -> bool:
    slack = sum(source.rounding for source in (*parts, whole)) + 1e-9 * whole.ss
    return abs(math.fsum(source.ss for source in parts) - whole.ss) <= slack


@dataclass(frozen=True)
class PrintedAnova:
    """A between-subject table with one error row, or a within-subject one with several."""

    sources: tuple[Source, ...]
    ss_type: str = ""
    caption: str = ""
    said_to_be_between: bool = False

    @classmethod
    def from_frame(cls, table: Tabular) -> PrintedAnova:
        """From a between-subject table that is indexed by source, with columns df and ss."""
        frame = as_frame(table)
        limits.within(len(frame), limits.TERMS + len(_NOT_TERMS), "sources")
        names = column(frame, "source") if "source" in frame.columns else frame.index
        if not all(isinstance(name, str) for name in names):
            raise InputError(
                "The table must be indexed by source, such as 'A', 'B', 'A:B', 'Error'."
            )
        numbers = (as_numbers(column(frame, name), f"Column {name!r}") for name in ("df", "ss"))
        sources = []
        for row, (name, df, ss) in enumerate(zip(map(str.strip, names), *numbers, strict=True), 1):
            df = checks.count(f"The df of {name!r}", df, 1)
            ss = checks.between(f"The sum of squares of {name!r}", ss, 0, 1e300)
            sources.append(Source(name, row, df, ss, _COARSE / 2 * ss))
        # A frame's rows may be in any order.
        sources.sort(key=lambda source: bool(_ERROR.fullmatch(folded(source.name))))
        return cls(tuple(sources), said_to_be_between=True)

    @cached_property
    def strata(self) -> list[tuple[list[Source], Source]]:
        """Each error row, with the terms above it that it tests."""
        strata: list[tuple[list[Source], Source]] = []
        terms: list[Source] = []
        names: set[frozenset[str]] = set()
        for source in self.sources:
            if source.df < 1 or source.df % 1:
                raise InputError(
                    f"Row {source.row} has df = {source.df:g}, but BIC needs whole degrees of "
                    "freedom of 1 or more, without any correction."
                )
            if _ERROR.fullmatch(key := folded(source.name)):
                if not source.ss > 1e-28 * sum(term.ss for term in terms):
                    raise InputError(
                        f"The error's sum of squares in row {source.row} must be above 0, or "
                        "there is no variation to test against."
                    )
                strata.append((terms, source))
                terms = []
            elif frozenset(source.factors) in names:
                raise InputError(f"Row {source.row} names {source.name!r} a second time.")
            elif key not in _NOT_TERMS:
                terms.append(source)
                names.add(frozenset(source.factors))
        if terms or not strata or not all(tested for tested, _ in strata):
            raise InputError("The table needs its terms, with one 'Error' row below them.")
        return strata

    @cached_property
    def is_within(self) -> bool:
        """Whether the table is of within-subject effects, as its error rows show."""
        named = [")" in error.name for _, error in self.strata]
        is_titled = re.search("within-subject|repeated measures|error:", self._caption)
        sources = (folded(source.name) for source in self.sources)
        has_subjects = any(map(_SUBJECTS.fullmatch, sources)) and not self.said_to_be_between
        if not all(named) and (len(named) > 1 or is_titled or has_subjects):
            raise InputError(
                "This table has repeated measures, but not SPSS's error rows such as "
                "'Error(time)', which tell the design. Give each test with --f, --df and "
                "--subjects."
            )
        if not (all(named) or self.said_to_be_between):
            self._refuse_a_lone_stratum()
        return all(named)

    def _refuse_a_lone_stratum(self) -> None:
        """Without a title or a total, one within-subject factor looks just like one between."""
        terms, error = self.strata[0]
        first, within = set(terms[0].factors), terms[0].df
        has_totals = len(self.sources) > len(terms) + 1
        if has_totals or "between-subject" in self._caption or "within" in folded(error.name):
            return
        is_nested = all(first <= set(term.factors) for term in terms)
        if is_nested and not any(source.df % within for source in (*terms, error)):
            df = sum(source.df for source in (*terms, error))
            raise InputError(
                f"The table does not show whether {terms[0].name!r} varies between or within "
                f"subjects. If between, add --n {df + 1:.0f}; if within, give each test with "
                "--f, --df and --subjects."
            )

    @property
    def _caption(self) -> str:
        return self.caption.casefold().replace(" subject", "-subject")

    def _row(self, *keys: str) -> Source | None:
        return next((s for s in self.sources if folded(s.name) in keys), None)

    @property
    def _intercept(self) -> Source | None:
        return self._row("intercept", "(intercept)")

    @property
    def _corrected_total(self) -> Source | None:
        """Beside an intercept, SPSS's "Total" is taken around zero."""
        return self._row("correctedtotal") or (None if self._intercept else self._row("total"))

    @cached_property
    def n(self) -> int:
        """BIC's n: observations, or subjects where measures are repeated."""
        if self.is_within:
            return self._subjects_and_groups(*self.strata[0])[0]
        if self._row("model") and not self._row("correctedtotal"):
            raise InputError("This table is of a model without an intercept. Use --f or --sse.")
        terms, error = self.strata[0]
        df = sum(source.df for source in (*terms, error))
        total = self._corrected_total
        if total and total.df != df:
            raise InputError(
                f"The degrees of freedom do not add up: the terms and the error have {df:g}, but "
                f"{total.name!r} in row {total.row} has {total.df:g}. Is a row missing?"
            )
        return int(df) + 1

    def _subjects_and_groups(self, terms: list[Source], error: Source) -> tuple[int, int]:
        """A stratum has its first term's df once for each subject, and once for each group."""
        stratum = _ERROR.fullmatch(folded(error.name))
        within, df = terms[0].df, sum(term.df for term in terms)
        if not stratum or stratum["stratum"] != folded(terms[0].name):
            raise InputError(f"The terms above {error.name!r} in row {error.row} are incomplete.")
        if df % within or error.df % within:
            raise InputError(f"The degrees of freedom down to row {error.row} do not add up.")
        return int((df + error.df) / within), int(df / within)

    def f_tests(self) -> Iterator[tuple[Source, Source, int]]:
        """Each term with its error and, if measures are repeated, the number of groups."""
        for terms, error in self.strata:
            subjects, groups = (
                self._subjects_and_groups(terms, error) if self.is_within else (self.n, 1)
            )
            if subjects != self.n:
                raise InputError(
                    f"The degrees of freedom do not add up: row {error.row} implies "
                    f"{subjects} subjects, and the rows above {self.n}."
                )
            yield from ((term, error, groups) for term in terms)

    @property
    def obstacle(self) -> str:
        """Why there can be no full Bayes factor from this table, or nothing."""
        if self.is_within or "transformed variable" in self._caption:
            return "the design has repeated measures"
        terms, error = self.strata[0]
        total, whole = self._corrected_total, self._row("total")
        cells = math.prod(int(term.df) + 1 for term in terms if len(term.factors) == 1)
        cause = "so the design is unbalanced or has a covariate"
        if total and not _add_up([*terms, error], total):
            return f"the sums of squares do not add up to {total.name!r}, {cause}"
        if self.n % cells:
            return f"{self.n:,} observations do not fill {cells:,} cells equally, {cause}"
        if self._intercept and total and whole and not _add_up([self._intercept, total], whole):
            return f"the intercept and {total.name!r} do not add up to {whole.name!r}, {cause}"
        return ""

    @property
    def shows_balance(self) -> bool:
        """Only Type III sums fail to add up without balance, and a lone term's never do."""
        terms, error = self.strata[0]
        is_testable = len(terms) > 1 or bool(self._intercept and self._row("total"))
        is_precise = sum(source.rounding for source in self.sources) < _COARSE * error.ss
        is_type_3 = self.ss_type in ("III", "3", "IV", "4")
        return bool(self._corrected_total) and is_type_3 and is_testable and is_precise
