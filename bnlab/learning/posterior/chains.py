"""Sampling orders of the variables, by independent chains with parallel tempering.

Likelihoods span far more than a float can, and adding their logarithms would cost an exp for each
term. So a likelihood is kept as weight * exp(-40 * level), with a whole number for the level, and
adding two is plain arithmetic. A sum drops the terms that are two or more levels below its largest,
since those are under exp(-40) of it, which is less than a float's rounding.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bnlab.core.arrays import Floats, Ints, Matrix
from bnlab.core.compiling import allow_interrupt, copy_into, inlined, inner, kernel
from bnlab.core.progress import tracked
from bnlab.graph.paths import random_order
from bnlab.learning.posterior.families import Families, prior_weights, thin

_NATS = 40.0
_STEP = math.exp(-_NATS)
_EMPTY = 1e18  # the level of a sum of nothing
# A sum is a row: the weight of each size of family, all the weight ever added, and the level.
_ADDED, _LEVEL = -2, -1
_CANCELLED = 1e-4  # a sum that subtraction has cut to this share is summed afresh


class Lists(NamedTuple):
    """For each child and parent, the families that have that parent, likeliest level first.

    The list of a child and itself has all its families.
    """

    starts: Ints  # [child * n + parent]
    members: NDArray[np.uint8]
    sizes: NDArray[np.uint8]
    levels: NDArray[np.int32]
    weights: Floats
    prior: Floats
    required: Matrix  # [parent, child]: whether it is in all the child's families


class Scratch(NamedTuple):
    """Room for one move. All but `place` go by position among the variables that stay."""

    place: Ints  # [variable]; the last is for the padding of `members`
    joint: Floats  # the sums if the mover comes earlier
    share: Floats  # of those, the share of the families that have the mover
    own: Floats  # the mover's sums
    totals: Floats  # those, weighed by the prior
    chances: Floats


def make_lists(families: list[Families], max_parents: int) -> Lists:
    """File each family under its child, and under each of its parents."""
    n = len(families)
    length = sum(len(own.sizes) + int(own.sizes.sum()) for own in families)
    f = Lists(
        np.zeros(n * n + 1, dtype=np.int64),
        np.empty((length, families[0].members.shape[1]), dtype=np.uint8),
        np.empty(length, dtype=np.uint8),
        np.empty(length, dtype=np.int32),
        np.empty(length),
        prior_weights(n, max_parents),
        np.zeros((n, n), dtype=bool),
    )
    for child, own in enumerate(families):
        f.required[own.members[0, : own.sizes[0]], child] = True
        levels = (-own.scores / _NATS).astype(np.int32)
        counts = np.bincount(own.members.ravel(), minlength=n)[:n]
        counts[child] = len(levels)
        starts = f.starts[child * n : child * n + n + 1]
        starts[1:] = starts[0] + counts.cumsum()
        weights = np.exp(own.scores + _NATS * levels)
        _file(f, child, own, levels, weights, np.argsort(levels, kind="stable"), starts.copy())
    return f


@kernel
def _file(
    f: Lists,
    child: int,
    own: Families,
    levels: NDArray[np.int32],
    weights: Floats,
    ranked: Ints,
    ends: Ints,
) -> None:
    for family in ranked:
        size = own.sizes[family]
        for slot in range(size + 1):
            key = np.int64(own.members[family, slot]) if slot < size else child
            entry = ends[key]
            ends[key] += 1
            f.sizes[entry], f.levels[entry], f.weights[entry] = (
                size,
                levels[family],
                weights[family],
            )
            for i in range(f.members.shape[1]):
                f.members[entry, i] = own.members[family, i]


def make_scratch(f: Lists) -> Scratch:
    """Room for the moves on `f`."""
    n, n_sizes = f.prior.shape
    joint, own = np.empty((2, n, n_sizes + 2))
    share, totals, chances = np.empty((3, n))
    return Scratch(np.full(n + 1, -1, dtype=np.int64), joint, share, own, totals, chances)


@inner
def start(f: Lists, w: Scratch, order: Ints, sums: Floats) -> None:
    """Set each variable's `sums`, over the families that `order` allows it."""
    for place, variable in enumerate(order):
        w.place[variable] = place
    for place, variable in enumerate(order):
        _sum_list(f, w.place, variable, variable, place, sums[variable])


