"""Amalgamation: from the nodes that the walks ended at to an answer."""

import math

from bg_core.jit import kernel
from bg_core.search import (
    DISTANCES,
    NO_DEADLINE,
    POOLED,
    SEED,
    SQUARED,
    WALKS,
    Graph,
    Search,
    begin,
    pooled,
    walk,
)  # fmt: skip
from bg_core.simd import copy_into
from dribblecast_jit import Array, helper

MAJORITY, INVERSE_DISTANCE, SHEPARD = range(3)
_COINCIDENT = 1e-12


@helper
def distance(graph: Graph, gap: float) -> float:
    """The distance that a gap stands for. Searches compare L2 distances without their root."""
    return math.sqrt(gap) if graph.status[SQUARED] else gap


@helper
def tally(graph: Graph, search: Search, first: int, vote: int, totals: Array) -> float:
    """Add the walks from `first` on to the class totals or label sums. Returns their weight."""
    added = 0.0
    for number in range(first, search.status[WALKS]):
        label = graph.labels[search.ends[number]]
        weight = 1.0
        if vote != MAJORITY:
            weight = 1.0 / max(distance(graph, search.end_gaps[number]), _COINCIDENT)
        added += weight
        if vote == SHEPARD:
            for k in range(len(totals)):
                totals[k] += weight * label[k]
        else:
            totals[int(label[0])] += weight
    return added


@helper
def lead(totals: Array) -> float:
    """The largest total less the second largest."""
    first = second = 0.0
    for k in range(len(totals)):
        first, second = max(first, totals[k]), max(second, min(first, totals[k]))
    return first - second


@helper
def decide(
    graph: Graph,
    search: Search,
    vote: int,
    restarts: int,
    settle: bool,
    deadline_ns: int,
    totals: Array,
) -> None:
    """Answer `search.query` with class shares or a label. An empty graph gives zeros.

    With `settle`, a majority vote ends as soon as the remaining restarts cannot change its winner.
    """
    begin(search, graph.status[SEED])
    for k in range(len(totals)):
        totals[k] = 0.0
    weight, in_time, restarts = 0.0, True, min(restarts, len(search.ends))
    while in_time and search.status[WALKS] < restarts:
        done = search.status[WALKS]
        batch = restarts - done
        if settle and vote == MAJORITY:
            if lead(totals) > batch:
                break
            batch = int(batch - lead(totals)) // 2 + 1  # the fewest that could settle it
        in_time = walk(graph, search, batch, deadline_ns)
        weight += tally(graph, search, done, vote, totals)
    for k in range(len(totals) if weight else 0):
        totals[k] /= weight


@kernel
def decide_rows(
    graph: Graph, search: Search, vote: int, restarts: int, settle: bool, deadline_ns: int,
    queries: Array, totals: Array, effort: Array,
) -> None:  # fmt: skip
    """`decide` for each row. `effort` receives the walks made and the distances computed."""
    for row in range(len(queries)):
        copy_into(search.query, queries[row])
        decide(graph, search, vote, restarts, settle, deadline_ns, totals[row])
        effort[row, 0], effort[row, 1] = search.status[WALKS], search.status[DISTANCES]


@kernel
def nearest_rows(
    graph: Graph, search: Search, restarts: int, queries: Array, distances: Array, nodes: Array
) -> None:
    """For each row, the nearest nodes that its walks looked at."""
    for row in range(len(queries)):
        copy_into(search.query, queries[row])
        begin(search, graph.status[SEED])
        walk(graph, search, restarts, NO_DEADLINE)
        for k in range(min(search.status[POOLED], nodes.shape[1])):
            nodes[row, k], gap = pooled(search, k)
            distances[row, k] = distance(graph, gap)
