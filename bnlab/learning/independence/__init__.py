"""Tests of independence, through which a constraint-based learner sees the data."""
