"""The `genes` source: a regulatory network at steady state. docs/sources.md has the equations."""

import functools
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.options import Count
from bnlab.generation.experiments import Design
from bnlab.generation.simulators.mechanisms import (
    PILOT_CASES,
    Equation,
    Mechanism,
    Values,
    observe,
)
from bnlab.generation.streams import source_stream
from bnlab.graph import Graph

_BASAL = 0.05  # transcription with the promoter off, as a share of the most
_CELL_SD, _MASTER_SD, _MEASUREMENT_SD = 0.25, 0.5, 0.1  # of log levels


class Site(NamedTuple):
    """Where a regulator binds: half occupied at the level `threshold`."""

    regulator: str
    activates: bool
    threshold: float
    hill: float


def genes_source(
    design: Design,
    *,
    seed: int,
    n_variables: Annotated[Count, Field(le=limits.VARIABLES)],
    continuous: bool = False,
) -> tuple[pd.DataFrame, Graph]:
    """Expression in single cells of a new regulatory network: low, normal or high, or uncut."""
    rng = source_stream(seed)
    return observe(regulatory_network(n_variables, rng), design, rng, continuous)


def regulatory_network(n_genes: int, rng: np.random.Generator) -> Mechanism:
    """A tenth of the genes are masters. The rest pick regulators, the busier the likelier."""
    names = [f"G{i}" for i in rng.permutation(n_genes)]
    n_masters = max(1, round(n_genes / 10))
    n_targets, medians = np.zeros(n_genes), np.zeros(n_genes)
    equations: dict[str, Equation] = {}
    pilot: dict[str, Floats] = {}
    arcs = []
    for i, name in enumerate(names):
        sites = []
        if i >= n_masters:
            appeal = n_targets[:i] + 0.5
            size = min(i, 1 + rng.choice(3, p=[0.5, 0.35, 0.15]))
            for j in rng.choice(i, size, replace=False, p=appeal / appeal.sum()):
                # A threshold at the regulator's usual level keeps the site from saturating.
                sites.append(Site(names[j], rng.random() < 0.6, medians[j], rng.uniform(2, 4)))
                arcs.append((names[j], name))
                n_targets[j] += 1
        equations[name] = functools.partial(steady_level, sites)
        pilot[name] = equations[name](pilot, rng.standard_normal(PILOT_CASES))
        medians[i] = np.median(pilot[name])
    return Mechanism(equations, Graph([f"G{i}" for i in range(n_genes)], arcs), _MEASUREMENT_SD)


def steady_level(sites: list[Site], levels: Values, noise: Floats) -> Floats:
    """Where production equals decay, in units of the fully induced level of a typical cell."""
    if not sites:
        return np.exp(_MASTER_SD * noise)
    active = np.ones_like(noise)
    for site in sites:
        free = 1 / (1 + (levels[site.regulator] / site.threshold) ** site.hill)
        active *= 1 - free if site.activates else free
    return np.exp(_CELL_SD * noise) * (_BASAL + (1 - _BASAL) * active)
