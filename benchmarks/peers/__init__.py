"""Other programs' learners, each timed in CPU seconds of one thread."""
