"""Data sets for the tests and benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]


def load(name):
    folder = "examples" if name in ("toothgrowth", "sleep", "attitude") else "tests"
    return pd.read_csv(ROOT / folder / "data" / f"{name}.csv")


def _grid(**sizes):
    codes = np.indices(list(sizes.values())).reshape(len(sizes), -1)
    return pd.DataFrame(dict(zip(sizes, codes, strict=True)))


def _thinned(data, missing, rng):
    return data[rng.random(len(data)) >= missing].reset_index(drop=True)


def between(levels, per_cell, seed=0, effect=0.4, missing=0.0):
    """A formula and data for factors a, b, ... with these numbers of levels."""
    rng, names = np.random.default_rng(seed), "abcdefgh"[: len(levels)]
    data = _grid(**dict(zip(names, levels, strict=True)), replicate=per_cell)
    last = data[names[-1]]
    data["y"] = rng.normal(size=len(data)) + effect * (data.a + last / 2 + data.a * last / 2)
    return f"y ~ {' * '.join(names)}", _thinned(data, missing, rng)


def repeated(subjects, levels=(2, 3), trials=1, seed=0, effect=0.4, missing=0.0, groups=1):
    """The same within subjects, who differ in level and slopes; "group" is between them."""
    rng, names = np.random.default_rng(seed), "abc"[: len(levels)]
    data = _grid(id=subjects, **dict(zip(names, levels, strict=True)), trial=trials)
    data["y"] = rng.normal(size=len(data)) + rng.normal(size=subjects)[data.id] + effect * data.a
    for name, count in zip(names, levels, strict=True):
        data["y"] += rng.normal(0, 0.5, (subjects, count))[data.id, data[name]]
    data["group"] = data.id % groups
    factors = [*names, "group"] if groups > 1 else names
    return f"y ~ {' * '.join(factors)}", _thinned(data, missing, rng)


def predictors(count, rows, seed=0):
    """A formula and data for correlated predictors x0, x1, ..., of which two matter."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, count)) + 0.5 * rng.normal(size=(rows, 1))
    data = pd.DataFrame(values, columns=[f"x{i}" for i in range(count)])
    formula = f"y ~ {' + '.join(data.columns)}"
    return formula, data.assign(y=0.5 * values[:, 0] - 0.3 * values[:, -1] + rng.normal(size=rows))


def trials(seed=0, subjects=8, items=6):
    """Subjects crossed with items in two conditions, with a response of each kind."""
    rng = np.random.default_rng(seed)
    person, item, a = np.indices((subjects, items, 2)).reshape(3, -1)
    slopes = 0.5 + rng.normal(0, 0.6, subjects)
    eta = rng.normal(0, 0.7, subjects)[person] + rng.normal(0, 0.3, items)[item]
    eta += slopes[person] * (a - 0.5)
    y = eta + rng.normal(size=len(eta))
    design = {"id": person, "item": item, "a": np.array(["p", "q"])[a]}
    kinds = {"y": y, "hit": (y > 0) * 1, "rating": 1 + np.digitize(y, [-1, 0, 1])}
    return pd.DataFrame(design | kinds | {"count": rng.poisson(np.exp(eta + 1))})


def latin_square(subjects, items, seed=0):
    """A 2 × 2 within subjects and items, each pair met once, with a time and an accuracy."""
    rng, (person, item) = np.random.default_rng(seed), np.indices((subjects, items)).reshape(2, -1)
    a, b = np.divmod((person + item) % 4, 2)
    columns = np.column_stack([a * 0 + 1, a - 0.5, b - 0.5, (a - 0.5) * (b - 0.5)])
    effects = (
        np.array([1.0, 0.4, 0.15, 0]) + rng.normal(0, [0.6, 0.3, 0.2, 0.1], (subjects, 4))[person]
    )
    eta = (columns * (effects + rng.normal(0, [0.5, 0.2, 0.1, 0.1], (items, 4))[item])).sum(axis=1)
    design = {
        "id": person,
        "item": item,
        "a": np.array(["p", "q"])[a],
        "b": np.array(["u", "v"])[b],
    }
    y, noise = eta + 1.8 * rng.normal(size=len(eta)), rng.logistic(size=len(eta))
    return pd.DataFrame(design | {"y": y, "hit": 1 * (noise < eta)})


def mixed(between, within, subjects, missing=0.0, moved=5, seed=0):
    """Factors of two levels. Some subjects are `moved` to the first group."""
    rng, groups, factors = np.random.default_rng(seed), "ghk"[:between], "abcd"[:within]
    data = _grid(id=subjects, **dict.fromkeys(factors, 2))
    cells = np.arange(subjects) % 2**between * (np.arange(subjects) < subjects - moved)
    data = data.assign(**{name: (cells >> i & 1)[data.id] for i, name in enumerate(groups)})
    y = rng.normal(size=len(data)) + rng.normal(size=subjects)[data.id]
    y += sum(rng.normal(0, 0.5, (subjects, 2))[data.id, data[name]] for name in factors)
    data["y"] = y + 0.4 * (data.a + data.g + 0.7 * data.b + data.a * data.g)
    return f"y ~ {' * '.join(factors + groups)}", _thinned(data, missing, rng)
