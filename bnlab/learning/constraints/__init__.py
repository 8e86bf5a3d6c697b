"""Learners that build a graph from tests of independence."""
