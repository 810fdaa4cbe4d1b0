"""A result that was saved, and is read again without its test."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Never

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.core.hypothesis_test import BuiltInTest
from bayesmodels.core.scores import Scores
from bayesmodels.errors import Argument, InputError, NotApplicable
from bayesmodels.model import Model, Models
from bayesmodels.records import (
    FORMAT_VERSION,
    Bic,
    Classical,
    Description,
    EffectRow,
    Evidence,
    Floats,
    Inclusion,
    RowCount,
    TermModels,
)
from bayesmodels.reporting.digest import Digest, decoded

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False)
class SavedModel(Model):
    """From its row of the summary."""

    row: Mapping[str, Any]
    reference: float
    text: str
    archive: xr.DataTree

    @property
    def meaning(self) -> str:
        return self.text

    @property
    def has_estimate(self) -> bool:
        return bool(self.row["group"]) and any(
            np.ptp(draws.values, axis=(0, 1)).any()
            for draws in self.saved_posterior()["posterior"].data_vars.values()
        )

    def build(self) -> None:
        raise NotApplicable("A saved result has no PyMC model. Declare the test again for that.")

    def evidence(self) -> Evidence:
        log, se, method, log_bf = (self.row[k] for k in ("log_evidence", "se", "method", "log_bf"))
        remainder = log_bf - (log - self.reference) if math.isfinite(log_bf) else 0.0
        return Evidence(log, se, method, remainder)

    def bic(self) -> Bic:
        value, k, n, note = (self.row[key] for key in ("bic", "k", "n", "bic_note"))
        return Bic(value, k, n, (k * math.log(n) - value) / 2 if n > 0 else math.nan, note)

    def saved_posterior(self) -> xr.DataTree:
        if not self.row["group"]:
            raise NotApplicable("The posterior of this hypothesis was not saved.")
        tree = self.archive[self.row["group"]].copy(deep=True)
        tree.name = None
        return tree  # type: ignore[return-value]


class SavedModels(Models):
    def __init__(self, models: Mapping[str, SavedModel], effects: pd.DataFrame | None) -> None:
        super().__init__(models, lambda model: model)
        self._effects = effects

    def terms(self, models: Inclusion) -> Mapping[str, TermModels]:
        if self._effects is None or models != "matched":
            raise NotApplicable("Those effects are not among what was saved.")
        return {}

    def further_effects(self, prior_probs: Floats) -> Mapping[str, EffectRow]:
        rows = () if self._effects is None else self._effects.iterrows()
        return {
            str(term): EffectRow(
                row.comparison, row.log_bf, row.se, row.bic_log_bf, special.logit(row.prior_prob)
            )
            for term, row in rows
        }

    @property
    def is_space(self) -> bool:
        """A meta-analysis has effects too, but only these two."""
        return (
            self._effects is not None
            and set(self._effects.index) - {"effect", "heterogeneity"} != set()
        )


@dataclass(frozen=True, eq=False, repr=False)
class SavedTest(BuiltInTest):
    archive: xr.DataTree

    def _stored(self, key: str) -> Any:
        return json.loads(self.archive.attrs.get(key, "null"))

    def table(self, group: str) -> pd.DataFrame | None:
        found = self.archive.children.get(group)
        return None if found is None else found.to_dataset().to_dataframe()

    @cached_property
    def models(self) -> SavedModels:
        rows = self.archive["summary"].to_dataset().to_dataframe().to_dict("index")
        reference, meanings = next(iter(rows.values()))["log_evidence"], self._stored("priors")
        models = {
            str(name): SavedModel(row, reference, meanings.get(name, ""), self.archive)
            for name, row in rows.items()
        }
        return SavedModels(models, self.table("effects"))

    def describe(self) -> Description:
        rows, sentences = self._stored("rows"), self._stored("sentences")
        return Description(
            self.archive.attrs["title"],
            self._stored("facts"),
            tuple(self._stored("parameters") or ()),
            sentences and tuple(sentences),
            rows and RowCount(rows["given"], rows["dropped"]),
        )

    def classical(self) -> Mapping[str, Classical]:
        def number(value: float | None) -> float:
            return math.nan if value is None else value

        return {
            name: Classical(
                t["symbol"], number(t["statistic"]), tuple(t["df"]), number(t["p_value"])
            )
            for name, t in self._stored("classical").items()
        }

    def digest_of(self, scores: Scores) -> Digest:
        return decoded(self._stored("digest")) or Digest()

    def shown_data(self) -> Never:
        raise NotApplicable("A saved result does not hold the raw data. Declare the test again.")

    def descriptives(self) -> pd.DataFrame:
        import pandas as pd

        if (stored := self._stored("descriptives")) is None:
            raise NotApplicable("No descriptives were saved.")
        return pd.DataFrame.from_dict(stored, "tight").astype(float).astype({"n": int})


class SavedComparison(Comparison):
    def posterior(self, name: str, **options: object) -> xr.DataTree:
        if options:
            raise InputError(Argument(next(iter(options))), " cannot change draws that were saved.")
        return super().posterior(name)


def load(path: str | os.PathLike[str]) -> Comparison:
    """A result that was written by ``result.to_datatree().to_netcdf(path)``.

    It prints, tabulates, plots and reports, and gives the posteriors that were saved. What needs
    the data or the models, such as a robustness analysis, raises `NotApplicable`.

    Examples
    --------
    >>> bm.BinomialTest(9, 12).compare().to_datatree(draws=100).to_netcdf("result.nc")
    >>> round(bm.load("result.nc").bayes_factor("H1", "H0"), 3)
    1.432
    """
    import xarray as xr

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must name a saved result, got {checks.shown(path)}.")
    if not os.path.isfile(path):
        raise InputError(
            f"path must name a saved result, but there is no file {os.fspath(path)!r}."
        )
    try:
        archive = xr.load_datatree(os.path.abspath(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{os.fspath(path)!r} cannot be read as a netCDF file.") from error
    if "format_version" not in archive.attrs or "summary" not in archive.children:
        raise InputError(f"{os.fspath(path)!r} was not written from to_datatree().")
    if archive.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(f"{os.fspath(path)!r} needs bayesmodels {archive.attrs['version']}.")
    test = SavedTest(archive)
    evidences = {name: model.evidence() for name, model in test.models.items()}
    weights = np.asarray(archive["summary"]["prior_prob"])
    seed = json.loads(archive.attrs["random_seed"])
    (earlier,) = json.loads(archive.attrs.get("builds_on", '[""]'))
    scores = Scores(test, test.models, evidences, weights, random_seed=seed, builds_on=earlier)
    return SavedComparison(scores)
