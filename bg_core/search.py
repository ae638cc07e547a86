"""Retrieval from a boundary graph: Algorithm 1 of Gabel and Sommer, made anytime."""

from typing import NamedTuple

import numpy as np

from bg_core.simd import bits_float, float_bits, insert_sorted, now_ns, padded, prefetch, separation
from dribblecast_jit import Array, helper, i64, u64

NO_DEADLINE = 2**63 - 1
MEMO_SLOTS = 1024

NODES, EDGES_USED, ROWS_SEEN, STORED, SEED, SQUARED = range(6)
"""Places in `Graph.status`."""
START, DEGREE, ROOM = range(3)
"""Columns of `Graph.spans`."""
WALKS, POOLED, DISTANCES, STAMP, STREAM, HEAD_START = range(6)
"""Places in `Search.status`. A node put at `HEAD_START`, after `begin`, starts the first walk."""

_ABREAST = 13
_WALK_NS = 2000
"""A cautious guess, so that the last walks before a deadline go in small groups."""
_EAGER_WALKS = 13
_GOLDEN, _MIXER = u64(0x9E3779B97F4A7C15), u64(0xBF58476D1CE4E5B9)
# A gap and a node share one integer, the gap in the high half, so that a minimum picks both.
_NODE_BITS = 0xFFFFFFFF
_VACANT = 2**63 - 1
_FLOATS_A_LINE = 16


class Graph(NamedTuple):
    """Node i's neighbours are `edges[start : start + degree]`, from `spans[i]`."""

    points: Array
    labels: Array
    spans: Array
    edges: Array
    status: Array


class Search(NamedTuple):
    """The working memory of one query. Each thread needs its own."""

    query: Array
    ends: Array
    """Where each walk ended."""
    end_gaps: Array
    pool: Array
    """The nearest of all nodes that any walk looked at, in order. `pooled` reads it."""
    memo: Array
    status: Array


def new_search(width: int, most_walks: int, pool: int) -> Search:
    """Working memory for points of a given padded width."""
    return Search(
        np.zeros(width, np.float32),
        np.zeros(most_walks, np.int64),
        np.zeros(most_walks, np.float32),
        np.zeros(padded(pool), np.int64),
        np.zeros((MEMO_SLOTS, 2), np.int64),
        np.zeros(6, np.int64),
    )


@helper
def start_node(stream: int, walk: int, nodes: int) -> int:
    """The random start of a walk: SplitMix64, which can be read at any position."""
    z = u64(stream) + u64(walk + 1) * _GOLDEN
    z = (z ^ (z >> u64(30))) * _MIXER
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return i64(((z >> u64(32)) * u64(nodes)) >> u64(32))


@helper
def begin(search: Search, seed: int) -> None:
    """Start on `search.query`. Its walks depend on the query and `seed` alone, so runs repeat."""
    stream = u64(seed) * _MIXER
    for k in range(len(search.query)):
        stream += u64(float_bits(search.query[k])) * u64(2 * k + 1)
    search.status[STREAM] = i64(stream)
    search.status[STAMP] += 1 << 32
    search.status[HEAD_START] = -1
    search.status[WALKS] = search.status[POOLED] = search.status[DISTANCES] = 0
    for k in range(len(search.pool)):
        search.pool[k] = _VACANT


@helper
def pooled(search: Search, rank: int) -> tuple[int, float]:
    """A node of the pool, and its gap."""
    return search.pool[rank] & _NODE_BITS, bits_float(search.pool[rank] >> 32)


def pool_entries(search: Search) -> list[tuple[int, float]]:
    """Every node of the pool and its gap, for Python."""
    entries = search.pool[: search.status[POOLED]]
    gaps = (entries >> 32).astype(np.uint32).view(np.float32)
    return list(zip((entries & _NODE_BITS).tolist(), gaps.tolist(), strict=True))


@helper
def _walk_abreast(graph: Graph, search: Search, first: int, last: int) -> None:
    """Make several walks in step, so that they wait for memory together and not in turn."""
    points, spans, edges, query = graph.points, graph.spans, graph.edges, search.query
    status, memo, ends, gaps = search.status, search.memo, search.ends, search.end_gaps
    pool, squared, width = search.pool, graph.status[SQUARED] != 0, points.shape[1]
    # Early on, too many nodes enter the pool for a test to be worth its mispredictions.
    bar = _VACANT if first + last <= _EAGER_WALKS else pool[-1] if len(pool) else 0
    for number in range(first, last):
        node = status[HEAD_START]
        if number or node < 0:
            node = start_node(status[STREAM], number, graph.status[NODES])
        ends[number] = node
        gaps[number] = separation(points, node, query, squared)
        prefetch(spans, node * spans.shape[1])
        insert_sorted(pool, float_bits(gaps[number]) << 32 | node)

    distances, walking = last - first, (1 << last - first) - 1
    while walking:
        for number in range(first, last):
            if walking >> number - first & 1:
                node = ends[number]
                slot = u64(node & MEMO_SLOTS - 1)
                if memo[slot, 0] == status[STAMP] + node:  # it would only follow that walk
                    ends[number] = ~memo[slot, 1]
                    walking ^= 1 << number - first
                else:
                    memo[slot, 0], memo[slot, 1] = status[STAMP] + node, number
                    start = i64(spans[u64(node), START])
                    prefetch(edges, start)
                    prefetch(edges, start + spans[u64(node), DEGREE] - 1)
        for number in range(first, last):
            if walking >> number - first & 1:
                start = u64(spans[u64(ends[number]), START])
                for at in range(start, start + u64(spans[u64(ends[number]), DEGREE])):
                    prefetch(points, edges[at] * width)
                    if width > _FLOATS_A_LINE:
                        prefetch(points, edges[at] * width + _FLOATS_A_LINE)
        for number in range(first, last):
            if walking >> number - first & 1:
                start = u64(spans[u64(ends[number]), START])
                degree = spans[u64(ends[number]), DEGREE]
                distances += degree
                best = here = float_bits(gaps[number]) << 32
                for at in range(start, start + u64(degree)):
                    other = i64(edges[at])
                    entry = float_bits(separation(points, other, query, squared)) << 32 | other
                    best = min(best, entry)
                    if entry < bar:
                        insert_sorted(pool, entry)
                if best == here:
                    walking ^= 1 << number - first
                else:
                    ends[number] = best & _NODE_BITS
                    gaps[number] = bits_float(best >> 32)
                    prefetch(spans, ends[number] * spans.shape[1])

    for number in range(first, last):
        while ends[number] < 0:
            gaps[number], ends[number] = gaps[~ends[number]], ends[~ends[number]]
    count = 0
    for rank in range(len(pool)):
        count += pool[rank] != _VACANT
    status[WALKS], status[POOLED] = last, count
    status[DISTANCES] += distances


@helper
def walk(graph: Graph, search: Search, count: int, deadline_ns: int) -> bool:
    """Add up to `count` greedy walks from random nodes. Returns whether more can be added.

    A query's first walk is made whatever the time. Of equally near neighbours, the oldest wins.
    """
    done = search.status[WALKS]
    goal = min(done + count, len(search.ends)) if graph.status[NODES] else 0
    while done < goal:
        abreast = _ABREAST
        if deadline_ns != NO_DEADLINE:
            left = deadline_ns - now_ns()
            if left <= 0 and done:
                return False
            abreast = min(max(left // _WALK_NS, 1), _ABREAST)
        _walk_abreast(graph, search, done, min(done + abreast, goal))
        done = search.status[WALKS]
    return 0 < goal < len(search.ends)
