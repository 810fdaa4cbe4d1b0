"""ArviZ's own plots, with 95% intervals and with names drawn literally."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import arviz_plots as azp
import matplotlib.pyplot as plt
import xarray as xr
from arviz_base.labels import BaseLabeller
from matplotlib.figure import Figure

from bayesmodels import limits
from bayesmodels.errors import NotApplicable
from bayesmodels.reporting.plots.style import plain

_MOST_PANELS = 24
_REPLICATES = 50
_MOST_COLUMNS = 4
_MOST_OBSERVATIONS = 200_000


class _Literal(BaseLabeller):
    def dim_coord_to_str(self, dim: Any, coord_val: Any, coord_idx: Any) -> str:
        return plain(coord_val, 24, 2)

    def var_name_to_str(self, var_name: str | None) -> str | None:
        return None if var_name is None else plain(var_name, 24, 2)


def _plottable(posterior: xr.Dataset, parameters: Sequence[str]) -> list[str]:
    """As many of `parameters` as vary and fit on a page, or else of the other variables."""
    for names in (parameters, list(map(str, posterior))):
        chosen, panels = [], 0
        for name in filter(posterior.__contains__, names):
            size = math.prod(posterior[name].shape[2:])
            if (
                panels + size <= _MOST_PANELS
                and (posterior[name] != posterior[name][0, 0]).any(["chain", "draw"]).all()
            ):
                chosen.append(name)
                panels += size
        if chosen:
            return chosen
    raise NotApplicable(
        f"Under {posterior.attrs['hypothesis']!r} no variable of at most {_MOST_PANELS} elements "
        "varies. Name one in var_names, or choose another hypothesis."
    )


def plot_posterior(tree: xr.DataTree, parameters: Sequence[str], **options: Any) -> Any:
    """``az.plot_dist``, by default of the tested parameters."""
    posterior = tree["posterior"].to_dataset()
    defaults: dict[str, Any] = {
        "backend": "matplotlib",
        "ci_prob": 0.95,
        "labeller": _Literal(),
        "col_wrap": 3,
    }
    if "var_names" not in options:
        defaults["var_names"] = names = _plottable(posterior, parameters)
        panels = sum(math.prod(posterior[name].shape[2:]) for name in names)
        size = 1.5 + 2.5 * min(panels, 3), 0.8 + 2.2 * math.ceil(panels / 3)
        defaults["figure_kwargs"] = {"figsize": size, "layout": "constrained"}
    settings = defaults | options
    collection = azp.plot_dist(tree, **settings)
    if settings["backend"] == "matplotlib":
        kind = "highest-density" if settings.get("ci_kind") == "hdi" else "equal-tailed"
        note = f"Bars: {100 * settings['ci_prob']:g}% {kind} credible intervals"
        collection.viz["figure"].item().supxlabel(note, fontsize=9)
    return collection


def _by_column(dataset: xr.Dataset) -> xr.Dataset:
    """Multivariate data as one variable a column, since their units may differ."""
    variables = {}
    for name, array in dataset.items():
        dims = [dim for dim in array.dims if dim not in ("chain", "draw")]
        if len(dims) == 2 and array.shape[-1] <= _MOST_COLUMNS < array.shape[-2]:
            for index, label in enumerate(array[dims[1]].values):
                column = array.isel({dims[1]: index}, drop=True)
                variables[f"{name}: {label}".replace("/", "∕")] = column
        else:
            variables[str(name)] = array
    return xr.Dataset(variables)


def plot_ppc(tree: xr.DataTree, **options: Any) -> Any:
    """``az.plot_ppc_dist``. Only the replicates that it draws are simulated."""
    if "posterior_predictive" not in tree.children:
        raise NotApplicable(f"The model of {tree.attrs['hypothesis']!r} cannot simulate its data.")
    observed = tree["observed_data"].to_dataset()
    sizes = [array.size for array in observed.values()]
    limits.within(sum(sizes), _MOST_OBSERVATIONS, "observations", error=NotApplicable)
    if min(sizes) < 5:
        raise NotApplicable("There are too few observations to show their distribution.")
    count = options.setdefault("num_samples", _REPLICATES)
    replicates = tree["posterior_predictive"].to_dataset().isel(chain=[0], draw=slice(count))
    few = xr.DataTree.from_dict(
        {
            "observed_data": _by_column(observed),
            "posterior_predictive": _by_column(replicates.load()),
        }
    )
    defaults: dict[str, Any] = {
        "backend": "matplotlib",
        "kind": "ecdf",
        "labeller": _Literal(),
        "visuals": {"remove_axis": False},
        "figure_kwargs": {"figsize": (6, 3.8), "layout": "constrained"},
    }
    settings = defaults | options
    with warnings.catch_warnings():
        # ArviZ suggests other plots for counts, but cumulative curves suit them too.
        warnings.filterwarnings("ignore", "(?s).*(discrete|binary)", UserWarning)
        collection = azp.plot_ppc_dist(few, **settings)
    if settings["backend"] == "matplotlib" and settings["kind"] == "ecdf":
        figure = collection.viz["figure"].item()
        figure.supxlabel(f"Black: the data. Blue: {count} replicated data sets.", fontsize=9)
        figure.supylabel("Cumulative share of the values", fontsize=10)
    return collection


def figure_of(collection: Any) -> Figure:
    """A collection's figure, which pyplot then forgets."""
    figure = collection.viz["figure"].item()
    plt.close(figure)
    return figure
