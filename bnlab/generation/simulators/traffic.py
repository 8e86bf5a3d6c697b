"""The `traffic` source: routed flows through finite queues. docs/sources.md has the equations."""

import functools
import itertools
from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import softmax

from bnlab.core.arrays import Floats
from bnlab.core.options import Count
from bnlab.generation.experiments import Design
from bnlab.generation.simulators.mechanisms import Equation, Mechanism, Values, observe
from bnlab.generation.streams import source_stream
from bnlab.graph import Graph

_ROOM = 10  # packets that a link holds, the one being sent included
_LOAD_SD, _BACKGROUND_SD, _BURST_SD, _JITTER_SD = 0.4, 0.4, 0.3, 0.1  # of logs
_BACKGROUND = 0.2  # unrecorded traffic on each link, as a share of its capacity
_PROPAGATION = 1.0  # milliseconds per link

Routes = dict[str, list[str]]  # each flow's links, in order


def traffic_source(
    design: Design,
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
