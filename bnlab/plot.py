"""Figures of graphs and studies. Each draws on `ax`, or on a new figure, and returns the axes."""

from bnlab.reporting.graph_plots import checked, comparison, edge, graph
from bnlab.reporting.rank_plot import ranks
from bnlab.reporting.study_plots import curve, tradeoff

__all__ = ["checked", "comparison", "curve", "edge", "graph", "ranks", "tradeoff"]
