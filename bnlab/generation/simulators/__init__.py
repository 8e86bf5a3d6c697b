"""Sources that run equations in causal order."""
