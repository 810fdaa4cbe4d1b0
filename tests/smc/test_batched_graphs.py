"""Graphs evaluated for many points at once, against PyTensor's own values point by point."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytensor.compile.mode import Mode

from bayesmodels.graph.batched import Batched
from bayesmodels.graph.layout import Slot

ROWS = np.array([2, 0, 2, 1])


def indexing(x, c):
    table, chosen = x.reshape((3, 2)) * c[0], (x[:4] > 0).astype(int)
    filled = pt.zeros((3, 2))[ROWS, chosen].inc(x[2:])[[0, 1], [1, 0]].set(c)
    picked = pt.concatenate([table[ROWS, 1], c[chosen], table[ROWS].ravel(), filled.ravel()])
    return pt.switch(np.arange(22) % 2, pt.exp(picked), pt.exp(-picked))


def algebra(x, c):
    factor = pt.linalg.cholesky(pt.outer(x[:3], x[:3]) + pt.diag(pt.exp(x[3:] + c[0])))
    return pt.linalg.cho_solve((factor, True), pt.outer(x[3:], c)).ravel()


def looping(x, c):
    def step(row, given, older, old, state, rate):
        return old * rate - older / 2 + given, state[row].inc(old * c[1]), state.sum()

    starts = [{"initial": c, "taps": [-2, -1]}, pt.zeros(3), None]
    outputs = pytensor.scan(step, [pt.as_tensor(ROWS), x[:4]], starts, [x[5]], return_updates=False)
    return pt.concatenate([each.ravel() for each in outputs])


@pytest.mark.parametrize("build", [indexing, algebra, looping])
def test_values_and_gradients(build):
    x, c = pt.tensor("x", shape=(6,)), pt.tensor("c", shape=(2,))
    values = build(x, c)
    total = pt.sin(values).sum()
    alone = pytensor.function([x, c], values, mode=Mode("py", None))
    rng = np.random.default_rng(0)
    points, commons = rng.normal(size=(3, 2, 6)), rng.normal(size=(3, 2))
    found = Batched(x, [values, total], differentiate=True, common=c)(points, commons)
    for i, k in np.ndindex(3, 2):
        np.testing.assert_allclose(found[0][i, k], alone(points[i, k], commons[i]), atol=1e-10)
        steps = 1e-6 * np.vstack([np.eye(6), -np.eye(6)])
        sums = [np.sin(alone(points[i, k] + step, commons[i])).sum() for step in steps]
        slopes = np.subtract(sums[:6], sums[6:]) / 2e-6
        np.testing.assert_allclose(found[1][i, k], slopes, rtol=1e-5, atol=1e-7)


@pytest.fixture(scope="module")
def cholesky_coordinates():
    raw, slot = pt.tensor("raw", shape=(6,)), Slot("factor", "cholesky", (6,))
    value, [log_jacobian] = slot.to_value(raw)
    return Batched(raw, [value, log_jacobian.sum(), slot.from_value(value)])


@given(st.integers(0, 2**32))
def test_cholesky_coordinates_have_an_inverse_and_state_their_jacobian(cholesky_coordinates, seed):
    raw = np.random.default_rng(seed).normal(size=(1, 6))
    _, [log_jacobian], back = cholesky_coordinates(raw)
    above, below = (cholesky_coordinates(raw + step * np.eye(6))[0] for step in (1e-6, -1e-6))
    np.testing.assert_allclose(back, raw, atol=1e-10)
    assert np.linalg.slogdet((above - below) / 2e-6)[1] == pytest.approx(log_jacobian, abs=1e-6)
