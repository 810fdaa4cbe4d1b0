"""A Bayes factor at every channel and time of a simulated EEG experiment.

Usage: python examples/eeg.py [folder for the figure]
"""

import math
import sys
from pathlib import Path

import numpy as np
import xarray as xr

import bayesmodels as bm
from bayesmodels.reporting.plots.style import new_panels

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
SUBJECTS, CHANNELS = 40, ["Fp", "Fz", "FCz", "Cz", "CPz", "Pz", "POz", "Oz"]


def simulate(rng):
    """Rare tones evoke a parietal wave at 350 ms, which is larger in more attentive subjects."""
    times = np.arange(-100, 800, 4)
    coords = {"subject": np.arange(SUBJECTS), "channel": CHANNELS, "time": times}
    frequent, rare = (
        xr.DataArray(rng.normal(0, 1.5, (SUBJECTS, len(CHANNELS), len(times))), coords)
        for _ in range(2)
    )
    attention = xr.DataArray(rng.normal(size=SUBJECTS), {"subject": coords["subject"]})
    scalp = xr.DataArray([0, 0, 0.1, 0.5, 0.9, 1, 0.6, 0.1], {"channel": CHANNELS})
    wave = np.exp(-(((rare["time"] - 350) / 90) ** 2))
    return frequent, rare + (3 + 2 * attention) * scalp * wave, attention


def draw(maps):
    figure, panels = new_panels(1, len(maps), 7, 5, sharex=True)
    for axes, (title, log_bf) in zip(panels, maps.items(), strict=True):
        powers = log_bf / math.log(10)
        mesh = axes.pcolormesh(powers["time"], CHANNELS, powers, cmap="RdBu_r", vmin=-3, vmax=3)
        axes.set_title(title, fontsize=10)
    axes.set_xlabel("time (ms)")
    figure.colorbar(mesh, ax=panels, extend="max", label="log₁₀ Bayes factor for an effect")
    return figure


def main():
    frequent, rare, attention = simulate(np.random.default_rng(0))
    positive = bm.Cauchy(0, math.sqrt(2) / 2).truncate(0, None)
    effect = bm.analytic.ttest_along(rare, frequent, dim="subject", paired=True, prior=positive)
    link = bm.analytic.correlation_along(rare - frequent, attention, dim="subject")
    maps = {"rare exceeds frequent": effect["log_bf"], "correlation with attention": link["log_bf"]}
    for title, log_bf in maps.items():
        peak = log_bf.isel(log_bf.argmax(...))
        print(
            f"{title}: strongest at {peak['channel'].item()}, {peak['time'].item()} ms, with "
            f"log BF {peak.item():.1f}; of {log_bf.size:,} cells, "
            f"{int((log_bf >= math.log(10)).sum())} have BF ≥ 10 and "
            f"{int((log_bf <= -math.log(3)).sum()):,} have BF ≤ 1/3"
        )
    FOLDER.mkdir(parents=True, exist_ok=True)
    draw(maps).savefig(FOLDER / "eeg.png")


if __name__ == "__main__":
    main()
