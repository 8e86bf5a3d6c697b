"""The `var` source: a structural vector autoregression."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from bnlab.core import limits
from bnlab.core.arrays import Floats, Matrix
from bnlab.core.options import Count, Share
from bnlab.core.progress import tracked
from bnlab.core.series import lagged_names
from bnlab.generation.mechanisms import PILOT_CASES
from bnlab.generation.random_networks import Degree, dag_of_degree
from bnlab.generation.sampling import SamplingDesign, source_stream
from bnlab.generation.sem import ERRORS, Errors, Form, check_density, random_net, random_nonlinear
from bnlab.graph import Graph, from_matrix

_STRENGTH = 0.4  # of `sem`'s weights, which are too strong to be passed on at every step
_REACH = 4.0  # past which a nonlinear function is flat, so that no feedback can run away
_SHRINKING = 0.9
_FORGOTTEN = 20  # time constants, which pass before the first case


def var_source(
    design: SamplingDesign,
    *,
    seed: int,
    n_variables: Count,
    lags: Count = 1,
    degree: Degree = 2.0,
    autocorrelation: Annotated[Share, Field(le=0.99)] = 0.5,
    same_time: Share = 0.3,
    mechanism: Form = "linear",
    errors: Errors = "gaussian",
    discrete: Share = 0.0,
) -> tuple[pd.DataFrame, Graph]:
    """Consecutive steps of new series `X0`, `X1`, ..., which may act on each other both ways."""
    rng, n, own = source_stream(seed), n_variables, autocorrelation
    names, degree = [f"X{i}" for i in range(n)], min(degree, n - 1)
    arcs = np.zeros((lags + 1, n, n), dtype=bool)  # [lag, parent, child]
    arcs[0], order = dag_of_degree(rng, n, degree * same_time, "erdos_renyi")
    chance = degree * (1 - same_time) / 2 / max(n - 1, 1)
    pairs = np.nonzero((rng.random((n, n)) < chance) & ~np.eye(n, dtype=bool))
    arcs[rng.integers(1, lags + 1, len(pairs[0])), *pairs] = True
    n_states = np.zeros(n, dtype=int)
    n_states[rng.permutation(n)[: round(discrete * n)]] = rng.integers(2, 5, round(discrete * n))
    cuts = [ndtri(np.arange(1, k) / k) if k else np.empty(0) for k in n_states]
    levels, spread = list(map(_levels, cuts)), math.sqrt(1 - own**2)
    weights = arcs * _STRENGTH * rng.choice([-1, 1], arcs.shape) * rng.uniform(0.5, 2, arcs.shape)
    if mechanism == "linear":
        weights = _stable(weights * spread, own, n_states == 0) / spread
    parents = [np.nonzero(arcs[:, :, child]) for child in range(n)]
    signals = [_signal(rng, weights[*parents[i], i], mechanism) for i in range(n)]
    labels = [rng.permutation(k) for k in n_states]

    first = lags + math.ceil(_FORGOTTEN * lags / (1 - own))
    noise = ERRORS[errors](rng.standard_normal((first + design.n_cases, n)))
    values = np.zeros_like(noise)
    for t in tracked(range(lags, len(values)), "simulating", "steps"):
        for i in order.tolist():
            signal = signals[i](values[t - parents[i][0], parents[i][1]])
            value = own * values[t - 1, i] + spread * (signal + noise[t, i])
            values[t, i] = levels[i][cuts[i].searchsorted(value)] if n_states[i] else value

    data = pd.DataFrame(values[first:], columns=names)
    for i in np.flatnonzero(n_states):
        codes = labels[i][cuts[i].searchsorted(values[first:, i])]
        data[names[i]] = pd.Categorical.from_codes(codes, list(range(n_states[i])))
    arcs[1] |= np.eye(n, dtype=bool) & (own > 0)
    matrix = np.zeros((n * (lags + 1),) * 2, dtype=bool)
    matrix[:, -n:] = np.vstack(list(arcs[::-1]))
    return data, from_matrix(lagged_names(names, lags), matrix)


def check_series(n_variables: int, lags: int, degree: float, **_: Any) -> None:
    """Refuse too many nodes or arcs."""
    what = "nodes (n_variables x (lags + 1))"
    limits.require_within(n_variables * (lags + 1), limits.VARIABLES, what)
    check_density(n_variables, degree)


def _levels(cuts: Floats) -> Floats:
    """The mean of a standard normal variable in each of some equally likely intervals."""
    density = np.exp(-(np.array([-np.inf, *cuts, np.inf]) ** 2) / 2) / math.sqrt(2 * math.pi)
    return -np.diff(density) * (len(cuts) + 1)


def _signal(rng: np.random.Generator, weights: Floats, mechanism: str) -> Callable[[Floats], float]:
    """What the values of its parents add to a series, by one of the mechanisms of `sem`."""
    if mechanism == "linear" or not len(weights):
        return lambda values: math.fsum(weights * values)
    pilot = rng.standard_normal((len(weights), PILOT_CASES))
    if mechanism == "neural":
        net = random_net(rng, list(pilot), 1)
        return lambda values: _STRENGTH * net(list(values[:, None])).item()
    curves = [random_nonlinear(rng, one) for one in pilot]
    return lambda values: math.fsum(
        weight * curve(value).item()
        for weight, curve, value in zip(
            weights, curves, values.clip(-_REACH, _REACH)[:, None], strict=True
        )
    )


def _stable(weights: Floats, own: float, is_continuous: Matrix) -> Floats:
    """Shrink the arcs of each feedback loop, until its largest root is halfway from `own` to 1.

    A discrete series is bounded, so no loop through one can run away.
    """
    weights, joined = weights.copy(), weights.any(axis=0) & np.outer(is_continuous, is_continuous)
    _, loops = connected_components(joined, connection="strong")
    for loop in np.flatnonzero(np.bincount(loops) > 1):
        cells = slice(None), *np.ix_(loops == loop, loops == loop)
        while _largest_root(weights[cells], own) > (1 + own) / 2:
            weights[cells] *= _SHRINKING
    return weights


def _largest_root(weights: Floats, own: float) -> float:
    """The spectral radius of the companion matrix."""
    n, past = weights.shape[1], np.vstack(list(weights[1:]))
    past[:n] += own * np.eye(n)
    companion = np.eye(len(past), k=n)
    companion[:, :n] = past @ np.linalg.inv(np.eye(n) - weights[0])
    return float(np.abs(np.linalg.eigvals(companion)).max())
