import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bg_core import KDTree


@given(
    st.integers(0, 9999),
    st.integers(0, 400),
    st.integers(1, 23),
    st.integers(1, 3),
    st.integers(1, 40),
)
def test_it_agrees_exactly_with_brute_force(seed, count, objects, size, wanted):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, rng.integers(1, 9), (count, objects * size)).astype(float)  # many ties
    built = rng.integers(0, count + 1)
    tree = KDTree(points[:built], size)
    for part in np.array_split(points[built:], 7):
        tree.insert(part)
    for _ in range(5):
        query, counted = rng.integers(0, 8, objects * size), rng.random(objects) < 0.8
        ranges = np.where(rng.random(objects) < 0.3, rng.integers(0, 9, objects), np.inf)
        gaps = np.square(points - query).reshape(count, objects, size).sum(axis=2)
        expected = sorted(
            (gaps[i, counted].sum(), i) for i in range(count) if (gaps[i] <= ranges**2).all()
        )[:wanted]
        for search in (tree.query, tree.brute_force):
            found = search(query, wanted, ranges=ranges, counted=counted)
            assert found.ids.tolist() == [i for _, i in expected]
            assert found.distances**2 == pytest.approx([gap for gap, _ in expected])


@pytest.mark.parametrize("step", [1.0, 0.0])
def test_sorted_or_equal_insertions_keep_it_balanced(step):
    tree = KDTree(np.empty((0, 2)))
    tree.insert(np.arange(20_000)[:, None] * [step, step])
    assert tree.depth <= np.log(20_000 / 12) / np.log(1 / 0.7)
    assert tree.query([7 * step, 7 * step]).ids.tolist() == [7 * step]


def test_a_deadline_is_reported():
    tree = KDTree(np.random.default_rng(0).normal(size=(5000, 30)))
    assert tree.query(np.zeros(30), 3).complete
    assert not tree.query(np.zeros(30), 3, deadline_ns=0).complete


def test_bad_input_is_refused():
    tree = KDTree([[0, 0]])
    for call in (
        lambda: tree.insert([np.nan, 0]),
        lambda: tree.query([0]),
        lambda: tree.query([0, 0], ranges=-1),
    ):
        with pytest.raises(ValueError, match=r"finite|negative"):
            call()
    assert len(tree) == 1
