"""Figures of graphs and studies. Each draws on `ax`, or on a new figure, and returns the axes.

A figure that has a legend gets constrained layout, unless you chose a layout or margins. On one of
up to 7.2 inches, with under 4.5 for each panel, a study's plots use type of 7 and 8 points and put
the legend below, for which the figure may grow taller. No plot changes matplotlib's settings.

`savefig` embeds TrueType fonts, as publishers ask. The exceptions are `PdfPages`, which follows
matplotlib's `pdf.fonttype`, and East Asian text in an OpenType font such as Noto Sans CJK.
"""

from bnlab.reporting.graph_plots import checked, comparison, edge, graph
from bnlab.reporting.rank_plot import ranks
from bnlab.reporting.study_plots import curve, tradeoff

__all__ = ["checked", "comparison", "curve", "edge", "graph", "ranks", "tradeoff"]
