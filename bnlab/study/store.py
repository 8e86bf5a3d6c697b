"""Where results that were pickled with release 1 look for the class of their store."""

from bnlab.study.results.store import Store

__all__ = ["Store"]
