"""Scores on the counts of states."""
