"""Growing a boundary graph: Algorithm 2 of Gabel and Sommer, with optional bounds and shortcuts."""

from typing import NamedTuple

from bg_core.jit import kernel
from bg_core.search import (
    DEGREE,
    EDGES_USED,
    NO_DEADLINE,
    NODES,
    POOLED,
    ROOM,
    ROWS_SEEN,
    SEED,
    SQUARED,
    START,
    STORED,
    WALKS,
    Graph,
    Search,
    begin,
    pooled,
    walk,
)  # fmt: skip
from bg_core.simd import copy_into, separation
from dribblecast_jit import Array, helper, i64

NOT_STORED, NO_ROOM, NEW_NODE = -1, -2, -3
_LEAST_ROOM = 4


class Rules(NamedTuple):
    """How a graph grows. With `links` at 0 and no bounds, this is the paper's algorithm."""

    restarts: int
    epsilon: float
    links: int
    """Also join a new node to this many of the nearest nodes, whatever their labels."""
    keep_all: bool
    max_degree: int
    max_nodes: int
    """Beyond this many, the oldest node gives way."""


@helper
def differs(first: Array, second: Array, epsilon: float) -> bool:
    """Whether two labels are more than epsilon apart."""
    total = 0.0
    for k in range(len(first)):
        total += (first[k] - second[k]) * (first[k] - second[k])
    return bool(total > epsilon * epsilon)


@helper
def room_needed(spans: Array, node: int) -> int:
    """How much of the edge pool one more edge of `node` takes."""
    full = spans[node, DEGREE] == spans[node, ROOM]
    return max(2 * spans[node, ROOM], _LEAST_ROOM) if full else 0


@helper
def append_edge(spans: Array, edges: Array, status: Array, node: int, other: int) -> None:
    """Add a directed edge. A full list moves to the end of the pool, with twice the room."""
    room, degree = room_needed(spans, node), spans[node, DEGREE]
    if room:
        for k in range(degree):
            edges[status[EDGES_USED] + k] = edges[spans[node, START] + k]
        spans[node, START], spans[node, ROOM] = status[EDGES_USED], room
        status[EDGES_USED] += room
    edges[spans[node, START] + degree] = other
    spans[node, DEGREE] = degree + 1


@helper
def _link(graph: Graph, node: int, other: int, max_degree: int) -> None:
    spans, edges = graph.spans, graph.edges
    if spans[node, DEGREE] < max_degree:
        append_edge(spans, edges, graph.status, node, other)
        return
    # A node's first edges are its long ones, which lead across the graph. Of the rest, the
    # longest gives way to a shorter one.
    squared, point = graph.status[SQUARED] != 0, graph.points[node]
    longest, place = separation(graph.points, other, point, squared), -1
    for at in range(spans[node, START] + max_degree // 2, spans[node, START] + spans[node, DEGREE]):
        gap = separation(graph.points, i64(edges[at]), point, squared)
        if gap > longest:
            longest, place = gap, at
    if place >= 0:
        edges[place] = other


@helper
def _detach(spans: Array, edges: Array, node: int) -> None:
    for at in range(spans[node, START], spans[node, START] + spans[node, DEGREE]):
        other = edges[at]
        start, kept = spans[other, START], 0
        for k in range(spans[other, DEGREE]):
            edges[start + kept] = edges[start + k]
            kept += edges[start + k] != node
        spans[other, DEGREE] = kept
    spans[node, DEGREE] = 0


@helper
def _choose_partners(graph: Graph, search: Search, label: Array, rules: Rules, out: Array) -> int:
    """List the nodes to join, each once. Returns their number, or -1 if no label differs."""
    count, boundary = 0, False
    near = search.status[POOLED]
    for k in range(near + search.status[WALKS]):
        other = pooled(search, k)[0] if k < near else search.ends[k - near]
        wrong = differs(graph.labels[other], label, rules.epsilon)
        if k < near:
            boundary |= wrong and rules.links > 0
            wanted = k < rules.links
        else:
            boundary |= wrong and rules.links == 0
            wanted = wrong or rules.links > 0
        for earlier in range(count if wanted else 0):
            wanted &= out[earlier] != other
        if wanted:
            out[count] = other
            count += 1
    return count if boundary or rules.keep_all or graph.status[NODES] == 0 else -1


@helper
def attach(
    graph: Graph, search: Search, label: Array, rules: Rules, partners: Array, node: int
) -> int:
    """Learn the query that was just searched for, with at most `rules.restarts` walks.

    It takes the place of `node`, or with `NEW_NODE` a new one. Returns its node, `NOT_STORED`,
    or `NO_ROOM` with nothing changed.
    """
    status, spans, pool = graph.status, graph.spans, search.pool
    if rules.keep_all and 0 < len(pool) == search.status[POOLED] and pooled(search, -1)[1] == 0:
        # More copies of one point than the pool holds could never be seen, so they take turns.
        twin = pooled(search, status[ROWS_SEEN] % len(pool))[0]
        copy_into(graph.labels[twin], label)
        status[ROWS_SEEN] += 1
        return twin
    count = _choose_partners(graph, search, label, rules, partners)
    if count < 0:
        status[ROWS_SEEN] += 1
        return NOT_STORED
    if node == NEW_NODE:
        node = status[NODES] if status[NODES] < rules.max_nodes else status[STORED] % status[NODES]
    needed = 4 * (count + _LEAST_ROOM)
    for k in range(count):
        needed += room_needed(spans, partners[k])
    if node >= len(spans) or status[EDGES_USED] + needed > len(graph.edges):
        return NO_ROOM

    _detach(spans, graph.edges, node)
    copy_into(graph.points[node], search.query)
    copy_into(graph.labels[node], label)
    for k in range(count):
        if partners[k] != node:
            _link(graph, node, partners[k], rules.max_degree)
            _link(graph, partners[k], node, rules.max_degree)
    status[NODES] = max(status[NODES], node + 1)
    status[STORED] += 1
    status[ROWS_SEEN] += 1
    return node


@kernel
def insert_rows(
    graph: Graph,
    search: Search,
    rules: Rules,
    points: Array,
    labels: Array,
    partners: Array,
    out: Array,
) -> int:
    """Insert rows in order, writing each one's node to `out`. Returns how many found room."""
    for row in range(len(points)):
        copy_into(search.query, points[row])
        begin(search, graph.status[SEED] + graph.status[ROWS_SEEN] + 1)
        walk(graph, search, rules.restarts, NO_DEADLINE)
        out[row] = attach(graph, search, labels[row], rules, partners, NEW_NODE)
        if out[row] == NO_ROOM:
            return row
    return len(points)
