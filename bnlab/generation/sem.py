"""The `sem` source: a random structural equation model. It can break what learners assume."""

import functools
import itertools
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field
from scipy.special import log_ndtr, ndtr, pdtr, softmax

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.options import Count, Positive, Share, check
from bnlab.core.progress import tracked
from bnlab.generation.mechanisms import PILOT_CASES, Cuts, Equation, Mechanism, Values, tabulate
from bnlab.generation.random_networks import Degree, check_degree, dag_of_degree
from bnlab.generation.sampling import RECRUITMENT, SamplingDesign, source_stream
from bnlab.graph import Graph, from_matrix

Transform = Callable[[Floats], Floats]
Signal = Callable[[list[Floats]], Floats]  # from [parent][case] to [output, case]
Range = tuple[float, float]

_WAVES = 3  # in a nonlinear function
_MOST_LINEAR = 0.7  # the share of that function's variance that may be linear
_UNITS = 10  # in a net's hidden layer

Form = Literal["linear", "additive", "neural"]
Errors = Literal["gaussian", "uniform", "exponential", "gumbel", "laplace"]
Columns = Literal["continuous", "binary", "rating", "count", "zero_inflated", "mixed"]
_KINDS = ("binary", "rating", "count", "zero_inflated")  # which `mixed` takes in turn
_MOST_LOG_RATE = 3  # either side of a count's usual one, or counts of counts would explode
_WEIGHTS = (0.5, 2.0)  # as in most benchmarks, so that no arc is too weak to matter
_REACH = 2.0  # standard deviations of the signal, past which the error's spread stays as it is
_MOST_MEMORY = 0.99  # at 1 every row would be the same
_CANDIDATES = 10  # for each case that is selected


class _Style(NamedTuple):
    """The options that all equations share."""

    mechanism: str
    error: Transform
    weights: Range
    heteroscedastic: float
    unfaithful: float


def _range(given: Any) -> Range:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError(
            f"must be the least and the greatest size, not {given!r}. Write (0.5, 2), or in a "
            "study, where a list is swept, [[0.5, 2]]"
        )
    low, high = (check("each size", one, Positive) for one in given)
    if low > high:
        raise ValueError(f"the least size must come first, not {given!r}")
    return low, high


def _weights(rng: np.random.Generator, sizes: Range, *shape: int) -> Floats:
    return rng.choice([-1.0, 1.0], shape) * rng.uniform(*sizes, shape)


def _levels(rng: np.random.Generator, n_states: int) -> Floats:
    """A number for each state: evenly spaced, in random order, with mean 0 and variance 1."""
    steps = rng.permutation(n_states).astype(float)
    return (steps - steps.mean()) / steps.std()


def standardiser(pilot: Floats) -> Transform:
    """The linear function that gives the pilot's values mean 0 and variance 1."""
    centre, spread = pilot.mean(), pilot.std()
    return lambda values: (values - centre) / spread


def random_nonlinear(rng: np.random.Generator, pilot: Floats) -> Transform:
    """A smooth function of variance 1: a linear term, plus waves that are uncorrelated with it.

    Like each random function here, it is drawn beside a pilot run of the parents, which fixes its
    centre and spread once and for all.
    """
    standard = standardiser(pilot)
    heights, phases = rng.standard_normal((_WAVES, 1)), rng.uniform(0, 2 * np.pi, (_WAVES, 1))
    rates = rng.uniform(0.5, 2, (_WAVES, 1))  # in radians per standard deviation
    linear_share = rng.uniform(0, _MOST_LINEAR)

    def waves(z: Floats) -> Floats:
        return (heights * np.cos(rates * z + phases)).sum(axis=0)

    z = standard(pilot)
    wavy = waves(z)
    slope = (wavy * z).mean()
    bend = standardiser(wavy - slope * z)

    def nonlinear(values: Floats) -> Floats:
        z = standard(values)
        return linear_share**0.5 * z + (1 - linear_share) ** 0.5 * bend(waves(z) - slope * z)

    return nonlinear


def random_sum(rng: np.random.Generator, n_parents: int, n_outputs: int, sizes: Range) -> Signal:
    """A weighted sum. With an output for each state, each parent favours states of its own."""
    loads = _weights(rng, sizes, n_parents, 1)
    if n_outputs > 1:
        loads = loads * [_levels(rng, n_outputs) for _ in range(n_parents)]
    return lambda inputs: _combine(loads, inputs)


