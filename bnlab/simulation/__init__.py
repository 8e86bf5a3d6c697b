"""The table of sources. It stands above the three steps, since the source `fitted` also learns."""
