"""The sign and strength of each edge, with its child's other parents held fixed."""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from bnlab.advice.sizes.regression import Ridge, as_variable, regressors
from bnlab.advice.weighing import Question
from bnlab.core.arrays import Floats, Matrix
from bnlab.learning.gaps.models import basis_of
from bnlab.learning.scores.cases import Cases

_MOSTLY = 0.5  # the share of what an edge explains that a trend must, for it to have a sign


def strengths(q: Question, edges: pd.DataFrame, ordered: set[Hashable]) -> pd.DataFrame:
    """`edges`, with `sign` and `strength`. Only an edge between `ordered` variables has a sign.

    Strength is the root of the share that the parent explains of what the others leave: for a
    straight effect the size of a partial correlation, and between two yes-or-no columns phi.
    """
    names, found = q.versions[0].names, np.zeros((len(edges), 2))
    ends = np.array([list(map(names.index, edges[end])) for end in ("parent", "child")], dtype=int)
    pattern = np.zeros((q.n_variables,) * 2, dtype=bool)
    pattern[*ends], pattern[*ends[::-1]] = True, ~edges["directed"]
    for row, (parent, child) in enumerate(ends.T.tolist()):
        others = [*_held_fixed(pattern, parent, child), *range(len(pattern), len(names))]
        each = [_explained(one, parent, child, others, ordered) for one in q.versions]
        found[row] = np.mean(each, axis=0)
    share, trend = found.T
    signs = np.where((share > 0) & (trend**2 >= _MOSTLY * share), np.sign(trend), 0)
    return edges.assign(sign=signs.astype(int), strength=np.sqrt(share.clip(0, 1)))


def _held_fixed(pattern: Matrix, parent: int, child: int) -> list[int]:
    """The child's other parents, and whatever may be a cause of both ends.

    An undecided edge treats its ends alike, so that no mere choice of directions decides a sign.
    """
    arcs = pattern & ~pattern.T
    if arcs[parent, child]:
        is_held = arcs[:, child] | pattern[:, child] & (pattern[:, parent] | pattern[parent])
    else:
        is_held = arcs[:, child] | arcs[:, parent] | pattern[:, child] & pattern[:, parent]
    is_held[[parent, child]] = False
    return np.flatnonzero(is_held).tolist()


def _explained(
    cases: Cases, parent: int, child: int, others: list[int], ordered: set[Hashable]
) -> tuple[float, float]:
    """That share, less what chance would give; and the partial correlation of ranks, or 0."""
    rows = cases.frame[~cases.targets.is_set(child)] if cases.targets else cases.frame
    if len(rows) < 3:
        return 0.0, 0.0
    cause, effect, *rest = (rows.iloc[:, i] for i in [parent, child, *others])
    # As in the network's model, a parent interacts only if it and the others are discrete.
    joint = [one for one in rest if one.dtype == "category" and cause.dtype == "category"]
    fixed = regressors(rest, len(rows))
    without, whole = Ridge(fixed), Ridge(np.hstack([fixed, regressors([cause, *joint], len(rows))]))
    own = as_variable(effect)
    # A continuous variable or an ordered state is judged by its ranks, and also as its states.
    forms = [normal_scores(effect)[:, None]] * (effect.name in ordered)
    if not own.is_continuous:
        forms.append(np.eye(own.n_levels)[own.levels])
    share = 0.0
    for y in forms:
        before, after = ((fit.residuals(y) ** 2).sum() / fit.freedom for fit in (without, whole))
        share = max(share, 1 - after / before if before else 0.0)
    if not {cause.name, effect.name} <= ordered:
        return share, 0.0
    x, y = without.residuals(np.column_stack([normal_scores(cause), normal_scores(effect)])).T
    return share, x @ y / (math.sqrt((x @ x) * (y @ y)) or 1)


def normal_scores(column: pd.Series) -> Floats:
    """The normal scores of its values, or of its states in their order."""
    variable = as_variable(column)._replace(is_continuous=True)
    return basis_of(variable)[variable.levels, 0]
