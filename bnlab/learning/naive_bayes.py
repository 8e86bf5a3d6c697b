"""Naive Bayes: a fixed graph that predicts well and explains nothing."""

import numpy as np

from bnlab.graph import Graph, from_matrix
from bnlab.learning.scores.cases import Cases
from bnlab.learning.scores.encoded import encode


def naive_bayes(cases: Cases, *, seed: int) -> Graph:
    """The last column as the parent of all others. A column with one state stays isolated."""
    encoded = encode(cases.observed_for("naive_bayes"), None)
    varies = encoded.can_vary
    matrix = np.zeros((len(varies), len(varies)), dtype=bool)
    matrix[-1, :-1] = varies[-1] & varies[:-1]
    return from_matrix(encoded.names, matrix)
