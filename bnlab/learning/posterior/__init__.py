"""The posterior over graphs: summed exactly on few variables, and sampled on more."""
