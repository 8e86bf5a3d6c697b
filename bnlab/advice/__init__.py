"""Which edges to believe in a user's table, which learner to use, and what more cases buy."""
