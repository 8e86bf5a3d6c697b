"""`compare`: one estimate against its truth, aligned by name, and how the result is shown."""

import math
import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import astuple, make_dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bnlab.comparison.measure import (
    COUNTS,
    EXTRAS,
    Estimate,
    Truth,
    classes,
    extra_counts,
    is_interventional,
    measure,
)
from bnlab.comparison.metrics import METRICS, chance_hits, p_value, weigh
from bnlab.comparison.prediction import PREDICTION
from bnlab.core.arrays import Ends, Floats
from bnlab.core.frames import DataWarning
from bnlab.core.names import name_list, require_same_names
from bnlab.core.series import lagged_names, lags_of, present_names, series_of
from bnlab.core.targets import group_targets, read_targets
from bnlab.graph import Graph, from_ends, from_matrix, hide, to_ends, to_matrix
from bnlab.graph.conversions import as_graph, read_square

_SHOWN_COUNTS = ["tp", "flip", "unoriented", "fp", "fn", "tn", "shd"]
_ONLY_IN_STUDIES = ["given", "seconds", *PREDICTION]
_NAMES = dict.fromkeys([*COUNTS, "cyclic", *METRICS, "p_value", *extra_counts(EXTRAS)])
_Values: Any = make_dataclass(
    "Values",
    [(name, float, math.nan) for name in _NAMES if name not in _ONLY_IN_STUDIES],
    frozen=True,
    kw_only=True,
)


