"""Retrieval from a boundary graph: Algorithm 1 of Gabel and Sommer, made anytime."""

from typing import NamedTuple

import numpy as np

from bg_core.jit import Array, helper
from bg_core.simd import bits_float, float_bits, now_ns, prefetch, separation

NO_DEADLINE = 2**63 - 1
MEMO_SLOTS = 1024

NODES, EDGES_USED, ROWS_SEEN, STORED, SEED, SQUARED = range(6)
"""Places in `Graph.status`."""
START, DEGREE, ROOM = range(3)
"""Columns of `Graph.spans`."""
WALKS, POOLED, DISTANCES, STAMP, STREAM = range(5)
"""Places in `Search.status`."""

_ABREAST = 13
_WALK_NS = 2000
"""A cautious guess, so that the last walks before a deadline go in small groups."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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
    """The nearest of all nodes that any walk looked at, nearest first."""
    pool_gaps: Array
    memo: Array
    status: Array


def new_search(width: int, most_walks: int, pool: int) -> Search:
    """Working memory for points of a given padded width."""
    return Search(
        np.zeros(width, np.float32),
        np.zeros(most_walks, np.int64),
        np.zeros(most_walks, np.float32),
        np.zeros(pool, np.int64),
        np.zeros(pool, np.float32),
        np.zeros((MEMO_SLOTS, 2), np.int64),
        np.zeros(5, np.int64),
    )


@helper
def start_node(stream: int, walk: int, nodes: int) -> int:
    """The random start of a walk: SplitMix64, which can be read at any position."""
    z = np.uint64(stream) + np.uint64(walk + 1) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((z >> np.uint64(32)) * np.uint64(nodes)) >> np.uint64(32))  # type: ignore[return-value]


@helper
def begin(search: Search, seed: int) -> None:
    """Start on `search.query`. Its walks depend on the query and `seed` alone, so runs repeat."""
    stream = np.uint64(seed)
    for k in range(len(search.query)):
        stream = (stream ^ np.uint64(float_bits(search.query[k]))) * _GOLDEN
        stream ^= stream >> np.uint64(32)
    search.status[STREAM] = np.int64(stream)
    search.status[STAMP] += 1 << 32
    search.status[WALKS] = search.status[POOLED] = search.status[DISTANCES] = 0


@helper
def _offer(pool: Array, gaps: Array, status: Array, node: int, gap: float) -> float:
    """Put a node in the pool. Returns the gap that the next one must beat."""
    count = status[POOLED]
    place = count
    while place > 0 and gaps[place - 1] > gap:
        place -= 1
    twin = place - 1
    while twin >= 0 and gaps[twin] == gap and pool[twin] != node:
        twin -= 1
    if twin < 0 or pool[twin] != node:
        count = status[POOLED] = min(count + 1, len(pool))
        for k in range(count - 1, place, -1):
            pool[k], gaps[k] = pool[k - 1], gaps[k - 1]
        pool[place], gaps[place] = node, gap
    return gaps[count - 1] if count == len(pool) else np.float32(np.inf)  # type: ignore[no-any-return]


@helper
def _walk_abreast(graph: Graph, search: Search, first: int, last: int) -> None:
    """Make several walks in step, so that they wait for memory together and not in turn."""
    points, spans, edges, query = graph.points, graph.spans, graph.edges, search.query
    status, memo, ends, gaps = search.status, search.memo, search.ends, search.end_gaps
    pool, pool_gaps, squared = search.pool, search.pool_gaps, graph.status[SQUARED] != 0
    bar = np.float32(np.inf if len(pool) else -1.0)
    if len(pool) and status[POOLED] == len(pool):
        bar = pool_gaps[len(pool) - 1]
    for number in range(first, last):
        node = ends[number] = start_node(status[STREAM], number, graph.status[NODES])
        gaps[number] = separation(points, node, query, squared)
        prefetch(spans, node * spans.shape[1])
    for number in range(first, last):
        if gaps[number] < bar:
            bar = _offer(pool, pool_gaps, status, ends[number], gaps[number])

    distances, walking = last - first, (1 << last - first) - 1
    while walking:
        for number in range(first, last):
            if walking >> number - first & 1:
                node = ends[number]
                slot = np.uint64(node & MEMO_SLOTS - 1)
                if memo[slot, 0] == status[STAMP] + node:  # it would only follow that walk
                    ends[number] = ~memo[slot, 1]
                    walking ^= 1 << number - first
                else:
                    memo[slot, 0], memo[slot, 1] = status[STAMP] + node, number
                    start = np.int64(spans[np.uint64(node), START])
                    prefetch(edges, start)
                    prefetch(edges, start + spans[np.uint64(node), DEGREE] - 1)
        for number in range(first, last):
            if walking >> number - first & 1:
                start = np.uint64(spans[np.uint64(ends[number]), START])
                for at in range(start, start + np.uint64(spans[np.uint64(ends[number]), DEGREE])):
                    prefetch(points, edges[at] * points.shape[1])
        for number in range(first, last):
            if walking >> number - first & 1:
                start = np.uint64(spans[np.uint64(ends[number]), START])
                degree = spans[np.uint64(ends[number]), DEGREE]
                distances += degree
                # Gap and node share one integer, so that the minimum needs no branch.
                best = here = float_bits(gaps[number]) << 32
                for at in range(start, start + np.uint64(degree)):
                    other = np.int64(edges[at])
                    gap = separation(points, other, query, squared)
                    best = min(best, float_bits(gap) << 32 | other)
                    if gap < bar:
                        bar = _offer(pool, pool_gaps, status, other, gap)
                if best == here:
                    walking ^= 1 << number - first
                else:
                    ends[number] = best & 0xFFFFFFFF
                    gaps[number] = bits_float(best >> 32)
                    prefetch(spans, ends[number] * spans.shape[1])

    for number in range(first, last):
        while ends[number] < 0:
            gaps[number], ends[number] = gaps[~ends[number]], ends[~ends[number]]
    status[WALKS] = last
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
