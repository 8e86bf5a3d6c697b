"""Step two: scores, the kernels that count for them, and the searches."""
