"""Random functions from a variable's parents to its signal. docs/sources.md has the equations.

Each is drawn beside a pilot run of the parents, which fixes its centre and spread once and for all.
"""

from collections.abc import Callable

import numpy as np

from bnlab.core.arrays import Floats

Curve = Callable[[Floats], Floats]
Signal = Callable[[list[Floats]], Floats]  # from [parent][case] to [output, case]

_WAVES = 3  # in a curve
_MOST_LINEAR = 0.7  # the share of a curve's variance that a line may explain
_UNITS = 10  # in a net's hidden layer


def weights(rng: np.random.Generator, *shape: int) -> Floats:
    """Uniform on ±[0.5, 2], as in most benchmarks, so that no arc is too weak to matter."""
    return rng.choice([-1.0, 1.0], shape) * rng.uniform(0.5, 2, shape)


def levels(rng: np.random.Generator, n_states: int) -> Floats:
    """A number for each state: evenly spaced, in random order, with mean 0 and variance 1."""
    steps = rng.permutation(n_states).astype(float)
    return (steps - steps.mean()) / steps.std()


def standardiser(pilot: Floats) -> Curve:
    """The line that gives the pilot's values mean 0 and variance 1."""
    centre, spread = pilot.mean(), pilot.std()
    return lambda values: (values - centre) / spread


def random_curve(rng: np.random.Generator, pilot: Floats) -> Curve:
    """A smooth function of variance 1: a line, plus waves that no line explains."""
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

    def curve(values: Floats) -> Floats:
        z = standard(values)
        return linear_share**0.5 * z + (1 - linear_share) ** 0.5 * bend(waves(z) - slope * z)

    return curve


def random_sum(rng: np.random.Generator, n_parents: int, n_outputs: int) -> Signal:
    """A weighted sum. With an output for each state, each parent favours states of its own."""
    loads = weights(rng, n_parents, 1)
    if n_outputs > 1:
        loads = loads * [levels(rng, n_outputs) for _ in range(n_parents)]
    return lambda inputs: _combine(loads, inputs)


def random_net(rng: np.random.Generator, pilot: list[Floats], n_outputs: int) -> Signal:
    """One hidden layer of tanh units, as strong in all as a weighted sum of unrelated parents."""
    strength = np.linalg.norm(weights(rng, len(pilot)))
    # So scaled, a unit's input spans the bend of tanh however many parents there are.
    inner = weights(rng, len(pilot), _UNITS) / len(pilot) ** 0.5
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