@inner
def log_posterior(f: Lists, order: Ints, sums: Floats) -> float:
    """That of the order, up to a constant."""
    total = 0.0
    for place, variable in enumerate(order):
        total += math.log(_weigh(f, sums[variable], place)) - _NATS * sums[variable, _LEVEL]
    return total


@inner
def move(
    f: Lists, w: Scratch, order: Ints, sums: Floats, mover: int, power: float, uniform: float
) -> None:
    """Draw the place of `mover`, given the order of the others, from the posterior to a power.

    The order must have every required parent before its child, and it keeps them so.
    """
    n, old = len(order), 0
    while order[old] != mover:
        old += 1
    for place in range(n - 1):
        order[place] = order[place + (place >= old)]
        w.place[order[place]] = place
    w.place[mover] = -1
    gain = w.chances[n - 1] = 0.0
    latest = n - 1
    for place in range(n - 2, -1, -1):
        child = order[place]
        if f.required[mover, child]:  # the mover stays before it, so its sums stay as they are
            copy_into(sums[child], w.joint[place])
            w.share[place], latest = 1.0, place
        else:
            gain += _gain(f, w, sums[child], child, place, mover, place >= old)
        w.chances[place] = gain
    _sum_by_place(f, w, mover)
    top, total = -np.inf, 0.0
    for place in range(n):
        w.totals[place] = _weigh(f, w.own[place], place)
        if place > latest or w.totals[place] == 0:  # no family fits before a required parent
            w.chances[place] = -np.inf
        else:
            w.chances[place] += math.log(w.totals[place]) - _NATS * w.own[place, _LEVEL]
        top = max(top, w.chances[place])
    for place in range(n):
        w.chances[place] = math.exp(power * (w.chances[place] - top))
        total += w.chances[place]
    new, passed = 0, 0.0
    for place in range(n):
        w.chances[place] /= total
        if passed <= uniform and w.chances[place] > 0:
            new = place
        passed += w.chances[place]
    for place in range(n - 2, new - 1, -1):
        order[place + 1] = order[place]
        copy_into(w.joint[place], sums[order[place]])
    order[new] = mover
    copy_into(w.own[new], sums[mover])


@inner
def tally(f: Lists, w: Scratch, mover: int, arcs: Floats) -> None:
    """After `move`: add the chance of each arc at `mover`, averaged over all its places."""
    n = len(f.prior)
    for place in range(n - 1, -1, -1):  # `own` becomes the chance of a family of unit weight
        if w.totals[place] == 0:
            break
        row = w.own[place]
        for size in range(f.prior.shape[1]):
            row[size] = w.chances[place] * f.prior[place, size] / w.totals[place]
            if place < n - 1:
                later = w.own[place + 1]
                row[size] += later[size] * _scale(row[_LEVEL] - later[_LEVEL])
    for entry in range(f.starts[mover * n + mover], f.starts[mover * n + mover + 1]):
        first = np.uint64(_last(f, w.place, np.uint64(entry)) + 1)
        chance = f.weights[entry] * w.own[first, f.sizes[entry]]
        chance *= _scale(f.levels[entry] - w.own[first, _LEVEL])
        for slot in range(f.sizes[entry]):
            arcs[f.members[entry, slot], mover] += chance
    for place in range(1, n):
        w.chances[place] += w.chances[place - 1]
    for child in range(n):
        if child != mover:
            arcs[mover, child] += w.chances[w.place[child]] * w.share[w.place[child]]