class Comparison(_Values):
    """The counts and metrics of `compare`, as attributes. A metric of 0/0 is NaN."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Comparison) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[float | None, ...]:
        """The values, with None for NaN, which would not equal itself."""
        return tuple(None if math.isnan(value) else value for value in astuple(self))

    def _repr_html_(self) -> str:
        return _html(self)


def graphs_of(comparison: Comparison) -> tuple[Graph, Graph]:
    """The truth as it was scored, and the estimate."""
    return comparison._graphs


def pags_of(comparison: Comparison) -> tuple[Ends, Ends] | None:
    """The PAGs of the truth and of the estimate, if the latter has marked edges."""
    return comparison._pags


def compare(
    truth: Any,
    estimate: Any,
    *,
    hidden: Iterable[Hashable] = (),
    targets: Any = None,
    scores: Any = None,
) -> Comparison:
    """Score an estimate against the true DAG. Variables are aligned by name.

    Parameters
    ----------
    truth, estimate : Graph
        Or anything that `as_graph` takes. The estimate may have undirected edges, marked edges
        and cycles. With past nodes such as "x[t-1]", the pairs that count are those with a present
        end, other than a series and its own past, and time directs edges in the class metrics. A
        truth with no past nodes is compared with the estimate's `summary()`, and may have cycles.
    hidden : list of nodes
        The truth's hidden (latent) nodes. The truth then has A -> B wherever a
        directed path runs through hidden nodes only.
    targets : list, optional
        The interventions in the data, as for `learn`: each entry is None, the variable intervened
        on, or a list of them. Usually it is `data.index`. CPDAGs then give way to interventional
        equivalence classes, which direct more edges. PAGs stay as they are, with a warning.
    scores : DataFrame or square array, optional
        Higher where an arc from row to column is likelier. A frame is labelled with the nodes, and
        an array is in their order. A pair has the higher of its two scores, and NaN comes last.

    Returns
    -------
    Comparison
        Its counts of pairs are `tp`, `flip`, `unoriented`, `fp`, `fn` and `tn`. Among its metrics
        are `undirected_precision`, `undirected_sensitivity` (recall), `undirected_f1`,
        `directed_f1`, `direction_ratio`, `shd` (the structural Hamming distance), `cpdag_shd`,
        `sid` (with `sid_best` and `sid_worst` over the DAGs of an equivalence class),
        `chance_precision` and `p_value`. The metrics of equivalence classes ask only for what data
        could decide: `class_shd`, the precision, sensitivity and F1 of `adjacency_` and
        `arrowhead_`, `parent_aid` and `ancestor_aid`. They compare PAGs where nodes are hidden or
        the estimate has a PAG's edge marks, and else CPDAGs. With `scores` there are `auroc`,
        `auprc` (average precision) and `chance_auprc`, over unordered pairs, and `directed_auroc`
        and `directed_auprc`, over ordered ones. A metric of 0/0 is NaN.

    Examples
    --------
    >>> import bnlab
    >>> truth = bnlab.Graph("abc", [("a", "b"), ("b", "c")])
    >>> found = bnlab.compare(truth, bnlab.Graph("abc", [("b", "a"), ("a", "c")]))
    >>> found.flip, found.fp, found.fn, found.undirected_precision
    (1, 1, 1, 0.5)
    >>> best = bnlab.compare(truth, truth.cpdag())
    >>> best.shd, best.class_shd
    (2, 0)
    >>> bnlab.compare(truth, truth.cpdag(), targets=[None, "a"]).class_shd
    2
    >>> bnlab.compare(truth, truth, scores=[[0, 0.9, 0.5], [0, 0, 0.2], [0, 0, 0]]).auroc
    0.5
    """
    truth, estimate = as_graph(truth), as_graph(estimate)
    is_summary = False
    if lags_of([*truth.nodes, *estimate.nodes]).any():
        if name_list(hidden, "hidden node"):
            raise ValueError("hidden: a comparison of time series cannot allow for hidden nodes")
        own = None if scores is None else read_square(scores, estimate.nodes, "the scores")
        truth, estimate, scores, is_summary = align(truth, estimate, own)
    if is_summary:
        visible, full = list(truth.nodes), to_matrix(truth)
    else:
        visible, full = hide(truth, hidden, "the truth")
    unseen = {*truth.nodes} - {*visible}
    done = None if targets is None else read_targets(targets, [*visible, *unseen])
    groups = None if done is None else group_targets(done.interventions[:, : len(visible)])
    seen = Truth(full, len(visible), groups, visible, is_summary=is_summary)
    which = "the visible truth" if seen.n_hidden else "the truth"
    require_same_names(visible, estimate.nodes, (which, "the estimate"))
    learned = Estimate.of(estimate, visible, _aligned(scores, visible, estimate))
    if is_interventional(seen, learned) is False:
        warnings.warn(
            "with hidden variables or marked edges the class metrics compare PAGs, which take no "
            "account of targets",
            DataWarning,
            stacklevel=2,
        )
    values: dict[str, Any] = measure(seen, learned, None, EXTRAS)
    del values["given"]  # only a study gives a learner arcs
    counts = values | {"chance_hits": float(chance_hits(values))}
    for name, metric in METRICS.items():
        if name not in values and metric.top.keys() <= counts.keys():
            values[name] = weigh(counts, metric.top)
            if metric.is_share:
                bottom = weigh(counts, metric.bottom)
                values[name] = values[name] / bottom if bottom else math.nan
    found = Comparison(**values, p_value=p_value(counts))
    found._graphs = from_matrix(visible, seen.matrix), estimate
    found._pags = None if learned.marks is None else classes(seen, learned)
    return found


class Aligned(NamedTuple):
    """Two graphs and any scores, with the same nodes in the same order."""

    truth: Graph
    estimate: Graph
    scores: Floats | None
    is_summary: bool


def align(truth: Graph, estimate: Graph, scores: Floats | None) -> Aligned:
    """Give both the lags of either or, if the truth has none, summarise the estimate.

    `scores` are in the order of the estimate's nodes. A pair of series has its highest.
    """
    series, own = present_names(truth.nodes), present_names(estimate.nodes)
    require_same_names(series, own, ("the truth", "the estimate"))
    table = None if scores is None else pd.DataFrame(scores)
    places = series_of(estimate.nodes)
    series_of(truth.nodes)  # which refuses the past of a series that is not there
    if is_summary := lags_of(estimate.nodes).any() and not lags_of(truth.nodes).any():
        nodes, estimate = series, estimate.summary()
        if table is not None:
            table = table.groupby(places).max().T.groupby(places).max().T
    else:
        nodes = lagged_names(series, int(lags_of([*truth.nodes, *estimate.nodes]).max()))
    if table is not None:
        order = _places(estimate, nodes)
        scores = table.reindex(index=order, columns=order).to_numpy()
    return Aligned(on_nodes(truth, nodes), on_nodes(estimate, nodes), scores, bool(is_summary))


def _places(graph: Graph, nodes: Sequence[Hashable]) -> list[int]:
    """Where a graph has each of some nodes, or -1."""
    position = {node: i for i, node in enumerate(graph.nodes)}
    return [position.get(node, -1) for node in nodes]


def on_nodes(graph: Graph, nodes: Sequence[Hashable]) -> Graph:
    """A graph's edges among some nodes, of which it may lack some."""
    order = _places(graph, nodes)
    return from_ends(nodes, np.pad(to_ends(graph), (0, 1))[np.ix_(order, order)])


