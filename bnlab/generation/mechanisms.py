"""Running equations in causal order, and the two sources that model a real system in that way.

`genes` is a regulatory network at steady state, and `traffic` has routed flows through finite
queues.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import softmax

from bnlab.core import limits
from bnlab.core.arrays import Floats
from bnlab.core.options import Count
from bnlab.core.progress import tracked
from bnlab.generation.sampling import SamplingDesign, source_stream
from bnlab.graph import Graph

Values = Mapping[str, Floats]
Equation = Callable[[Values, Floats], Floats]  # the other variables, and standard normal noise

_STATES = pd.CategoricalDtype(["low", "normal", "high"], ordered=True)
PILOT_CASES = 3_000
_BLOCK_CELLS = 2_000_000  # drawn at a time, since a value takes far more memory than its state

# Genes
_BASAL = 0.05  # transcription with the promoter off, as a share of the most
_CELL_SD, _MASTER_SD, _ERROR_SD = 0.25, 0.5, 0.1  # of log levels

# Traffic
_ROOM = 10  # packets that a link holds, the one being sent included
_LOAD_SD, _BACKGROUND_SD, _BURST_SD, _JITTER_SD = 0.4, 0.4, 0.3, 0.1  # of logs
_BACKGROUND = 0.2  # unrecorded traffic on each link, as a share of its capacity
_PROPAGATION = 1.0  # milliseconds per link

Routes = dict[str, list[str]]  # each flow's links, in order


class Mechanism(NamedTuple):
    """A system's equations in causal order, and the graph that its wiring implies."""

    equations: dict[str, Equation]
    truth: Graph
    error_sd: float  # the measurement error in the log of a recorded value
    n_states: Mapping[str, int] = {}  # of the variables whose equations give codes
    recruit: Callable[[Floats], Floats] | None = None  # changes the noise, [case, variable]


class Cuts(NamedTuple):
    """Where one state of a variable ends and the next begins, and what the states are called."""

    points: Floats
    states: pd.CategoricalDtype


def observe(
    mechanism: Mechanism, design: SamplingDesign, rng: np.random.Generator, continuous: bool = False
) -> tuple[pd.DataFrame, Graph]:
    """Cases in shuffled columns, cut into thirds unless `continuous`, and the truth.

    The cut points come from a pilot run, so no case has any effect on another's states. It is run
    even when nothing is cut, so that a seed gives the same cases either way.
    """
    columns = rng.permutation(list(mechanism.equations)).tolist()
    pilot = _measure(mechanism, SamplingDesign(PILOT_CASES), rng, {})
    cuts = {name: Cuts(np.quantile(pilot[name], [1 / 3, 2 / 3]), _STATES) for name in columns}
    return tabulate(mechanism, design, rng, columns, {} if continuous else cuts), mechanism.truth


def tabulate(
    mechanism: Mechanism,
    design: SamplingDesign,
    rng: np.random.Generator,
    columns: list[str],
    cuts: Mapping[str, Cuts],
) -> pd.DataFrame:
    """Cases, discrete in the columns that have `cuts` and continuous in the others."""
    n_cases, spare = design.n_cases, design.stream()
    limits.require_table_size(n_cases, len(columns))
    data: dict[str, Any] = {
        name: np.empty(n_cases, dtype=np.int8 if name in cuts else float) for name in columns
    }
    block = _BLOCK_CELLS // len(columns)
    for first in tracked(range(0, n_cases, block), "simulating", "blocks"):
        part = design.part(first, min(block, n_cases - first))
        forced = _forced(mechanism, part.n_cases, spare) if design.candidates else {}
        for name, values in _measure(mechanism, part, rng, forced).items():
            recorded = np.searchsorted(cuts[name].points, values) if name in cuts else values
            data[name][first : first + block] = recorded
    for name, (_, states) in cuts.items():
        data[name] = pd.Categorical.from_codes(data[name], dtype=states)
    return pd.DataFrame(data, copy=False)


def _forced(mechanism: Mechanism, n_cases: int, rng: np.random.Generator) -> Values:
    """What an intervention would impose: any state, or else the value in an unrelated case."""
    exact = mechanism._replace(error_sd=0.0, recruit=None)
    forced: dict[str, Any] = dict(_measure(exact, SamplingDesign(n_cases), rng, {}))
    for name, size in mechanism.n_states.items():
        forced[name] = rng.integers(size, size=n_cases)
    return forced


def _measure(
    mechanism: Mechanism, design: SamplingDesign, rng: np.random.Generator, forced: Values
) -> dict[str, Floats]:
    # Drawn case by case, so that a longer sample starts with the cases of a shorter one.
    noise = rng.standard_normal((design.n_cases, 2, len(mechanism.equations)))
    if mechanism.recruit:
        noise[:, 0] = mechanism.recruit(noise[:, 0])
    values: dict[str, Floats] = {}
    for i, (name, equation) in enumerate(mechanism.equations.items()):
        values[name] = equation(values, noise[:, 0, i])
        if forced:
            values[name] = design.impose(name, values[name], forced[name])
    errors = np.exp(mechanism.error_sd * noise[:, 1].T)
    return {name: values[name] * error for name, error in zip(values, errors, strict=True)}


