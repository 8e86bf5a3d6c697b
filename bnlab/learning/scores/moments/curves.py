"""The columns of a curve of `additive`: smooth, bounded functions of a variable's rank."""

import math

import numpy as np
from scipy.linalg import eigh
from scipy.special import ndtri

from bnlab.core.arrays import Floats

N_WAVES = 6
_RATES = math.pi * np.arange(1, N_WAVES + 1)


def _smoothest() -> tuple[Floats, Floats]:
    """The mixtures of cos(d pi u) that, less their lines, are uncorrelated, as are their slopes.

    Return the mean square of each one's slope on the normal score, ascending, and their weights.
    """
    u = (np.arange(2000) + 0.5) / 2000
    z, angles = ndtri(u), np.outer(_RATES, u)
    line = (np.cos(angles) @ z / (z @ z))[:, None]
    slopes = -_RATES[:, None] * np.sin(angles) * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return eigh(np.cov(slopes - line), np.cov(np.cos(angles) - line * z))


ROUGHNESS, _WEIGHTS = _smoothest()


def n_waves(n_cases: int) -> int:
    """How many to fit where no score chooses: one from 27 cases on, and all six from 512."""
    return min(max(int(n_cases ** (1 / 3) + 1e-9) - 2, 0), N_WAVES)


def waves(u: Floats) -> Floats:
    """`[wave, ...]`, at ranks between 0 and 1."""
    return np.tensordot(_WEIGHTS.T, np.cos(np.multiply.outer(_RATES, u)), 1)
