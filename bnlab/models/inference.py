"""The distribution of one variable of a network, given the values of others, in many rows at once.

It is exact if the unknown variables that matter are all discrete, or the network is linear
Gaussian. Otherwise it comes from importance sampling.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy.special import ndtri, softmax

from bnlab.core import limits
from bnlab.core.arrays import Floats, Ints
from bnlab.core.progress import tracked
from bnlab.models.conditionals import Conditional, Regression, Table, Values

_BLOCK_CELLS = 1_000_000  # worked on at a time
_MOST_CELLS = 2**23  # draws x unknown variables, for one row
_ROUNDS = 30  # in which the sampler's proposal can move
_ROW = -1  # stands for the rows among the variables of a factor


class Node(NamedTuple):
    """One variable of a network. Others are known by their places."""

    conditional: Conditional
    parents: Sequence[int]
    n_states: int  # 0 if it is continuous


class Question(NamedTuple):
    """Only the part of a network that bears on the target."""

    nodes: dict[int, Node]  # in causal order; those that were set are left out
    free: list[int]  # the unknown ones, in the same order
    known: Mapping[int, Values]  # each [row]
    n_rows: int
    target: int
    levels: Sequence[float]  # of the quantiles that are wanted


class Answer(NamedTuple):
    """A row is NaN if its evidence is impossible or, under sampling, out of reach."""

    values: Floats  # [row]: each state's probability, or else the mean, the sd and the quantiles
    is_exact: bool


def narrow(q: Question, was_set: Collection[int]) -> Question:
    """Drop the families that cannot change the answer."""
    nodes = {place: node for place, node in q.nodes.items() if place not in was_set}
    needed = {q.target, *q.known}
    for place in reversed(nodes):
        if place in needed:
            needed.update(nodes[place].parents)
    nodes = {place: node for place, node in nodes.items() if place in needed}
    # Where a table has zeros, evidence can be impossible in a part that the target does not touch.
    tables = [node.conditional for node in nodes.values() if isinstance(node.conditional, Table)]
    if all(table.chances.all() for table in tables):
        near = nx.node_connected_component(_moral_graph(q._replace(nodes=nodes)), q.target)
        nodes = {place: node for place, node in nodes.items() if near & {place, *node.parents}}
    return q._replace(nodes=nodes, free=[place for place in nodes if place not in q.known])


def infer(q: Question, n_effective: int, rng: np.random.Generator) -> Answer:
    """If draws are needed, each row's are worth at least `n_effective` independent ones."""
    if all(q.nodes[place].n_states for place in q.free):
        bags = nx.approximation.treewidth_min_degree(_moral_graph(q))[1]
        size = max(math.prod(q.nodes[place].n_states for place in bag) for bag in bags)
        limits.require_within(size, limits.PROBABILITIES, "probabilities in one step of this query")
        return Answer(np.vstack([_eliminate(part) for _, part in _blocks(q, size)]), True)
    if all(isinstance(node.conditional, Regression) for node in q.nodes.values()):
        return Answer(_solve(q), True)
    n_draws = 2 ** math.ceil(math.log2(1.5 * n_effective))
    parts = [_sample(part, n_draws, n_effective, rng) for _, part in _blocks(q, 8 * n_draws)]
    return Answer(np.vstack(parts), False)


def _scope(q: Question, place: int) -> list[int]:
    """The unknown members of a family."""
    return sorted(one for one in [place, *q.nodes[place].parents] if one not in q.known)


def _moral_graph(q: Question) -> nx.Graph:
    """The unknown variables, joined where they share a family."""
    graph = nx.Graph()
    for place in q.nodes:
        graph.update(nx.complete_graph(_scope(q, place)))
    return graph


def _of_rows(q: Question, rows: Ints) -> Question:
    return q._replace(known={place: own[rows] for place, own in q.known.items()}, n_rows=len(rows))


