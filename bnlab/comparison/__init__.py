"""Step three: how an estimate differs from the truth, and how sure a pooled figure is."""
