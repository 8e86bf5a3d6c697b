"""One variable given its parents, and networks of such variables."""
