"""Slow, obvious versions of the kernels, written from their definitions."""

import functools
import itertools
from collections import Counter
from math import comb, lgamma, log, prod

import networkx as nx
import numpy as np
import pandas as pd

TIE = 1e-9


@functools.cache
def _two_state_normaliser(n):
    return sum(comb(n, h) * h**h * (n - h) ** (n - h) for h in range(n + 1)) / n**n


@functools.cache
def regret(n, k):
    """By the recurrence of Kontkanen and Myllymaki (2007), on ratios so as not to overflow."""
    if n == 0 or k == 1:
        return 0.0
    ratio = _two_state_normaliser(n)
    total = log(ratio)
    for j in range(1, k - 1):
        ratio = 1 + n / j / ratio
        total += log(ratio)
    return total


def scorer(data, score, s=1.0):
    """A function (child, parents) -> local score, on column positions."""
    columns = [data[name].cat.codes.tolist() for name in data]
    states = [len(data[name].cat.categories) for name in data]
    n = len(data)

    @functools.cache
    def local(child, parents):
        r, q = states[child], prod(states[p] for p in parents)
        cells = Counter(zip(columns[child], *(columns[p] for p in parents), strict=True))
        rows = [[cells[k, *j] for k in range(r)] for j in {cell[1:] for cell in cells}]

        def d(a, b):
            def row_score(row):
                fit = sum(lgamma(a + count) for count in row) - lgamma(r * a + sum(row))
                return fit + lgamma(r * b) - r * lgamma(b)

            return sum(map(row_score, rows)) + (q - len(rows)) * row_score([0] * r)

        ll = sum(count * log(count / sum(row)) for row in rows for count in row if count)
        return {
            "bayes": lambda: d(0.5, 0.5),
            "bdeu": lambda: d(s / (r * q), s / (r * q)),
            "bdeu_2005": lambda: d(1 / (r * q), 1),
            "k2": lambda: d(1, 1),
            "mdl": lambda: ll - q * (r - 1) * log(n) / 2,
            "aic": lambda: ll - q * (r - 1),
            "qnml": lambda: ll - regret(n, r * q) + regret(n, q),
            "fnml": lambda: ll - sum(regret(sum(row), r) for row in rows),
        }[score]()

    return lambda child, parents: local(child, tuple(sorted(parents)))


def gaussian_bic(data, penalty=1):
    """Likewise, by least squares. States are indicators, of a child as of a parent."""
    blocks = [
        pd.get_dummies(column, drop_first=True) if column.dtype == "category" else column.to_frame()
        for _, column in data.items()
    ]
    n = len(data)

    @functools.cache
    def local(child, parents):
        x = np.column_stack([np.ones(n), *(blocks[p] for p in parents)]).astype(float)
        y = blocks[child].to_numpy(float)
        rest, d = y - x @ np.linalg.lstsq(x, y)[0], y.shape[1]
        ll = -n / 2 * (d * log(2 * np.pi * np.e) + np.linalg.slogdet(rest.T @ rest / n)[1])
        return ll - penalty * (d * x.shape[1] + d * (d + 1) / 2) * log(n) / 2

    return lambda child, parents: local(child, tuple(sorted(parents)))


def build(n, attempts, max_parents):
    """Parent sets from attempts to add (parent, child), the illegal ones skipped."""
    parents = [frozenset()] * n
    for parent, child in attempts:
        if len(parents[child]) < max_parents and child not in _above(parents, parent):
            parents[child] |= {parent}
    return parents


def _above(parents, node):
    found, todo = {node}, [node]
    while todo:
        new = parents[todo.pop()] - found
        found |= new
        todo += new
    return found


def moves(parents, max_parents, reversal):
    """Each legal move as {child: new parents}, in the order that settles ties."""
    n = len(parents)
    above = [_above(parents, node) for node in range(n)]
    for c, p in itertools.product(range(n), repeat=2):
        if p not in parents[c] and len(parents[c]) < max_parents and c not in above[p]:
            yield {c: parents[c] | {p}}
    arcs = [(p, c) for c in range(n) for p in sorted(parents[c])]
    for p, c in arcs:
        yield {c: parents[c] - {p}}
    for p, c in arcs if reversal else []:
        without = [*parents[:c], parents[c] - {p}, *parents[c + 1 :]]
        if len(parents[p]) < max_parents and p not in _above(without, c):
            yield {c: without[c], p: parents[p] | {c}}


def hill_climb(local, parents, max_parents, reversal):
    while True:
        legal = list(moves(parents, max_parents, reversal))
        gains = [sum(local(c, m[c]) - local(c, parents[c]) for c in m) for m in legal]
        best = max(gains, default=0)
        if best <= TIE:
            return parents
        move = next(m for m, gain in zip(legal, gains, strict=True) if gain >= best - TIE)
        parents = [move.get(c, old) for c, old in enumerate(parents)]


def k2(local, order, max_parents):
    parents = [frozenset()] * len(order)
    for place, c in enumerate(order):
        while len(parents[c]) < max_parents:
            options = [parents[c] | {p} for p in order[:place] if p not in parents[c]]
            best = max((local(c, option) for option in options), default=-float("inf"))
            if best - local(c, parents[c]) <= TIE:
                break
            parents[c] = next(option for option in options if local(c, option) >= best - TIE)
    return parents


def arcs(parents):
    return {(f"X{p}", f"X{c}") for c, some in enumerate(parents) for p in some}


def counts(truth, estimate):
    true, learned = set(truth.arcs), set(estimate.arcs)
    loose = set(map(frozenset, estimate.undirected))
    found = dict.fromkeys(["tp", "flip", "unoriented", "fp", "fn", "tn"], 0)
    for a, b in itertools.combinations(truth.nodes, 2):
        if (b, a) in true:
            a, b = b, a
        said = "tp" if (a, b) in learned else "flip" if (b, a) in learned else None
        said = "unoriented" if {a, b} in loose else said
        found[(said or "fn") if (a, b) in true else "fp" if said else "tn"] += 1
    paths = []
    for graph in map(nx.DiGraph, (true, learned)):
        paths.append({(a, b) for a in graph for b in nx.descendants(graph, a)})
    return found | {
        "forward_paths": len(paths[0] & paths[1]),
        "true_paths": len(paths[0]),
        "learned_paths": len(paths[1]),
        "cyclic": not nx.is_directed_acyclic_graph(nx.DiGraph(learned)),
    }


@functools.cache
def all_dags(n):
    """Every DAG on n nodes, as a tuple of parent sets."""
    found = set()
    for order in itertools.permutations(range(n)):
        pairs = list(itertools.combinations(order, 2))
        for keep in itertools.product([False, True], repeat=len(pairs)):
            found.add(tuple(build(n, itertools.compress(pairs, keep), n)))
    return found