@inlined
def _gain(
    f: Lists, w: Scratch, alone: Floats, child: int, place: int, mover: int, had: bool
) -> float:
    """The log of what `child` gains if the mover precedes it. `alone` becomes its sum if not."""
    joint = w.joint[place]
    _sum_list(f, w.place, child, mover, place, joint)
    if had and joint[_LEVEL] != _EMPTY:
        scale, left = _scale(joint[_LEVEL] - alone[_LEVEL]), 0.0
        for size in range(f.prior.shape[1]):
            alone[size] = max(alone[size] - scale * joint[size], 0.0)
            left += alone[size]
        if left < _CANCELLED * alone[_ADDED]:
            w.place[mover] = len(f.prior)
            _sum_list(f, w.place, child, child, place, alone)
            w.place[mover] = -1
    part, level = _weigh(f, joint, place + 1), joint[_LEVEL]
    _merge(alone, joint)
    whole = _weigh(f, joint, place + 1)
    w.share[place] = part * _scale(level - joint[_LEVEL]) / whole
    return math.log(whole / _weigh(f, alone, place)) - _NATS * (joint[_LEVEL] - alone[_LEVEL])


@inlined
def _sum_list(f: Lists, places: Ints, child: int, parent: int, place: int, out: Floats) -> None:
    """Sum those families of a list whose members all come before `place`."""
    _clear(out)
    key = child * len(f.prior) + parent
    first, end = f.starts[key], f.starts[key + 1]
    while first < end and _last(f, places, np.uint64(first)) >= place:
        first += 1
    if first == end:
        return
    out[_LEVEL] = level = f.levels[first]
    for entry in range(np.uint64(first), np.uint64(end)):
        weight = f.weights[entry] * (_last(f, places, entry) < place)
        if f.levels[entry] != level:
            if f.levels[entry] > level + 1:
                break
            weight *= _STEP
        out[f.sizes[entry]] += weight
    for size in range(f.prior.shape[1]):
        out[_ADDED] += out[size]


@inlined
def _sum_by_place(f: Lists, w: Scratch, mover: int) -> None:
    n = len(f.prior)
    for place in range(n):
        _clear(w.own[place])
    level = np.uint64(w.own.shape[1] - 1)
    key = mover * n + mover
    for entry in range(np.uint64(f.starts[key]), np.uint64(f.starts[key + 1])):
        first, weight = np.uint64(_last(f, w.place, entry) + 1), f.weights[entry]
        if w.own[first, level] != f.levels[entry]:
            w.own[first, level] = min(w.own[first, level], f.levels[entry])
            weight *= _scale(f.levels[entry] - w.own[first, level])
        w.own[first, f.sizes[entry]] += weight
    for place in range(n):
        for size in range(f.prior.shape[1]):
            w.own[place, _ADDED] += w.own[place, size]
        if place:
            _merge(w.own[place - 1], w.own[place])


@inlined
def _last(f: Lists, places: Ints, entry: int | np.uint64) -> int:
    """The place of a family's last member. There are always at least three slots."""
    members = f.members[entry]
    last = max(places[members[0]], places[members[1]], places[members[2]])
    for slot in range(3, len(members)):
        last = max(last, places[members[slot]])
    return last


@inlined
def _scale(levels_below: float) -> float:
    return 1.0 if levels_below == 0 else _STEP if levels_below == 1 else 0.0


@inlined
def _weigh(f: Lists, row: Floats, place: int) -> float:
    total = 0.0
    for size in range(f.prior.shape[1]):
        total += f.prior[place, size] * row[size]
    return total


@inlined
def _merge(source: Floats, target: Floats) -> None:
    level = min(source[_LEVEL], target[_LEVEL])
    new, old = _scale(source[_LEVEL] - level), _scale(target[_LEVEL] - level)
    for i in range(len(target) - 1):
        target[i] = old * target[i] + new * source[i]
    target[_LEVEL] = level


@inlined
def _clear(row: Floats) -> None:
    for i in range(len(row) - 1):
        row[i] = 0.0
    row[_LEVEL] = _EMPTY


CHAINS = 4
AGREED = 0.03  # the largest standard error of an arc at which the chains count as agreeing
_THINNED = 0.03
_BARRIER = 30.0  # nats that the hottest rung leaves to the strongest family
_SPACING = 2.0
_BLOCK_WORK = 2.5e7  # in visits to a family; work is counted, not timed, so that a seed repeats
_PAIR_WORK = 50
_MOST_BLOCKS = 160


