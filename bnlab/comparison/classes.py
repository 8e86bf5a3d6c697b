"""An estimate's equivalence class against its truth's, which is all that data could decide."""

from bnlab.comparison.estimate import Estimate
from bnlab.comparison.truth import Truth
from bnlab.core.arrays import Matrix
from bnlab.core.marks import HEAD, NONE, Ends, ends_of
from bnlab.graph.projection import pag_of

CLASS_COUNTS = [
    "class_shd",
    *(f"{part}_{count}" for part in ("adjacency", "arrowhead") for count in ("tp", "fp", "fn")),
]


def takes_pags(truth: Truth, estimate: Estimate) -> bool:
    """Whether either graph allows for hidden causes. Otherwise CPDAGs are compared."""
    return truth.n_hidden > 0 or estimate.marks is not None


def is_interventional(truth: Truth, estimate: Estimate) -> bool | None:
    """Whether the classes allow for the interventions, as PAGs do not. None if there are none."""
    return None if truth.target_groups is None else not takes_pags(truth, estimate)


def classes(truth: Truth, estimate: Estimate) -> tuple[Ends, Ends]:
    """Both equivalence classes, as PAGs or as CPDAGs. An estimate with none stands for itself."""
    if takes_pags(truth, estimate):
        ends = ends_of(estimate.matrix) if estimate.marks is None else estimate.marks
        return truth.pag, pag_of(ends)
    pattern = truth.class_of(estimate)
    return ends_of(truth.cpdag), ends_of(estimate.matrix if pattern is None else pattern)


def count_classes(truth: Truth, estimate: Estimate, open_pairs: Matrix) -> dict[str, float]:
    """The `CLASS_COUNTS` of the open pairs. An edge has up to two arrowheads."""
    true, learned = (ends * open_pairs for ends in classes(truth, estimate))
    differs = true != learned
    counts = [
        int((differs | differs.T).sum()) // 2,
        *(n // 2 for n in _overlap(true != NONE, learned != NONE)),
        *_overlap(true == HEAD, learned == HEAD),
    ]
    return dict(zip(CLASS_COUNTS, counts, strict=True))


def _overlap(true: Matrix, learned: Matrix) -> list[int]:
    return [int(cells.sum()) for cells in (true & learned, learned & ~true, true & ~learned)]
