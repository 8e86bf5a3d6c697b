"""The public surface, and seeded outputs, as plain data that can be held against a release's."""

import hashlib
import itertools

import bnlab

_STATES = bnlab.simulate("random", 200, n_variables=5, seed=0)[0]
# Whole numbers are drawn as such, so the last bits of a fit do not show.
_NUMBERS = (5 * bnlab.simulate("sem", 200, n_variables=4, seed=0)[0]).round()
SOURCES = {
    "random": [
        {"n_variables": 8},
        {"n_variables": 8, "shape": "scale_free", "max_states": 5, "concentration": 0.5},
        {"n_variables": 8, "shape": "erdos_renyi", "max_parents": 2, "n_states": 2},
        {"n_variables": 8, "hidden": 0.25, "noise": 0.1},
    ],
    "network": [{"name": "asia"}, {"name": "child", "hidden": 0.2, "noise": 0.05}],
    "genes": [{"n_variables": 4}, {"n_variables": 12}],
    "traffic": [{}, {"n_routers": 8, "n_flows": 3}],
    "sem": [
        {"n_variables": 8},
        {"n_variables": 8, "degree": 4, "scale": "none", "errors": "uniform"},
        {"n_variables": 8, "shape": "scale_free", "mechanism": "additive", "discrete": 0.4},
        {"n_variables": 8, "mechanism": "neural", "errors": "exponential", "discrete": 0.4},
        {"n_variables": 8, "discrete": 0.5, "hidden": 0.25, "noise": 0.1},
    ],
    "var": [
        {"n_variables": 6, "lags": 2, "degree": 4, "autocorrelation": 0.8},
        {"n_variables": 6, "mechanism": "additive", "errors": "uniform", "discrete": 0.4},
        {"n_variables": 6, "mechanism": "neural", "same_time": 0.5},
    ],
    "table": [{"name": "sachs"}, {"name": "sachs_experiments"}],
    "fitted": [
        {"name": _STATES, "learner": {"method": "hill_climb", "score": "bdeu"}, "intervened": 0.5},
        {"name": _NUMBERS, "learner": {"method": "chow_liu", "score": "gaussian_bic"}},
    ],
    # Options that came after a source's first hash, each as "kind:what".
    "random:degree": [
        {"n_variables": 8, "degree": 3},
        {"n_variables": 8, "degree": 3, "shape": "scale_free"},
    ],
    "network:gaussian": [{"name": "ecoli70"}, {"name": "magic-niab", "noise": 0.1}],
    "genes:continuous": [{"n_variables": 12, "continuous": True}],
    "traffic:continuous": [{"continuous": True}],
    "random:intervened": [{"n_variables": 8, "intervened": 0.5, "hidden": 0.25}],
    "network:intervened": [{"name": name, "intervened": 0.5} for name in ("asia", "ecoli70")],
    "genes:intervened": [{"n_variables": 6, "intervened": 0.5}],
    "traffic:intervened": [{"continuous": True, "intervened": 0.5}],
    "sem:intervened": [{"n_variables": 8, "discrete": 0.5, "noise": 0.1, "intervened": 0.5}],
    "sem:columns": [{"n_variables": 8, "columns": "mixed", "discrete": 0.2, "column_share": 0.8}],
    "sem:violations": [
        {
            "n_variables": 8,
            "degree": 4,
            "errors": "gumbel",
            "heteroscedastic": 0.5,
            "unfaithful": 1,
        },
        {"n_variables": 8, "errors": "laplace", "autocorrelation": 0.5, "selection": 0.5},
        {"n_variables": 8, "weights": (0.1, 1)},
    ],
    "sem:missing": [
        {"n_variables": 8, "discrete": 0.5, "missing": 0.2, "missing_kind": kind}
        for kind in ("mcar", "mar", "mnar")
    ],
}
_PAPERS = {"score": "bdeu", "max_parents": 3}
_SCORED = [
    _PAPERS | {"score": score}
    for score in ["bdeu", "bdeu_2005", "bayes", "k2", "mdl", "aic", "qnml", "fnml"]
]
_KNOWN = {"required": [("X0", "X1")], "forbidden": [("X2", "X3")], "tiers": [["X4"], ["X3", "X1"]]}
_INFORMED = [
    *_SCORED,
    {"equivalent_sample_size": 10, "max_parents": None},
    _PAPERS | _KNOWN,
]
_PAPER = [one | {"start": "naive_bayes", "reversal": False} for one in _SCORED]
LEARNERS = {
    "hill_climb": [*_INFORMED, *_PAPER],
    "repeated_hill_climb": [*_INFORMED, *_PAPER],
    "k2": _INFORMED,
    "tabu": [*_INFORMED, {"tabu_length": 3, "patience": 200}],
    "boss": [*_INFORMED, {}],
    "exact": _INFORMED,
    "posterior": [{}, {"score": "k2", "threshold": 0.3}, {"score": "bayes", "max_parents": 2}],
    "ges": [*_INFORMED, {}],
    **{
        method: [{}, {"alpha": 0.2}, {"test": "fisher_z"}, _KNOWN]
        for method in ("pc", "fci", "three_phase", "mmhc")
    },
    "chow_liu": [{}],
    "naive_bayes": [{}],
    "sort_regress": [{"by": by} for by in ("variance", "r2", "columns", "random")],
}
_SIZES = [(5, 5), (6, 300), (17, 70)]  # the last is past the posterior's exact sums