class Chain:
    """A ladder of orders, on its own thinning of the families so that its error shows too.

    They start with a before b wherever `before[a, b]`, which must hold for the required arcs.
    """

    def __init__(
        self,
        families: list[Families],
        max_parents: int,
        before: Matrix,
        powers: Floats,
        rng: np.random.Generator,
    ) -> None:
        n = len(families)
        thinned = [thin(own, _THINNED, rng) for own in families]
        self._lists = make_lists(thinned, max_parents)
        self._powers, self._rng = powers, rng
        self._orders = np.array([random_order(before, rng) for _ in powers])
        self._sums = np.empty((len(powers), n, max_parents + 3))
        self.sweep_work = len(powers) * (len(self._lists.sizes) + _PAIR_WORK * n * n)

    def run(self, sweeps: int) -> Floats:
        """The mean chance of each arc."""
        rungs, n = self._orders.shape
        arcs = np.zeros((n, n))
        scratch = make_scratch(self._lists)
        uniforms = self._rng.random((sweeps, rungs, n + 1))
        _run(self._lists, scratch, self._powers, self._orders, self._sums, uniforms, arcs)
        return arcs / (2 * sweeps)


def sample_orders(
    families: list[Families], max_parents: int, before: Matrix, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Run the chains until they agree or the work allowed is done. The first quarter is dropped.

    Return the probability of every arc, and the largest of their standard errors.
    """
    n = len(families)
    # The stronger the data, the higher the barriers between good orders, and the taller the ladder.
    span = math.log(max(max(-own.scores[0] for own in families) / _BARRIER, 1))
    powers = np.exp(-np.linspace(0, span, 1 + round(span * math.sqrt(n) / _SPACING)))
    chains = [Chain(families, max_parents, before, powers, rng) for _ in range(CHAINS)]
    sweeps = 2 * math.ceil(_BLOCK_WORK / sum(chain.sweep_work for chain in chains) / 2)
    # Behind high barriers, chains could agree early by all missing the same mode.
    least = 4 if len(powers) <= 2 else 16
    enough = AGREED * min(n / 40, 1)  # small problems can afford to be more precise
    blocks = []
    for _ in tracked(range(_MOST_BLOCKS), "posterior: sampling until the chains agree", "blocks"):
        blocks.append([chain.run(sweeps) for chain in chains])
        arcs = np.mean(blocks[len(blocks) // 4 :], axis=0)
        error = arcs.std(axis=0, ddof=1).max() / math.sqrt(CHAINS)
        if len(blocks) >= least and error <= enough:
            break
    return arcs.mean(axis=0), error


@kernel
def _run(
    f: Lists,
    w: Scratch,
    powers: Floats,
    orders: Ints,
    sums: Floats,
    uniforms: Floats,
    arcs: Floats,
) -> None:
    """Sweep every rung, then offer neighbours a swap. Each arc is tallied at both its ends."""
    rungs, n = orders.shape
    for rung in range(rungs):
        start(f, w, orders[rung], sums[rung])
    for sweep, drawn in enumerate(uniforms):
        for mover in range(n):  # outermost, so that its lists stay in the cache for all rungs
            allow_interrupt()
            for rung in range(rungs):
                order, own = orders[rung], sums[rung]
                move(f, w, order, own, mover, powers[rung], drawn[rung, mover])
                if rung == 0:
                    tally(f, w, mover, arcs)
        for cold in range(sweep % 2, rungs - 1, 2):
            hot = cold + 1
            gain = log_posterior(f, orders[hot], sums[hot])
            gain -= log_posterior(f, orders[cold], sums[cold])
            if drawn[cold, n] < math.exp(gain * (powers[cold] - powers[hot])):
                for i in range(n):
                    orders[cold, i], orders[hot, i] = orders[hot, i], orders[cold, i]
                    for j in range(sums.shape[2]):
                        sums[cold, i, j], sums[hot, i, j] = sums[hot, i, j], sums[cold, i, j]
