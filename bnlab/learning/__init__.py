"""Step two: from data to a graph. `methods` lists the learners."""
