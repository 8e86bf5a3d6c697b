"""The table of learners, and `learn`, which runs any of them."""

import pickle
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bnlab.graph import Graph, as_graph, require_same_names
from bnlab.learning.counting import Encoded, encode
from bnlab.learning.hill_climb import hill_climb
from bnlab.learning.k2 import k2
from bnlab.learning.repeated_hill_climb import repeated_hill_climb
from bnlab.learning.scores import check_score
from bnlab.options import Seed
from bnlab.plugins import Builtin, Plugin, bind

METHODS = {
    "hill_climb": Builtin(hill_climb, check_score),
    "repeated_hill_climb": Builtin(repeated_hill_climb, check_score),
    "k2": Builtin(k2, check_score),
}


def learn(
    data: pd.DataFrame,
    method: str | Callable[..., Any] = "hill_climb",
    *,
    seed: Seed = None,
    **options: Any,
) -> Graph:
    """Learn a graph on the columns of `data`.

    `method` is `"hill_climb"`, `"repeated_hill_climb"`, `"k2"`, or a function of your own. Ours
    all take `score="bdeu"` and `max_parents=3`; docs/api.md lists their other options.
    """
    return apply(bind_learner(method, options), data, encode(data), seed)


def bind_learner(method: Any, options: Mapping[str, Any]) -> Plugin:
    """The learner that `method` names, with checked options."""
    return bind(method, options, METHODS, "method")


def apply(learner: Plugin, data: pd.DataFrame, encoded: Encoded, seed: Seed) -> Graph:
    """Run a learner: ours on the encoded data, a user's on a copy of the frame."""
    if learner.builtin:
        return learner(encoded, seed)
    private = pickle.loads(pickle.dumps(data))  # a frame's own deep copy still shares its labels
    estimate = as_graph(learner(private, seed))
    require_same_names(encoded.names, estimate.nodes, ("the data", "the learned graph"))
    return estimate