def random_net(
    rng: np.random.Generator, pilot: list[Floats], n_outputs: int, sizes: Range = _WEIGHTS
) -> Signal:
    """One hidden layer of tanh units, as strong in all as a weighted sum of unrelated parents."""
    strength = np.linalg.norm(_weights(rng, sizes, len(pilot)))
    # So scaled, a unit's input spans the bend of tanh however many parents there are.
    inner = _weights(rng, _WEIGHTS, len(pilot), _UNITS) / len(pilot) ** 0.5
    biases, outer = rng.standard_normal((_UNITS, 1)), rng.standard_normal((_UNITS, n_outputs))
    if n_outputs > 1:  # what all states share would not change their chances
        outer -= outer.mean(axis=1, keepdims=True)

    def net(inputs: list[Floats]) -> Floats:
        return _combine(outer, list(np.tanh(_combine(inner, inputs) + biases)))

    outputs = net(pilot)
    centre = outputs.mean(axis=1, keepdims=True)
    gain = strength / (outputs - centre).std()
    return lambda inputs: gain * (net(inputs) - centre)


def _combine(loads: Floats, inputs: list[Floats]) -> Floats:
    """`loads.T @ inputs`, but a matrix product would round differently with the number of cases."""
    total = np.zeros((loads.shape[1], len(inputs[0])))
    for load, values in zip(loads, inputs, strict=True):
        total += load[:, None] * values
    return total


def _unchanged(values: Floats) -> Floats:
    return values


# From a standard normal, by its quantile, to an error of mean 0 and variance 1.
ERRORS: dict[str, Transform] = {
    "gaussian": _unchanged,
    "uniform": lambda z: 12**0.5 * (ndtr(z) - 0.5),
    "exponential": lambda z: -log_ndtr(-z) - 1,
    "gumbel": lambda z: -(np.log(-log_ndtr(z)) + np.euler_gamma) * 6**0.5 / np.pi,
    "laplace": lambda z: -np.sign(z) * (np.log(2) + log_ndtr(-np.abs(z))) / 2**0.5,
}
_DEGREE = 2.0
_MOST_ARCS = 100_000  # each has a function of its own, drawn on a pilot run
_MOST_SPREAD = 1e12  # at which a float keeps only four digits of an error of variance 1


def sem_source(
    design: SamplingDesign,
    *,
    seed: int,
    n_variables: Annotated[Count, Field(le=limits.VARIABLES)],
    degree: Degree = _DEGREE,
    shape: Literal["erdos_renyi", "scale_free"] = "erdos_renyi",
    mechanism: Form = "linear",
    errors: Errors = "gaussian",
    discrete: Share = 0.0,
    scale: Literal["internal", "none"] = "internal",
    columns: Columns = "continuous",
    column_share: Share = 0.5,
    weights: Annotated[Range, BeforeValidator(_range)] = _WEIGHTS,
    heteroscedastic: Share = 0.0,
    unfaithful: Share = 0.0,
    autocorrelation: Share = 0.0,
    selection: Share = 0.0,
) -> tuple[pd.DataFrame, Graph]:
    """Cases from a new model on `X0`, `X1`, ..., whose causal order is uniform."""
    rng = source_stream(seed)
    names = [f"X{i}" for i in range(n_variables)]
    matrix, order = dag_of_degree(rng, n_variables, min(degree, n_variables - 1), shape)
    chosen = rng.permutation(names)[: round(discrete * n_variables)].tolist()
    n_states = {name: int(rng.integers(2, 5)) for name in chosen}
    kinds = _choose_kinds(rng, [one for one in names if one not in n_states], columns, column_share)
    style = _Style(mechanism, ERRORS[errors], weights, heteroscedastic, unfaithful)
    ancestry = np.eye(n_variables, dtype=bool)  # [variable, itself or an ancestor]
    equations: dict[str, Equation] = {}
    pilot: dict[str, Floats] = {}
    for child in tracked(order.tolist(), "drawing equations", "variables"):
        name = names[child]
        parents = {names[i]: pilot[names[i]] for i in np.flatnonzero(matrix[:, child])}
        lines = ancestry[matrix[:, child]]
        ancestry[child] |= lines.any(axis=0)
        related = np.flatnonzero(lines[:, lines.sum(axis=0) > 1].any(axis=1)).tolist()
        equation = _equation(rng, name, parents, related, n_states, kinds, style)
        values = equation(pilot, rng.standard_normal(PILOT_CASES))
        if name in kinds and kinds[name] != "count":
            coarse = _coarsening(rng, kinds[name], values)
            equation, values = _followed_by(equation, coarse), coarse(values)
        elif scale == "internal" and name not in n_states and name not in kinds:
            standard = standardiser(values)
            equation, values = _followed_by(equation, standard), standard(values)
        if values.std() > _MOST_SPREAD:
            raise ValueError(
                f"with scale='none' and degree={degree:g}, the standard deviation of {name} passes "
                f"{_MOST_SPREAD:g}, and rounding would swamp its error: lower degree, or use "
                "scale='internal'"
            )
        equations[name], pilot[name] = equation, values
    cuts = {
        name: Cuts(np.arange(0.5, size - 1, dtype=float), pd.CategoricalDtype(list(range(size))))
        for name, size in n_states.items()
    }
    model = Mechanism(equations, from_matrix(names, matrix), 0.0, n_states)
    if autocorrelation or selection:
        own = np.random.default_rng([seed, RECRUITMENT])
        recruit = _Recruitment(own, equations, pilot, autocorrelation, selection)
        model = model._replace(recruit=recruit)
    whole = {name: np.int64 for name, kind in kinds.items() if kind != "zero_inflated"}
    data = tabulate(model, design, rng, names, cuts)
    return data.astype(whole) if whole else data, model.truth


