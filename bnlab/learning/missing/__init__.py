"""Learning from a table that has missing values. `treatments` is the way in."""
