"""One answer from those that a learner finds on several imputations of one table."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from bnlab.core.arrays import Floats
from bnlab.core.marks import HEAD, NONE, TAIL
from bnlab.graph import Graph, from_ends, to_ends, to_matrix
from bnlab.graph.edge_scores import of_pairs
from bnlab.learning.answers import Answer


def combine(answers: Sequence[Answer], names: Sequence[Hashable]) -> Answer:
    """The graphs' vote, each pair's mean score, and the sum of the seconds if all tell theirs."""
    if len(answers) == 1:
        return answers[0]
    times = [one.seconds for one in answers if one.seconds is not None]
    return Answer(
        vote([one.graph for one in answers]),
        _mean_scores(answers, names),
        sum(times) if len(times) == len(answers) else None,
    )


@np.errstate(invalid="ignore")
def _mean_scores(answers: Sequence[Answer], names: Sequence[Hashable]) -> Floats | None:
    """By pair, or an edge whose direction varies would get half its score. NaN is left out."""
    if all(one.scores is None for one in answers):
        return None
    # Weights that are all 0 pass for a plain graph, whose matrix then stands for them.
    each = [to_matrix(one.graph, names) if one.scores is None else one.scores for one in answers]
    pairs = np.array([of_pairs(scores.astype(float)) for scores in each])
    return np.nansum(pairs, axis=0) / (~np.isnan(pairs)).sum(axis=0)


def vote(graphs: Sequence[Graph]) -> Graph:
    """The edges that most of the graphs have, surest first, each in its commonest form.

    An arc that would close a cycle, or give a variable more parents than any of the graphs does,
    gives way to the next form. So the result keeps to all that a learner promises of its arcs.
    """
    from scipy.sparse.csgraph import connected_components  # which is slow to import

    nodes = graphs[0].nodes
    ends = np.array([to_ends(graph, nodes) for graph in graphs])
    arcs = (ends == HEAD) & (ends == TAIL).swapaxes(1, 2)
    most_parents = arcs.sum(axis=1).max()
    is_cyclic = [connected_components(one, connection="strong")[0] < len(nodes) for one in arcs]
    may_cycle = 2 * sum(is_cyclic) > len(graphs)  # which is then the learner's own, and is flagged
    forms = []
    for a, b in np.argwhere(np.triu(2 * (ends != NONE).sum(axis=0) > len(graphs))).tolist():
        counts = Counter(zip(ends[:, b, a].tolist(), ends[:, a, b].tolist(), strict=True))
        forms += [(count, a, b, marks) for marks, count in counts.items() if NONE not in marks]
    chosen, reach = np.zeros_like(ends[0]), np.eye(len(nodes), dtype=bool)
    n_parents = np.zeros(len(nodes), dtype=int)
    for _, a, b, marks in sorted(forms, key=lambda form: -form[0]):
        if chosen[a, b] != NONE:
            continue
        if {*marks} == {TAIL, HEAD}:
            parent, child = (a, b) if marks[1] == HEAD else (b, a)
            if (reach[child, parent] and not may_cycle) or n_parents[child] == most_parents:
                continue
            reach[reach[:, parent]] |= reach[child]
            n_parents[child] += 1
        chosen[b, a], chosen[a, b] = marks
    return from_ends(nodes, chosen)
