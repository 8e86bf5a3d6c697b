"""Bayes classifiers with one multivariate normal per class. They stand apart from the rest."""
