"""Plots, the pieces of a report, and turning notebooks into pages."""
