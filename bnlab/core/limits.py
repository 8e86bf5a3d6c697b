"""The sizes beyond which bnlab refuses at once, rather than run out of time or memory."""

import math

VARIABLES = 2_000
STATES = 1_000
CASES = 10_000_000
CELLS = 500_000_000  # cases x variables in one data set
PROBABILITIES = 50_000_000  # in all the tables of one random network
CONFIGURATIONS = 1e250  # of one child's parents, which keeps every score finite
MOMENT_COLUMNS = 14_000  # in one matrix of correlations, which then takes 1.6 GB
BASIS_CELLS = 1_000_000_000  # values in the columns of `additive`, which then take 4 GB
LAYERED_MOMENTS = 100_000_000  # correlations in all the matrices of an intervention
RESTARTS = 100_000
EXACT_VARIABLES = 25
EXACT_FAMILIES = 11_000_000  # enough for 20 variables with any number of parents
POSTERIOR_VARIABLES = 250
POSTERIOR_FAMILIES = 35_000_000  # enough for 120 variables with three parents
RUNS = 10_000_000
COMBINATIONS = 10_000  # groups, or learners, in one study
NETWORK_BYTES = 50_000_000
TABLE_BYTES = 50_000_000  # in a file that is read as a table or a graph
TABLE_ROWS = 1_000_000
ADVICE_ROWS = 100_000
ADVICE_VARIABLES = 100
ADVICE_STATES = 50
CONTEXT_STATES = 500
STUDY_BYTES = 1_000_000
STUDY_VALUES = 5_000_000  # in a study that is given as a dict
STUDY_DEPTH = 32  # lists and mappings within each other
WORKERS = 1_024
RANKED = 100  # learners, every pair of which is tested
DRAWN_NODES = 300
CELL_SECONDS = 3_600  # for one cell of a notebook


def require_within(size: int, limit: int, what: str) -> None:
    """Refuse `size` of `what` when it passes `limit`."""
    if size > limit:
        raise ValueError(f"{size:,} {what} is past the limit of {limit:,}")


def require_table_size(n_cases: int, n_variables: int) -> None:
    """Refuse a data set that is too long, too wide or too large."""
    require_within(n_variables, VARIABLES, "variables")
    require_within(n_cases, CASES, "cases")
    require_within(n_cases * n_variables, CELLS, "cells (cases x variables)")


def require_few_families(n: int, max_parents: int | None, limit: int, purpose: str) -> None:
    """Refuse more parent sets in all than `purpose` can take."""
    families = n_families(n, n - 1 if max_parents is None else max_parents)
    require_within(families, limit, f"parent sets for {purpose} (lower max_parents)")


def n_families(n: int, max_parents: int) -> int:
    """How many parent sets `n` variables have in all."""
    return n * sum(math.comb(n - 1, k) for k in range(min(max_parents, n - 1) + 1))


def most_parents(n: int, limit: int) -> int:
    """The highest cap under which `n` variables have at most `limit` parent sets."""
    return max(cap for cap in range(n) if n_families(n, cap) <= limit)
