"""Learners that look for a graph of high score."""
