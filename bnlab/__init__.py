"""bnlab measures how much of the truth a Bayesian-network structure learner recovers.

    simulate -> (data, truth)    learn -> estimate    compare -> counts    pool -> figures

The names in `__all__` are the public interface. Each is imported when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bnlab import plot, report
    from bnlab.advice.advise import advise
    from bnlab.classifier.bayes import BayesClassifier
    from bnlab.classifier.conjugate import ConjugateClassifier
    from bnlab.comparison.compare import compare
    from bnlab.generation.network_files import load_network
    from bnlab.generation.random_networks import random_network
    from bnlab.generation.sources import simulate
    from bnlab.graph import Graph, as_graph
    from bnlab.learning.methods import learn
    from bnlab.learning.posterior import edge_probabilities
    from bnlab.learning.scores import graph_score, local_score
    from bnlab.reading.table_files import read_table
    from bnlab.reporting.explorer import explore
    from bnlab.study.results import load_results
    from bnlab.study.runner import run_study

_HOMES = {
    "BayesClassifier": "classifier.bayes",
    "ConjugateClassifier": "classifier.conjugate",
    "Graph": "graph",
    "advise": "advice.advise",
    "as_graph": "graph",
    "compare": "comparison.compare",
    "edge_probabilities": "learning.posterior",
    "explore": "reporting.explorer",
    "graph_score": "learning.scores",
    "learn": "learning.methods",
    "load_network": "generation.network_files",
    "load_results": "study.results",
    "local_score": "learning.scores",
    "random_network": "generation.random_networks",
    "read_table": "reading.table_files",
    "run_study": "study.runner",
    "simulate": "generation.sources",
}
__all__ = [
    "BayesClassifier",
    "ConjugateClassifier",
    "Graph",
    "advise",
    "as_graph",
    "compare",
    "edge_probabilities",
    "explore",
    "graph_score",
    "learn",
    "load_network",
    "load_results",
    "local_score",
    "plot",
    "random_network",
    "read_table",
    "report",
    "run_study",
    "simulate",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("bnlab")
    if name in _HOMES:
        return getattr(importlib.import_module(f"bnlab.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"bnlab.{name}")
    raise AttributeError(f"module 'bnlab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
