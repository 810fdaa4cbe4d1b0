"""g-prior models by brute force on N × N covariance matrices, sharing no code with the library."""

import numpy as np
import pandas as pd
from scipy import linalg, special, stats


def fixed(*columns):
    result = np.ones((len(columns[0]), 1))
    for values in columns:
        codes, levels = pd.factorize(values, sort=True)
        coding = linalg.null_space(np.ones((1, len(levels))))[codes]
        result = linalg.khatri_rao(result.T, coding.T).T
    return result


def random(grouping, *columns):
    indicators = pd.get_dummies(grouping).to_numpy(dtype=float)
    return linalg.khatri_rao(indicators.T, fixed(*columns).T).T if columns else indicators


def covariates(*columns):
    values = np.column_stack(columns)
    return np.linalg.qr(values - values.mean(axis=0))[0] * np.sqrt(len(values))


def log_bf(y, terms, power=13):
    """Over the intercept alone. `terms` holds (columns, scale); g is drawn from its prior."""
    basis = linalg.null_space(np.ones((1, len(y))))
    y = basis.T @ np.asarray(y)
    uniforms = stats.qmc.Sobol(len(terms), rng=1).random(2**power)
    g = stats.invgamma.ppf(uniforms, 0.5, scale=[scale**2 / 2 for _, scale in terms])
    kernels = np.array([basis.T @ columns @ columns.T @ basis for columns, _ in terms])
    covariance = np.eye(len(y)) + np.tensordot(np.minimum(g, 1e9), kernels, 1)
    squares = np.linalg.solve(covariance, y) @ y
    logs = -np.linalg.slogdet(covariance)[1] / 2 - len(y) / 2 * np.log(squares / (y @ y))
    return special.logsumexp(logs) - power * np.log(2)
