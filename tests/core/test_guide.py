import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bg_core import BoundaryGraph
from bg_core.guide import MAX_DEPTH, build_guide, guided_start
from bg_core.search import DISTANCES, HEAD_START, NO_DEADLINE, begin, new_search, walk


@numba.njit
def start(guide, query):
    return guided_start(guide, query)


@pytest.mark.parametrize("count", [1, 2, 64, 1024])
def test_each_point_leads_to_itself(count):
    points = np.random.default_rng(count).normal(size=(count, 8)).astype(np.float32)
    guide = build_guide(points)
    assert [start(guide, point) for point in points] == list(range(count))


@given(
    arrays("f4", st.tuples(st.integers(1, 70), st.just(3)), elements=st.integers(-2, 2)),
    arrays("f4", 3),
)
def test_any_query_leads_to_a_point_that_exists(points, query):
    assert 0 <= start(build_guide(points), query) < len(points)


def test_a_sample_of_many_points_still_leads_near():
    rng = np.random.default_rng(0)
    points, queries = (rng.random((count, 3), np.float32) for count in (50_000, 200))
    guide = build_guide(points)
    found = points[[start(guide, query) for query in queries]]
    assert len(guide) == 2 << MAX_DEPTH
    assert np.abs(found - queries).sum(axis=1).mean() < 0.1  # a random point is 1 away


@numba.njit
def one_walk(graph, search, head_start):
    begin(search, 0)
    if head_start >= 0:
        search.status[HEAD_START] = head_start
    walk(graph, search, 1, NO_DEADLINE)
    return search.status[DISTANCES], search.end_gaps[0]


def test_a_head_start_shortens_a_walk_and_ends_it_no_farther():
    rng = np.random.default_rng(0)
    model = BoundaryGraph(4, links=6, keep_all=True).fit(rng.random((4000, 3)), np.zeros(4000))
    graph, search, results = model.store_.graph, new_search(8, 1, 0), []
    guide = build_guide(graph.points)
    for query in rng.random((200, 3)):
        search.query[:3] = query
        results.append([one_walk(graph, search, node) for node in (start(guide, search.query), -1)])
    distances, gaps = np.mean(results, axis=0).T
    assert distances[0] < distances[1] / 2
    assert gaps[0] <= gaps[1]