def _choose_kinds(
    rng: np.random.Generator, names: list[str], columns: str, share: float
) -> dict[str, str]:
    """The variables that are not to be plainly continuous, and what each is."""
    if columns == "continuous":
        return {}
    chosen = rng.permutation(names)[: round(share * len(names))].tolist()
    return dict(zip(chosen, itertools.cycle(_KINDS if columns == "mixed" else [columns])))


def _coarsening(rng: np.random.Generator, kind: str, pilot: Floats) -> Transform:
    """From a continuous value to the recorded one, by cut points at quantiles of its pilot run."""
    if kind == "zero_inflated":
        threshold, spread = np.quantile(pilot, rng.uniform(0.6, 0.8)), pilot.std()
        return lambda values: np.maximum(values - threshold, 0) / spread
    n_levels, lowest = (2, 0.0) if kind == "binary" else (5, 1.0)
    shares = rng.uniform(1, 3, n_levels)
    points = np.quantile(pilot, shares.cumsum()[:-1] / shares.sum())
    return lambda values: np.searchsorted(points, values).astype(float) + lowest


def _poisson(signal: Floats, noise: Floats) -> Floats:
    """The count at the quantile of `noise`: how many cumulative probabilities that has passed."""
    rate = np.exp(1 + np.clip(signal / 2, -_MOST_LOG_RATE, _MOST_LOG_RATE))
    rate, quantile = np.broadcast_arrays(rate, ndtr(noise))
    counts, rising = np.zeros(len(noise)), np.arange(len(noise))
    while len(rising):
        rising = rising[pdtr(counts[rising], rate[rising]) < quantile[rising]]
        counts[rising] += 1
    return counts


def check_density(n_variables: int, degree: float, **_: Any) -> None:
    """Refuse too many arcs. The default degree joins all there is of one or two variables."""
    if degree != _DEGREE:
        check_degree(n_variables, degree)
    n_arcs = round(n_variables * degree / 2)
    limits.require_within(n_arcs, _MOST_ARCS, "expected arcs (n_variables x degree / 2)")


