"""Scores on moments: one matrix of correlations, in which a variable is a block of columns."""