def _aligned(scores: Any, visible: Sequence[Hashable], estimate: Graph) -> Floats | None:
    if scores is None:
        return None
    if not isinstance(scores, pd.DataFrame) and tuple(visible) != estimate.nodes:
        raise ValueError(
            "the truth and the estimate list their nodes in different orders, so the scores need "
            "labels: give pandas.DataFrame(scores, index=names, columns=names)"
        )
    return read_square(scores, visible, "the scores")


def _html(comparison: Comparison) -> str:
    """Both graphs on one layout, the figures that match that picture, and then any others."""
    from bnlab.drawing.display import comparison_image, counts_html, folded, framed
    from bnlab.drawing.words import paragraph, title, to_html

    def table(columns: dict[str, Any], caption: str) -> str:
        return to_html(pd.DataFrame(columns), list(columns), caption)

    found, (truth, estimate) = dict(vars(comparison)), graphs_of(comparison)
    matrices, pags = (to_matrix(truth), to_matrix(estimate, truth.nodes)), pags_of(comparison)
    parts = [comparison_image(truth.nodes, *matrices, pags)]
    counts = {title(name): found[name] for name in _SHOWN_COUNTS}
    by_dag = counts_html(counts, "Pairs of variables, against the true DAG.")
    by_dag += table(*_chance_table(found))
    by_class = table(*_class_table(found))
    if pags:
        parts += [
            counts_html(_class_counts(found), "Pairs of variables, against the true PAG."),
            by_class,
            folded("Against the true DAG, which is not in the picture", by_dag),
        ]
    elif estimate.undirected:
        heading = "Against the true equivalence class, which is not in the picture"
        parts += [by_dag, folded(heading, by_class, is_open=True)]
    else:
        parts.append(by_dag)
    if not math.isnan(comparison.auroc):
        parts.append(table(*_area_table(found)))
    if comparison.cyclic:
        parts.append(paragraph("The estimate has a cycle."))
    return framed("".join(parts))


def _class_counts(found: dict[str, Any]) -> dict[str, int]:
    false, missed = found["adjacency_fp"], found["adjacency_fn"]
    mismarked = found["class_shd"] - false - missed
    return {
        "Right": found["adjacency_tp"] - mismarked,
        "With other marks": mismarked,
        "False": false,
        "Missed": missed,
        "Class SHD": found["class_shd"],
    }


def _class_table(found: dict[str, Any]) -> tuple[dict[str, Any], str]:
    table: dict[str, list[Any]] = {"": ["Edges", "Arrowheads"]}
    for heading in ("Precision", "Sensitivity", "F1"):
        table[heading] = [found[f"{part}_{heading.lower()}"] for part in ("adjacency", "arrowhead")]
    n = found["class_shd"]
    return table, (
        "The equivalence class is all that data could decide. In that, "
        f"{n:,} {'pair is' if n == 1 else 'pairs are'} wrong."
    )


def _chance_table(found: dict[str, Any]) -> tuple[dict[str, Any], str]:
    has_arcs = found["tp"] + found["flip"] > 0
    table = {
        "": ["This estimate", "As many random edges"],
        "undirected_precision": [found["undirected_precision"], found["chance_precision"]],
        "undirected_sensitivity": [found["undirected_sensitivity"], found["chance_sensitivity"]],
        "direction_ratio": [found["direction_ratio"], 0.5 if has_arcs else math.nan],
    }
    verdict = "better" if found["p_value"] < 0.05 else "not clearly better"
    return table, (
        "Precision is the share of learned edges that are true, and sensitivity (recall) the share "
        f"of true edges that are learned. The estimate is {verdict} than a random graph of the "
        f"same size (p = {found['p_value']:.2g})."
    )


def _area_table(found: dict[str, Any]) -> tuple[dict[str, Any], str]:
    table = {
        "": ["These scores", "The same, shuffled"],
        "auroc": [found["auroc"], 0.5],
        "auprc": [found["auprc"], found["chance_auprc"]],
        "directed_auroc": [found["directed_auroc"], 0.5],
    }
    return table, "How well the scores put the pairs that have a true edge above the others."
