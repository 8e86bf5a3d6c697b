"""Scoring experiments on moments, where each child has those of the rows in which it was not set.

Compiled code cannot hold a list of scorers. So they are kept as one, each of whose fields has a
further first axis, and the child's own is put together from those layers as it is needed.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bnlab.core.arrays import Floats, Ints
from bnlab.core.compiling import inlined
from bnlab.learning.scores.moments.blocks import BlockScorer, on_blocks
from bnlab.learning.scores.moments.lines import LineScorer, on_lines


class LayeredScorer(NamedTuple):
    """Scorers of one class. It has the fields that `seam` asks of any scorer."""

    layers: Any
    layer_of: Ints  # [child]
    scores: Floats
    blank: int
    gives_row: bool


class LayeredLines(LayeredScorer):
    """Those of `LineScorer`."""


class LayeredBlocks(LayeredScorer):
    """Those of `BlockScorer`."""


def layered(scorers: Sequence[Any], layer_of: Ints) -> LayeredScorer:
    """One scorer that uses `scorers[layer_of[child]]` for each child."""
    first = scorers[0]
    layers = first._make(map(_stack, zip(*scorers, strict=True)))
    kind = LayeredLines if isinstance(first, LineScorer) else LayeredBlocks
    return kind(layers, layer_of, first.scores, first.blank, first.gives_row)


def _stack(values: Sequence[Any]) -> Any:
    """Arrays along a new axis. One is smaller where its rows lack a state, and is padded."""
    shape = map(max, zip(*map(np.shape, values), strict=True))
    stack = np.zeros((len(values), *shape), dtype=np.result_type(values[0]))
    for i, value in enumerate(values):
        corner: Any = (i, *map(slice, np.shape(value)))
        stack[corner] = value
    return stack


_on_lines, _on_blocks = inlined(on_lines), inlined(on_blocks)


def _on_layered_lines(s: LayeredScorer, child: int, parents: Ints, extras: Ints) -> None:
    t, i = s.layers, s.layer_of[child]
    own = LineScorer(
        t.matrix[i],
        t.constants[i],
        t.powers[i],
        t.volume[i],
        t.factor[0],
        t.left[0],
        s.scores,
        s.blank,
        s.gives_row,
    )
    _on_lines(own, child, parents, extras)


def _on_layered_blocks(s: LayeredScorer, child: int, parents: Ints, extras: Ints) -> None:
    t, i = s.layers, s.layer_of[child]
    own = BlockScorer(
        t.matrix[i],
        t.starts[i],
        t.n_lines[i],
        t.n_cases[i],
        t.softening[i],
        t.costs[i],
        t.arc_costs[i],
        t.curve_cost[i],
        t.roughness[i],
        t.empty[i],
        t.columns[0],
        t.factor[0],
        t.shares[0],
        t.rest[0],
        t.straight[0],
        t.wide[0],
        s.scores,
        s.blank,
        s.gives_row,
    )
    _on_blocks(own, child, parents, extras)


WAYS = {LayeredLines: _on_layered_lines, LayeredBlocks: _on_layered_blocks}