def _blocks(q: Question, cells_per_row: int) -> Iterator[tuple[Ints, Question]]:
    length = max(_BLOCK_CELLS // cells_per_row, 1)
    for first in tracked(range(0, q.n_rows, length), "predicting", "blocks"):
        rows = np.arange(first, min(first + length, q.n_rows))
        yield rows, _of_rows(q, rows)


@np.errstate(invalid="ignore")
def _eliminate(q: Question) -> Floats:
    """Sum the product of the families over the unknown states, with the rows as one more axis."""
    logs: dict[tuple[int, ...], Any] = {}
    for place, node in q.nodes.items():
        scope = _scope(q, place)
        rows, *states = np.ix_(range(q.n_rows), *(range(q.nodes[one].n_states) for one in scope))
        values = dict(zip(scope, states, strict=True))
        child, *parents = (
            values[one] if one in scope else q.known[one][rows] for one in [place, *node.parents]
        )
        key = (_ROW, *scope)
        logs[key] = logs.get(key, np.zeros(rows.shape)) + node.conditional.log_density(
            child, parents
        )
    factors = {
        key: np.exp(one - one.max(axis=tuple(range(1, one.ndim)), keepdims=True))
        for key, one in logs.items()
    }
    if len(q.free) == 1:  # there is nothing to sum, and pgmpy takes seconds to import
        joint = factors[_ROW, q.target] * factors.get((_ROW,), np.ones(1))[:, None]
    else:
        from pgmpy.factors import factor_sum_product
        from pgmpy.factors.discrete import DiscreteFactor

        parts = [DiscreteFactor(list(key), one.shape, one) for key, one in factors.items()]
        joint = factor_sum_product([_ROW, q.target], parts).values
    return joint / joint.sum(axis=1, keepdims=True)


def _solve(q: Question) -> Floats:
    """Each standardised error is linear in the unknowns, so their means are a least-squares fit."""
    loads, errors = np.zeros((len(q.nodes), len(q.free))), np.zeros((len(q.nodes), q.n_rows))
    for i, (place, node) in enumerate(q.nodes.items()):
        own: Any = node.conditional
        errors[i] = own.intercept / own.sd
        for one, slope in zip([place, *node.parents], [-1, *own.slopes.values()], strict=True):
            if one in q.known:
                errors[i] += slope / own.sd * q.known[one]
            else:
                loads[i, q.free.index(one)] = -slope / own.sd
    basis, triangle = np.linalg.qr(loads)
    weights = np.linalg.solve(triangle, basis.T)[q.free.index(q.target)]
    mean, sd = weights @ errors, np.linalg.norm(weights)
    return np.column_stack([mean, np.full(q.n_rows, sd), mean[:, None] + sd * ndtri(q.levels)])


def _sample(q: Question, n_draws: int, n_effective: int, rng: np.random.Generator) -> Floats:
    """Adaptive importance sampling of the unknown variables' noises, which are standard normal.

    Each row's proposal is a normal that moves towards its evidence, round by round, so evidence far
    downstream or in a tail is reached. A row is done when its effective sample is large enough.
    """
    d, waiting = len(q.free), np.arange(q.n_rows)
    found = np.full((q.n_rows, q.nodes[q.target].n_states or 2 + len(q.levels)), np.nan)
    centres, roots = np.zeros((q.n_rows, 1, d)), np.tile(np.eye(d), (q.n_rows, 1, 1))
    most = max(n_draws, min(64 * n_draws, _MOST_CELLS // d))
    for done in range(_ROUNDS):
        standard = _even_normals(n_draws, d, rng)
        for part, some in _blocks(_of_rows(q, waiting), n_draws * d):
            rows = waiting[part]
            noise, logs = _propose(standard, centres[rows], roots[rows])
            values, evidence = _run(some, noise)
            logs = np.nan_to_num(logs + evidence, nan=-1e300, neginf=-1e300)
            weights = softmax(logs, axis=1)
            is_done = (_n_effective(weights) >= n_effective) & (logs.max(axis=1) > -1e299)
            found[rows[is_done]] = _summary(q, values[is_done], weights[is_done])
            if not is_done.all():
                # With flattened weights, the standard draws would keep it from narrowing.
                own = np.s_[~is_done, n_draws // 8 :]
                moved = _adapt(noise[own], logs[own], is_late=done >= _ROUNDS // 3)
                centres[rows[~is_done]], roots[rows[~is_done]] = moved
        if not len(waiting := np.flatnonzero(np.isnan(found[:, 0]))):
            break
        if done % 4 == 3 and 2 * n_draws <= most:
            n_draws *= 2
    return found


def _even_normals(n_draws: int, d: int, rng: np.random.Generator) -> Floats:
    """`[draw, variable]`, from a scrambled Sobol' sequence, which errs less than chance does."""
    from scipy.stats import qmc

    return ndtri(qmc.Sobol(d, seed=rng).random(n_draws) + 2.0**-31)


def _propose(standard: Floats, centres: Floats, roots: Floats) -> tuple[Floats, Floats]:
    """`[row, draw, variable]` of noise, and the log of its density over the proposal's.

    An eighth of the draws stay standard, so that a narrow proposal cannot hide the rest of a
    distribution (Hesterberg, 1995).
    """
    noise = centres + standard @ roots
    noise[:, : len(standard) // 8] = standard[: len(standard) // 8]
    moved = (noise - centres) @ np.linalg.inv(roots)
    squares = np.einsum("rdv,rdv->rd", noise, noise) - np.einsum("rdv,rdv->rd", moved, moved)
    ratio = squares / 2 - np.linalg.slogdet(roots)[1][:, None]
    return noise, -np.logaddexp(math.log(1 / 8), math.log(7 / 8) + ratio)


@np.errstate(all="ignore")  # a wild draw gets no weight
def _run(q: Question, noise: Floats) -> tuple[Values, Any]:
    """`[row, draw]` of the target, and the log-likelihood of the evidence."""
    values, logs = {place: own[:, None] for place, own in q.known.items()}, np.zeros(1)
    for place, node in q.nodes.items():
        parents = [values[one] for one in node.parents]
        if place in q.known:
            logs = logs + node.conditional.log_density(values[place], parents)
        else:
            values[place] = node.conditional.draw(noise[:, :, q.free.index(place)], parents)
    return values[q.target], logs


def _n_effective(weights: Floats) -> Floats:
    return 1 / (weights**2).sum(axis=1)


def _adapt(noise: Floats, logs: Floats, is_late: bool) -> tuple[Floats, Floats]:
    """The next centres and roots of covariances, by weights that are flattened until many count."""
    _, n_draws, d = noise.shape
    weights = softmax(logs, axis=1)
    is_few = _n_effective(weights) < n_draws / 10
    if is_late:  # heavy tails can hold a proposal wide, but narrowed too soon it would not travel
        logs[is_few[:, None] & (logs < np.quantile(logs, 2 / 3, axis=1, keepdims=True))] = -np.inf
    for _ in range(60):
        logs[is_few] /= 2
        weights[is_few] = softmax(logs[is_few], axis=1)
        if not (is_few := _n_effective(weights) < n_draws / 10).any():
            break
    centres = weights[:, None] @ noise
    spread = (noise - centres) * np.sqrt(weights)[:, :, None]
    # A proposal had better be too wide than too narrow.
    covariances = (1 + 0.5 / d) * spread.swapaxes(1, 2) @ spread
    sizes, axes = np.linalg.eigh(covariances)
    return centres, (axes * np.sqrt(sizes.clip(1e-15))[:, None]).swapaxes(1, 2)


def _summary(q: Question, values: Values, weights: Floats) -> Floats:
    if n_states := q.nodes[q.target].n_states:
        return np.column_stack([(weights * (values == k)).sum(axis=1) for k in range(n_states)])
    values = np.where(weights > 0, values, 0.0)
    mean = (weights * values).sum(axis=1)
    columns = [mean, np.hypot.reduce(np.sqrt(weights) * (values - mean[:, None]), axis=1)]
    if q.levels:
        rows, order = np.arange(len(values)), values.argsort(axis=1)
        below = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
        columns += [values[rows, order[rows, (below < one).sum(axis=1)]] for one in q.levels]
    return np.column_stack(columns)