def _equation(
    rng: np.random.Generator,
    name: str,
    parents: Values,
    related: list[int],
    n_states: dict[str, int],
    kinds: dict[str, str],
    style: _Style,
) -> Equation:
    """A new equation, given the parents' pilot run. That of a discrete variable gives codes.

    `related` has the places of the parents that share an ancestor with another, or are one.
    """
    n_outputs, mechanism = n_states.get(name, 1), style.mechanism
    readers: dict[str, Transform] = {}
    for parent, pilot in parents.items():
        if parent in n_states:
            readers[parent] = functools.partial(np.take, _levels(rng, n_states[parent]))
        elif mechanism == "additive" and kinds.get(parent) != "binary":  # two points have no bend
            readers[parent] = random_nonlinear(rng, pilot)
        elif mechanism == "neural" or name in n_states or name in kinds or parent in kinds:
            # Wide values would saturate these children, and these parents have units of their own.
            readers[parent] = standardiser(pilot)
        else:
            readers[parent] = _unchanged

    def inputs(values: Values) -> list[Floats]:
        return [read(values[parent]) for parent, read in readers.items()]

    if parents and mechanism == "neural":
        signal = random_net(rng, inputs(parents), n_outputs, style.weights)
    elif parents:
        signal = random_sum(rng, len(parents), n_outputs, style.weights)
    if related and style.unfaithful:
        signal = _cancelled(signal, inputs(parents), related, style.unfaithful)
    spread: Transform = np.ones_like
    if parents and style.heteroscedastic:
        spread = _error_spread(signal(inputs(parents))[0], style.heteroscedastic)

    def equation(values: Values, noise: Floats) -> Floats:
        outputs = signal(inputs(values)) if parents else np.zeros((n_outputs, 1))
        if kinds.get(name) == "count":
            return _poisson(outputs[0], noise)
        if name not in n_states:
            return outputs[0] + spread(outputs[0]) * style.error(noise)
        # The state is the number of cumulative probabilities that a uniform draw has passed.
        return (ndtr(noise) >= softmax(outputs, axis=0).cumsum(axis=0)[:-1]).sum(axis=0)

    return equation


def _followed_by(equation: Equation, transform: Transform) -> Equation:
    return lambda values, noise: transform(equation(values, noise))


def _cancelled(signal: Signal, pilot: list[Floats], related: list[int], share: float) -> Signal:
    """`signal`, less a share of its covariance with one of the parents at the places `related`.

    Only other paths can cancel an arc, so that parent is the one most correlated with another.
    """
    sizes = np.abs(np.tril(np.corrcoef(pilot), -1))
    overlap = (sizes + sizes.T).max(axis=1)  # a pair ties exactly, however the processor rounds
    place = max(related, key=overlap.__getitem__)
    centred = pilot[place] - pilot[place].mean()
    slopes = (signal(pilot) * centred).mean(axis=1, keepdims=True) / centred.var()
    return lambda inputs: signal(inputs) - share * slopes * inputs[place]


def _error_spread(pilot: Floats, strength: float) -> Transform:
    """From a signal to the standard deviation of its error, whose mean square stays 1."""
    centre, spread = pilot.mean(), pilot.std()

    def unscaled(signal: Floats) -> Floats:
        return np.exp(strength * np.clip((signal - centre) / spread, -_REACH, _REACH))

    size = np.sqrt(np.mean(unscaled(pilot) ** 2))
    return lambda signal: unscaled(signal) / size


class _Recruitment:
    """From independent noise, `[case, variable]`, to that of autocorrelated or selected cases.

    It has a stream of its own, and each call goes on from the last case of the one before.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        equations: Mapping[str, Equation],
        pilot: Values,
        autocorrelation: float,
        selection: float,
    ) -> None:
        self.rng, self.equations, self.selection = rng, equations, selection
        self.memory = min(autocorrelation, _MOST_MEMORY)
        self.n_candidates = _CANDIDATES if selection else 1
        chosen = rng.permutation(list(equations))[: max(2, round(len(equations) / 3))].tolist()
        self.loads = {name: rng.choice([-1, 1]) / pilot[name].std() for name in chosen}
        self.spread = self._index(pilot).std()
        self.last = rng.standard_normal((1, self.n_candidates, len(equations)))

    def __call__(self, noise: Floats) -> Floats:
        from scipy.signal import lfilter  # which is slow to import

        n_cases, n_variables = noise.shape
        # The last of a candidate's draws is its luck. The first candidate has the given noise.
        draws = self.rng.standard_normal((n_cases, self.n_candidates, n_variables + 1))
        fresh, luck = draws[..., :-1], draws[..., -1]
        fresh[:, 0] = noise
        gain, start = [math.sqrt(1 - self.memory**2)], self.memory * self.last
        series, _ = lfilter(gain, [1, -self.memory], fresh, axis=0, zi=start)
        self.last = series[-1:]
        values: dict[str, Floats] = {}
        for place, (name, equation) in enumerate(self.equations.items()):
            values[name] = equation(values, series[..., place].ravel())
        index = self._index(values).reshape(luck.shape) / self.spread
        merit = math.sqrt(self.selection) * index + math.sqrt(1 - self.selection) * luck
        return series[np.arange(n_cases), merit.argmax(axis=1)]

    def _index(self, values: Values) -> Floats:
        return np.sum([load * values[name] for name, load in self.loads.items()], axis=0)
