"""One contract for the graph and the forest."""

import numpy as np
import pytest

from bg_core import BoundaryForest, BoundaryGraph

both = pytest.mark.parametrize("kind", [BoundaryGraph, BoundaryForest])
POINTS = np.random.default_rng(0).uniform(-1, 1, (1500, 3))
SIDES = np.where(POINTS[:, 0] > POINTS[:, 1], "above", "below")


@both
def test_empty_and_one_class(kind):
    assert kind().predict([[0, 0]]).tolist() == [None]
    assert np.isnan(kind(vote="shepard").predict_one([0, 0]))
    model = kind().partial_fit(np.empty((0, 2)), [], classes=["b", "a"])
    assert model.predict_proba([[0, 0]]).tolist() == [[0.5, 0.5]]
    assert model.predict_one([0, 0]) == "a"
    model.partial_fit([[1, 1], [2, 2]], ["b", "b"])
    assert model.predict_proba([[9, 9]]).tolist() == [[0, 1]]


@both
def test_it_classifies_alike_singly_in_batches_and_on_threads(kind):
    model = kind().fit(POINTS[:1000], SIDES[:1000])
    answers = model.predict(POINTS[1000:])
    assert (answers == SIDES[1000:]).mean() > 0.93
    assert [model.predict_one(point) for point in POINTS[1000:]] == answers.tolist()
    assert np.array_equal(model.set_params(threads=3).predict(POINTS[1000:]), answers)


@both
def test_it_regresses_vectors(kind):
    targets = np.column_stack([POINTS[:, 0] ** 2, POINTS[:, 1]])
    model = kind(vote="shepard", epsilon=0.05).fit(POINTS[:1000], targets[:1000])
    assert model.score(POINTS[1000:], targets[1000:]) > 0.93


@both
def test_a_later_class_takes_its_sorted_place(kind):
    model = kind(vote="distance").fit([[0], [1]], ["m", "z"]).partial_fit([[5]], ["a"])
    assert model.classes_.tolist() == ["a", "m", "z"]
    assert model.predict([[0], [1], [5]]).tolist() == ["m", "z", "a"]


@both
def test_range_weights_undo_a_columns_unit(kind):
    stretched = POINTS * [1, 1, 1000]
    assert (
        kind(weights="range")
        .fit(stretched[:1000], SIDES[:1000])
        .score(stretched[1000:], SIDES[1000:])
        > 0.93
    )


@both
@pytest.mark.parametrize(
    ("rows", "cause"),
    [([[0, 0]], "3 columns"), ([[0, 0, np.nan]], "finite"), ([0, 0, 0], "matrix")],
)
def test_bad_rows_are_refused(kind, rows, cause):
    model = kind().fit(POINTS[:20], SIDES[:20])
    with pytest.raises(ValueError, match=cause):
        model.predict(rows)
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(rows, ["above"])


def test_a_forests_nodes_keep_to_the_child_limit():
    degrees = [
        BoundaryForest(5, k).fit(POINTS, SIDES).store_.graph.spans[:, 1].max() for k in (3, None)
    ]
    assert degrees[0] == 3 < degrees[1]


def test_a_tree_stores_only_what_it_gets_wrong():
    forest = BoundaryForest(1).fit([[0.0]], ["a"])
    for point, label in [(1, "a"), (10, "b"), (9, "b"), (7, "a")]:
        forest.learn_one([point], label)
    assert forest.stored() == 3
    assert forest.predict([[4], [6], [9]]).tolist() == ["a", "a", "b"]
