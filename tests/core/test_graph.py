import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

from bg_core import BoundaryGraph

MASK = 2**64 - 1


def starts(query, seed, count, nodes):
    """The graph's random starts, which the pseudo-code leaves open: SplitMix64, keyed by the
    query.
    """
    bits = np.asarray(query, np.float32).view(np.uint32).tolist()
    stream = seed * 0xBF58476D1CE4E5B9 + sum(word * (2 * k + 1) for k, word in enumerate(bits))
    for walk in range(1, count + 1):
        z = (stream + walk * 0x9E3779B97F4A7C15) & MASK
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
        z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
        yield (z >> 32) * nodes >> 32


class Literal:
    """Algorithms 1 and 2, line by line."""

    def __init__(self, order, epsilon):
        self.order, self.epsilon = order, epsilon
        self.vertices, self.labels, self.rows, self.edges = [], [], [], set()

    def d(self, query, node):
        return np.linalg.norm(query - self.vertices[node], self.order)

    def retrieve(self, query, seed, r):
        found = []
        for best in starts(query, seed, r, len(self.vertices)):
            while True:
                neighbours = sorted(
                    other for edge in self.edges if best in edge for other in edge - {best}
                )
                x = min(neighbours, key=lambda v: self.d(query, v), default=best)
                if not self.d(query, x) < self.d(query, best):
                    break
                best = x
            found.append(best)
        return found

    def train(self, row, x, label, seed, r):
        found = self.retrieve(x, seed + row + 1, r) if self.vertices else []
        wrong = [
            n for n in found if np.linalg.norm(np.atleast_1d(label - self.labels[n])) > self.epsilon
        ]
        if wrong or not self.vertices:
            self.edges |= {frozenset((len(self.vertices), n)) for n in wrong}
            self.vertices.append(x)
            self.labels.append(label)
            self.rows.append(row)


@given(
    st.integers(0, 999),
    st.integers(1, 20),
    st.integers(1, 30),
    st.sampled_from(["l1", "l2"]),
    st.sampled_from(["majority", "distance", "shepard"]),
)
def test_it_is_the_papers_algorithm(seed, dimensions, r, metric, vote):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 3, dimensions)
    rows, queries = (
        rng.integers(0, 32, (40, dimensions)) / 8,
        rng.integers(0, 32, (5, dimensions)) / 8 + 1 / 16,
    )
    labels = rng.integers(0, 4, (40, 2)) if vote == "shepard" else rng.integers(0, 3, 40)
    graph = BoundaryGraph(
        r, r + 3, metric=metric, weights=weights, vote=vote, epsilon=1.2, seed=seed
    ).fit(rows, labels)
    literal = Literal(int(metric[1]), 1.2 if vote == "shepard" else 0.5)
    for row, (x, label) in enumerate(zip(rows * weights, labels, strict=True)):
        literal.train(row, x, label, seed, r)

    assert graph.rows_.tolist() == literal.rows
    assert set(map(frozenset, graph.edges_.tolist())) == {
        frozenset(literal.rows[n] for n in e) for e in literal.edges
    }
    for query in queries:
        found = literal.retrieve(query * weights, seed, r + 3)
        shares = [1 if vote == "majority" else 1 / literal.d(query * weights, n) for n in found]
        targets = [
            literal.labels[n] if vote == "shepard" else graph.classes_ == literal.labels[n]
            for n in found
        ]
        answer = graph.predict_one(query) if vote == "shepard" else graph.predict_proba([query])[0]
        assert answer == pytest.approx(np.average(targets, axis=0, weights=shares), abs=1e-5)


@pytest.fixture(scope="module")
def ring():
    points = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    return points, np.where(abs(np.hypot(*points.T) - 0.6) < 0.2, "in", "out")


@pytest.mark.parametrize("count", [1, 5, 20])
def test_neighbours_are_those_of_exact_search(count):
    points = np.random.default_rng(1).normal(size=(2100, 6))
    graph = BoundaryGraph(8, 200, metric="l2", links=10, keep_all=True).fit(
        points[100:], np.zeros(2000)
    )
    distances, rows = graph.kneighbors(points[:100], count)
    exact = np.linalg.norm(points[:100, None] - points[100:], axis=2)
    assert distances == pytest.approx(np.take_along_axis(exact, rows, axis=1), abs=1e-5)
    assert (rows == exact.argsort(axis=1)[:, :count]).mean() > 0.98


def test_row_by_row_equals_one_batch(ring):
    online = BoundaryGraph(9)
    for point, label in zip(*ring, strict=True):
        online.learn_one(point, label)
    assert np.array_equal(online.edges_, BoundaryGraph(9).fit(*ring).edges_)
    assert not np.array_equal(online.rows_, BoundaryGraph(9, seed=1).fit(*ring).rows_)


def test_a_settled_vote_stops_early_with_the_same_answer(ring):
    graph, queries = BoundaryGraph().fit(*ring), ring[0] * 0.99
    settled = graph.predict(queries)
    assert 26 <= graph.effort_[:, 0].min() <= graph.effort_[:, 0].mean() < 40
    assert np.array_equal(settled, graph.predict(queries, restarts=50))
    assert (graph.effort_[:, 0] == 50).all()


def test_a_deadline_that_has_passed_still_gives_an_answer(ring):
    graph = BoundaryGraph().fit(*ring)
    assert graph.predict_one([0, 0], restarts=10_000, deadline_ms=0) in ("in", "out")
    assert graph.effort_[0, 0] == 1


def test_at_its_bound_it_forgets_the_oldest(ring):
    graph = BoundaryGraph(9, max_nodes=200, max_degree=12, links=4).fit(*ring)
    swapped = np.where(ring[1] == "in", "out", "in")
    graph.partial_fit(ring[0], swapped)
    assert len(graph) == 200
    assert graph.rows_.min() >= 4000
    assert graph.store_.export()["degrees"].max() <= 12
    assert graph.score(ring[0], swapped) > 0.8


def test_growth_survives_a_held_view(ring):
    graph = BoundaryGraph(9).fit(ring[0][:50], ring[1][:50])
    view = graph.store_.graph.points
    graph.partial_fit(ring[0][50:], ring[1][50:])
    assert np.array_equal(view[:5], graph.store_.graph.points[:5])
    assert np.array_equal(graph.edges_, BoundaryGraph(9).fit(*ring).edges_)


def test_scikit_learn_can_cross_validate_it(ring):
    assert cross_val_score(BoundaryGraph(), *ring, cv=2).min() > 0.93
