"""The one set of graphs behind every number: those that `boss` finds on subsamples of the rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from bnlab.advice.question import Question
from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.progress import tracked
from bnlab.graph import to_matrix
from bnlab.graph.equivalence import cpdag, direct
from bnlab.learning.missing.evidence import Scoring, supported_shares
from bnlab.learning.scores.cases import Cases, within_context
from bnlab.learning.scores.seam import encode, make_scorer, score_family
from bnlab.learning.searches.boss import boss

SUBSAMPLES = 40
_RESTARTS = 4  # two searches in 40 that miss a collider can take an effect's interval to 0
_MEMBERS = 10  # DAGs drawn from each equivalence class
_SHAPE = 0.5  # times the root of the rows: the lead in score that no slight misfit would give


class Graphs(NamedTuple):
    """Each is `[subsample, parent, child]`."""

    dags: Matrix
    by_shape: Matrix  # the arcs that fit far better than their reverse, in an equivalent graph

    @property
    def edges(self) -> Floats:
        """The share of the graphs that join each pair."""
        return (self.dags | self.dags.transpose(0, 2, 1)).mean(axis=0)

    def classes(self, is_fixed: Matrix) -> Matrix:
        """The CPDAGs, in which an arc that `is_fixed` is directed, as are any that follow."""
        found = np.array([cpdag(dag) for dag in self.dags])
        arcs = found & ~found.transpose(0, 2, 1) | self.dags & is_fixed
        none = np.zeros_like(found[0])
        pairs = zip(self.dags, arcs, strict=True)
        return np.array([direct(dag | dag.T, (), known, none) for dag, known in pairs])


def find_graphs(q: Question, known: dict[str, Any], n_graphs: int = SUBSAMPLES) -> Graphs:
    """Rows are drawn without replacement, since repeated ones would pass for ties and curves."""
    rng, dags, by_shape = np.random.default_rng([q.seed, 1]), [], []
    options = {"score": q.score, "max_parents": q.max_parents, "restarts": _RESTARTS, **known}
    for i in tracked(range(n_graphs), "learning graphs", "subsamples"):
        whole = q.versions[i % len(q.versions)]
        rows = np.sort(rng.permutation(whole.n_cases)[: q.n_sampled])
        cases = within_context(whole.of_rows(rows), len(q.variables))
        dags.append(to_matrix(boss(cases, seed=int(rng.integers(2**31)), **options)))
        by_shape.append(_by_shape(cases, dags[-1], q.score))
    found = np.array(dags)
    if len(q.versions) > 1:  # an edge may rest on the imputations alone
        arcs, required = found.mean(axis=0), q.knowledge.required & bool(known)
        shares = supported_shares(q.recorded, Scoring(q.score), arcs, required)
        found &= rng.random((n_graphs, 1, 1)) < shares
    return Graphs(found, found & np.array(by_shape))


def _by_shape(cases: Cases, dag: Matrix, score: str) -> Matrix:
    """Only between continuous variables. With states, the better fit is that of our own forms."""
    found, is_continuous = np.zeros_like(dag), (cases.frame.dtypes != "category").to_numpy()
    pattern: Any = cpdag(dag)
    if not (is_open := dag & pattern.T & np.outer(is_continuous, is_continuous)).any():
        return found
    scorer = make_scorer(encode(cases, score), 1.0, 1.0, None)

    def gain(parent: int, child: int, shared: Ints) -> float:
        with_it = score_family(scorer, child, np.sort(np.append(shared, parent)))
        return with_it - score_family(scorer, child, shared)

    for a, b in np.argwhere(is_open).tolist():
        shared = np.flatnonzero(dag[:, a] & dag[:, b])
        found[a, b] = gain(a, b, shared) - gain(b, a, shared) > _SHAPE * math.sqrt(cases.n_cases)
    return found


def compelled_shares(classes: Matrix) -> Floats:
    """`[a, b]`: of the classes that join the two, the share that have the arc from a to b."""
    turned = classes.transpose(0, 2, 1)
    return (classes & ~turned).sum(axis=0) / np.maximum((classes | turned).sum(axis=0), 1)


def members_of(classes: Matrix, seed: int) -> Matrix:
    """Some random DAGs of each class, so that no whim of the search passes for a direction.

    Next in a DAG's order comes a variable with the most neighbours before it, which makes no new
    collider (Tarjan and Yannakakis, 1984). Ties go by chance, so the DAGs of a tree or of a clique
    are equally likely.
    """
    rng, members = np.random.default_rng([seed, 2]), classes.repeat(_MEMBERS, axis=0)
    turned, each = members.transpose(0, 2, 1), np.arange(len(members))
    edges, arcs = members | turned, members & ~turned
    chance = rng.random((len(members) // 2, 1, members.shape[1]))
    priority = np.hstack([chance, 1 - chance]).reshape(len(members), -1)  # treats both ends alike
    waiting, places = arcs.sum(axis=1), np.zeros(priority.shape, dtype=int)
    for place in range(members.shape[1]):
        new = np.where(waiting, -np.inf, priority).argmax(axis=1)
        places[each, new], priority[each, new] = place, -np.inf
        priority += edges[each, new]
        waiting -= arcs[each, new]
    return edges & (places[:, :, None] < places[:, None, :])
