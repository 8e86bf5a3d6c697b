"""The table of learners, and `learn`, which runs any of them."""

import pickle
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from bnlab.core.names import require_same_names
from bnlab.core.options import Seed
from bnlab.core.plugins import Builtin, Plugin, bind, signature_of
from bnlab.graph import Graph
from bnlab.graph.conversions import as_graph
from bnlab.learning import knowledge
from bnlab.learning.constraints.pc import pc
from bnlab.learning.naive_bayes import naive_bayes
from bnlab.learning.posterior.edges import check_posterior, posterior, warm_up
from bnlab.learning.scores.by_name import check_score
from bnlab.learning.scores.encoded import Encoded, encode
from bnlab.learning.searches.boss import boss
from bnlab.learning.searches.chow_liu import chow_liu
from bnlab.learning.searches.exact import check_exact, exact
from bnlab.learning.searches.ges import ges
from bnlab.learning.searches.hill_climb import hill_climb
from bnlab.learning.searches.k2 import k2
from bnlab.learning.searches.repeated_hill_climb import repeated_hill_climb
from bnlab.learning.searches.tabu import tabu

METHODS = {
    "hill_climb": Builtin(hill_climb, revision=1, check=check_score),
    "repeated_hill_climb": Builtin(repeated_hill_climb, revision=1, check=check_score),
    "k2": Builtin(k2, revision=1, check=check_score),
    "tabu": Builtin(tabu, revision=1, check=check_score),
    "boss": Builtin(boss, revision=1, check=check_score),
    "exact": Builtin(exact, revision=1, check=check_exact),
    "pc": Builtin(pc, revision=1, library="pgmpy"),
    "ges": Builtin(ges, revision=1, check=check_score, library="pgmpy"),
    "chow_liu": Builtin(chow_liu, revision=1, library="pgmpy"),
    "naive_bayes": Builtin(naive_bayes, revision=1),
    "posterior": Builtin(posterior, revision=1, check=check_posterior, warm_up=warm_up),
}


def learn(
    data: pd.DataFrame,
    method: str | Callable[..., Any] = "hill_climb",
    *,
    seed: Seed = None,
    **options: Any,
) -> Graph:
    """Learn a graph on the columns of `data`.

    `method` is `hill_climb`, `repeated_hill_climb`, `k2`, `tabu`, `boss`, `exact`, `posterior`,
    `ges`, `pc`, `chow_liu`, `naive_bayes`, or a function of your own. The first eight take `score`
    and `max_parents`, and the first six `required`, `forbidden` and `tiers`; see docs/api.md.
    """
    return apply(bind_learner(method, options, "seed"), data, encode(data), seed)


def bind_learner(method: Any, options: Mapping[str, Any], *kept: str) -> Plugin:
    """The learner that `method` names, with checked options."""
    if isinstance(method, str) and method in METHODS:
        takes = signature_of(METHODS[method]).parameters
        for option in knowledge.OPTIONS:
            if option in options and option not in takes:
                raise ValueError(f"{method} cannot honour prior knowledge such as {option!r}")
    return bind(method, options, METHODS, "method", kept)


def apply(learner: Plugin, data: pd.DataFrame, encoded: Encoded, seed: Seed) -> Graph:
    """Run a learner: ours on the encoded data, a user's on a copy of the frame."""
    if learner.builtin:
        return learner(encoded, seed)
    private = pickle.loads(pickle.dumps(data))  # a frame's own deep copy still shares its labels
    estimate = as_graph(learner(private, seed))
    require_same_names(encoded.names, estimate.nodes, ("the data", "the learned graph"))
    return estimate