def source_output(kind):
    """A hash of a source's data and truths. Floats are rounded, as their last bits can differ."""
    drawn = [
        bnlab.simulate(kind.partition(":")[0], 30, seed=seed, **options)
        for options, seed in itertools.product(SOURCES[kind], (0, 1))
    ]
    return _hash([(data.round(5).to_dict("list"), _edges(truth)) for data, truth in drawn])


def learner_output(method):
    """A hash of a learner's graphs."""
    graphs = []
    for seed, (n, n_cases) in enumerate(_SIZES):
        if method == "sort_regress" and n_cases == 5:
            continue  # columns repeat there, and the processor's rounding picks among them
        data, _ = bnlab.simulate("random", n_cases, n_variables=n, max_states=4, seed=seed)
        graphs += [bnlab.learn(data, method, seed=seed, **one) for one in LEARNERS[method]]
    return _hash(list(map(_edges, graphs)))


def measured_output(score):
    """A hash of a score's values on measurements, which count toward every search's revision."""
    options = {"n_variables": 6, "mechanism": "additive", "discrete": 0.3 * (score != "bge")}
    drawn = [bnlab.simulate("sem", n_cases, seed=0, **options) for n_cases in (30, 500)]
    return _hash([round(bnlab.graph_score(*one, score=score), 4) for one in drawn])


def imputing_output():
    """A hash of the graphs learned from gaps, on states and on a mixed table."""
    sources = [{"kind": "random"}, {"kind": "sem", "discrete": 0.5, "intervened": 0.2}]
    drawn = [bnlab.simulate(n_cases=150, n_variables=8, missing=0.2, seed=0, **s) for s in sources]
    return _hash([_edges(bnlab.learn(data, incomplete="impute", seed=0)) for data, _ in drawn])


def targeted_output(method):
    """A hash of a learner's graphs from experiments."""
    options = {"n_cases": 300, "n_variables": 8, "intervened": 0.5, "seed": 0}
    drawn = [bnlab.simulate(kind, **options) for kind in ("random", "sem")]
    return _hash([_edges(bnlab.learn(data, method, seed=0)) for data, _ in drawn])


def running_output():
    """A hash of what a study adds to its sources and learners: knowledge, and held-out cases."""
    results = _study(n_test=20)
    scores = results.runs[["test_log_likelihood", "test_accuracy"]].round(8).to_numpy().tolist()
    return _hash([scores, [list(map(_edges, results.graphs(row))) for row in results.runs.index]])


def counting_output():
    """A hash of the counts of some runs."""
    runs = _study(
        extra_metrics=["cpdag_shd", "sid", "near_misses", "compelled_direction_ratio"]
    ).runs
    return _hash(runs.loc[:, "cyclic":"compelled_flip"].astype(float).to_numpy().tolist())


def class_counting_output():
    """As `counting_output`, for the counts that came after its first hash."""
    runs = _study(extra_metrics=["class_shd", "parent_aid", "ancestor_aid"]).runs
    return _hash(runs.loc[:, "class_shd":"ancestor_aid"].astype(float).to_numpy().tolist())


def scoring_output():
    """A hash of the posterior's scores for edges."""
    results = _study(learners="posterior")
    return _hash([results.edge_scores(row).round(6).to_numpy().tolist() for row in range(8)])


def area_output():
    """A hash of the areas of some scores with ties."""
    _, truth = bnlab.simulate("random", 1, n_variables=8, seed=0)
    found = bnlab.compare(truth, truth, scores=[[a * b % 5 for a in range(8)] for b in range(1, 9)])
    return _hash([round(one, 9) for one in (found.auroc, found.auprc, found.chance_auprc)])


def _study(**keys):
    study = {
        "replicates": 4,
        "n_cases": 60,
        "sources": {"kind": "random", "n_variables": 8, "hidden": [0, 0.25]},
        "learners": {
            "method": ["k2", "hill_climb"],
            "score": "bayes",
            "max_parents": 3,
            "knowledge": [0, "order", 0.5],
        },
    }
    return bnlab.run_study(study | keys, workers=1)


def _edges(graph):
    return graph.nodes, graph.arcs, graph.undirected, *graph.marked


def _hash(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
