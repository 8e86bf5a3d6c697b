"""What the simulators share: running equations in causal order, and cutting values into states."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnlab.core.arrays import Floats
from bnlab.graph import Graph

Values = Mapping[str, Floats]
Equation = Callable[[Values, Floats], Floats]  # the other variables, and standard normal noise

_STATES = pd.CategoricalDtype(["low", "normal", "high"], ordered=True)
PILOT_CASES = 3_000


class Mechanism(NamedTuple):
    """A system's equations in causal order, and the graph that its wiring implies."""

    equations: dict[str, Equation]
    truth: Graph
    measurement_sd: float  # of the log of a recorded value


def observe(
    mechanism: Mechanism, n_cases: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, Graph]:
    """Cases cut into thirds, in shuffled columns, and the truth.

    The cut points come from a pilot run, so no case has any effect on another's states.
    """
    columns = rng.permutation(list(mechanism.equations)).tolist()
    pilot = _measure(mechanism, PILOT_CASES, rng)
    values = _measure(mechanism, n_cases, rng)
    data = {}
    for name in columns:
        cuts = np.quantile(pilot[name], [1 / 3, 2 / 3])
        data[name] = pd.Categorical.from_codes(np.searchsorted(cuts, values[name]), dtype=_STATES)
    return pd.DataFrame(data), mechanism.truth


def _measure(mechanism: Mechanism, n_cases: int, rng: np.random.Generator) -> dict[str, Floats]:
    # Drawn case by case, so that a longer sample starts with the cases of a shorter one.
    noise = rng.standard_normal((n_cases, 2, len(mechanism.equations)))
    values: dict[str, Floats] = {}
    for i, (name, equation) in enumerate(mechanism.equations.items()):
        values[name] = equation(values, noise[:, 0, i])
    errors = np.exp(mechanism.measurement_sd * noise[:, 1].T)
    return {name: values[name] * error for name, error in zip(values, errors, strict=True)}