class Site(NamedTuple):
    """Where a regulator binds: half occupied at the level `threshold`."""

    regulator: str
    activates: bool
    threshold: float
    hill: float


def genes_source(
    design: SamplingDesign,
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
    return Mechanism(equations, Graph([f"G{i}" for i in range(n_genes)], arcs), _ERROR_SD)


def steady_level(sites: list[Site], levels: Values, noise: Floats) -> Floats:
    """Where production equals decay, in units of the fully induced level of a typical cell."""
    if not sites:
        return np.exp(_MASTER_SD * noise)
    active = np.ones_like(noise)
    for site in sites:
        free = 1 / (1 + (levels[site.regulator] / site.threshold) ** site.hill)
        active *= 1 - free if site.activates else free
    return np.exp(_CELL_SD * noise) * (_BASAL + (1 - _BASAL) * active)


def traffic_source(
    design: SamplingDesign,
    *,
    seed: int,
    n_routers: Annotated[Count, Field(ge=2, le=100)] = 5,
    n_flows: Annotated[Count, Field(le=100)] = 5,
    continuous: bool = False,
) -> tuple[pd.DataFrame, Graph]:
    """Time windows on a new computer network, each reading as low, normal or high, or uncut."""
    rng = source_stream(seed)
    network = computer_network(draw_routes(n_routers, n_flows, rng), rng)
    return observe(network, design, rng, continuous)


def draw_routes(n_routers: int, n_flows: int, rng: np.random.Generator) -> Routes:
    """Flows between random routers of a random tree, in which routes cannot feed back."""
    tree = nx.Graph((router, int(rng.integers(router))) for router in range(1, n_routers))
    routes = {}
    for flow in range(n_flows):
        path = nx.shortest_path(tree, *rng.choice(n_routers, 2, replace=False).tolist())
        routes[f"F{flow}"] = [f"R{a}_R{b}" for a, b in itertools.pairwise(path)]
    return routes


def computer_network(routes: Routes, rng: np.random.Generator) -> Mechanism:
    """Size each link for its flows, and write the equations and the graph of the routes."""
    usual = {flow: rng.uniform(500, 1500) for flow in routes}  # packets per second
    equations: dict[str, Equation] = {
        f"load_{flow}": functools.partial(_load, usual[flow]) for flow in routes
    }
    feeds = nx.DiGraph()
    for links in routes.values():
        nx.add_path(feeds, links)
    capacity = {}
    for link in nx.topological_sort(feeds):
        capacity[link] = sum(usual[f] for f in routes if link in routes[f]) / rng.uniform(0.6, 0.9)
        equations[f"utilisation_{link}"] = functools.partial(
            _utilisation, link, capacity[link], routes
        )
        equations[f"loss_{link}"] = functools.partial(_loss, link)
    arcs = [(f"utilisation_{link}", f"loss_{link}") for link in capacity]
    for flow, links in routes.items():
        equations[f"delay_{flow}"] = functools.partial(
            _delay, {link: capacity[link] for link in links}
        )
        for link in links:
            arcs += [
                (f"load_{flow}", f"utilisation_{link}"),
                (f"utilisation_{link}", f"delay_{flow}"),
            ]
        arcs += [(f"loss_{a}", f"utilisation_{b}") for a, b in itertools.combinations(links, 2)]
    return Mechanism(equations, Graph(equations, arcs), 0.0)


def occupancy(utilisation: Floats) -> Floats:
    """`[case, packets held]`: the stationary distribution of an M/M/1/K queue."""
    return softmax(np.log(utilisation)[:, None] * np.arange(_ROOM + 1), axis=1)


def _load(usual: float, _: Values, noise: Floats) -> Floats:
    return usual * np.exp(_LOAD_SD * noise)


def _utilisation(
    link: str, capacity: float, routes: Routes, values: Values, noise: Floats
) -> Floats:
    arriving = _BACKGROUND * capacity * np.exp(_BACKGROUND_SD * noise)
    for flow, links in routes.items():
        if link in links:
            survived = [1 - values[f"loss_{earlier}"] for earlier in links[: links.index(link)]]
            arriving += values[f"load_{flow}"] * np.prod(survived, axis=0)
    return arriving / capacity


def _loss(link: str, values: Values, noise: Floats) -> Floats:
    full = occupancy(values[f"utilisation_{link}"])[:, -1]
    odds = full / (1 - full) * np.exp(_BURST_SD * noise)
    return odds / (1 + odds)


def _delay(capacities: dict[str, float], values: Values, noise: Floats) -> Floats:
    queueing = np.zeros_like(noise)
    for link, capacity in capacities.items():
        # A packet that finds k others, and room, leaves after k + 1 sending times.
        found = occupancy(values[f"utilisation_{link}"])[:, :-1]
        queueing += 1000 / capacity * (found @ np.arange(1, _ROOM + 1)) / found.sum(axis=1)
    return _PROPAGATION * len(capacities) + queueing * np.exp(_JITTER_SD * noise)
