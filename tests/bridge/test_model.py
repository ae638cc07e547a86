import dataclasses

import jax
import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.evaluation.metrics import summarise
from agent_bridge.model import OpponentModel, Session, load_model, save_model
from agent_bridge.model.batch import features_of, keys_of, tracks_of
from agent_bridge.model.encoder import Blend, Encoder
from agent_bridge.model.features import EXACT_NAMES, NAMES, VIEW_NAMES
from agent_bridge.model.network import INPUTS, Layer
from agent_bridge.model.trees import NO_TREES
from agent_bridge.streams import dataset_queries, exact_stream, view_streams
from agent_bridge.training import boosting
from agent_bridge.training.fitting import chain, layer_values, new_network
from agent_bridge.training.train import train
from bg_core import BoundaryGraph
from logparse import ACTIONS, make_physics, step
from logparse.physics.state import DASH, TURN
from support import DATA, RUNNING

QUICK = dataclasses.replace(load_config(), effort=0.1)
PHYSICS = make_physics()[0]


def test_it_beats_the_rules_on_another_recording(trained, other_drill):
    scores = summarise(evaluate(trained, [exact_stream(other_drill)]))
    assert scores["error"] < 0.05 < 0.13 < scores["baselines"]["kick_if_in_reach"]
    assert scores["calibration_error"] < 0.03
    for name in ("kick_power", "turn_moment"):
        assert scores["parameters"][name]["model"] < scores["parameters"][name]["class_median"] / 2
    assert all(errors["model"] < errors["coasting"] for errors in scores["next_position"].values())


def test_the_shipped_model_reads_recorded_views(match):
    scores = summarise(evaluate(load_model(), view_streams(match, [DATA / "match.csv.gz"])))
    assert scores["error"] < 0.75 * scores["baselines"]["kick_if_in_reach"]


def test_the_paper_preset_is_the_plain_graph(drill, other_drill):
    model = train(drill, load_config("paper"), seed=3)
    graph = BoundaryGraph(weights="range", seed=3).fit(drill.states, drill.actions)
    error = evaluate(model, [exact_stream(other_drill)]).wrong.mean()
    assert model.nodes == pytest.approx(len(graph), rel=0.03)
    assert error == pytest.approx(
        1 - graph.score(other_drill.states, other_drill.actions), abs=0.02
    )
    votes = np.multiply(model.predict(RUNNING, restarts=50)[:3], 50)
    assert votes == pytest.approx(votes.round())


def test_kernels_evaluate_the_network_and_the_trees_as_they_were_fitted():
    rng = np.random.default_rng(0)
    rows = rng.normal(3, 2, size=(600, 7)).astype(np.float32)
    labels, options = (rows[:, 0] > 3) + (rows[:, 1] > 5) * 1, {"num_iterations": 11}
    booster = lightgbm.train({**boosting._FIXED, **options}, lightgbm.Dataset(rows, labels))
    trees = boosting.flatten(
        boosting.boost(rows, labels, None, options, lambda _: None, NO_TREES)[0]
    )
    heads = {"action": 3, "dash": 2, "turn": 1, "kicks": 6}
    network = new_network(NAMES[40:33:-1], rows, chain([70, 20], heads), rng)
    key = np.pad(rng.normal(size=(7 + 20 + 1, 2)), ((0, 0), (0, 3)))
    network.layers["key"] = Layer((INPUTS, "hidden2"), key)
    keys = keys_of(Encoder(network, trees, Blend(9, 0.7, 1e9, 0, 1)), rows)
    scores = 9 * layer_values(network, rows, "action") + 0.7 * booster.predict(rows, raw_score=True)
    assert np.exp(keys[:, 2:]) == pytest.approx(np.asarray(jax.nn.softmax(scores)), abs=1e-3)
    assert keys[:, :2] == pytest.approx(layer_values(network, rows, "key")[:, :2], abs=1e-3)


def test_every_named_feature_is_written_and_varies(match):
    viewed = np.concatenate([s.queries for s in view_streams(match, [DATA / "match.csv.gz"])])
    for names, queries in ((EXACT_NAMES, dataset_queries(match)), (VIEW_NAMES[:-12], viewed)):
        features = features_of(tracks_of(queries, make_physics()), make_physics(), names)
        constant = {
            name for name, column in zip(names, features.T, strict=True) if not np.ptp(column)
        }
        assert np.isfinite(features).all()
        assert all(name.endswith(("known", "streamed", "goalie", "kick_flag")) for name in constant)


def test_single_batch_and_threads_agree(trained, other_drill):
    single = evaluate(trained, [exact_stream(other_drill)]).answers
    for threads in (1, 3):
        batch = trained.predict_many(dataset_queries(other_drill), threads=threads)
        assert batch.ravel() == pytest.approx(single.view(float), abs=1e-4)


@pytest.mark.parametrize("rows", [1, 30, 150])
def test_very_few_rows_still_give_a_repeatable_model(drill, rows):
    first, second = (
        train(drill.take(slice(rows)), QUICK, seed=5, base=None, forecast=rows == 1)
        for _ in range(2)
    )
    for exact in (True, False):
        assert first.predict(RUNNING, exact) == second.predict(RUNNING, exact)
        assert first.predict(RUNNING, exact).action == "dash"


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_an_untrained_model_answers_and_learns(preset, drill):
    model = OpponentModel.untrained(load_config(preset))
    assert model.predict(RUNNING).action == "dash"
    learning = evaluate(model, [exact_stream(drill)], learn=True).wrong[2000:].mean()
    assert learning < {"default": 0.09, "paper": 0.3}[preset]
    assert model.nodes == 0  # evaluation learns on a copy


@given(
    st.lists(st.floats(-1, 1), min_size=9, max_size=9),
    st.booleans(),
    st.lists(st.sampled_from([0, 1, 7, 1000]), min_size=6, max_size=6),
)
def test_any_possible_state_gets_a_sound_answer(trained, shares, exact, ages):
    state = np.multiply(shares, [72, 54, 72, 54, 10, 10, 10, 10, 360])
    answer = trained.predict(state, exact, ages=ages, observer=state[:2])
    assert np.isfinite(answer).all()
    assert sum(answer.probs.values()) == pytest.approx(1)
    assert answer.probs[answer.action] == max(answer.probs.values())


@pytest.mark.parametrize("kind", [list, np.array])
@pytest.mark.parametrize(
    "state",
    [
        RUNNING[:8],
        [1.0],
        [RUNNING],
        [[value] for value in RUNNING],
        [*RUNNING[:8], "x"],
        [*RUNNING[:8], None],
        [np.nan, *RUNNING[1:]],
        [80, *RUNNING[1:]],
    ],
)
def test_an_impossible_state_is_refused(trained, state, kind):
    with pytest.raises(DribblecastError, match="state"):
        trained.predict(kind(state))


def test_a_state_may_be_any_row_of_nine_numbers(trained):
    state = [10, 5, 8, 5, 0, 0, -1, 0, 180]
    rows = tuple(state), np.array(state), np.array(state, "f4"), np.repeat(state, 2)[::2]
    assert {trained.predict(row) for row in rows} == {trained.predict(state)}


def test_a_query_inherits_nothing_from_the_one_before(trained):
    plain = trained.predict(RUNNING)
    assert trained.predict(RUNNING, ages=[3] * 6, observer=[0, 0], kicked=True) != plain
    assert trained.predict(RUNNING) == plain
    with pytest.raises(DribblecastError, match="ages"):
        trained.predict(RUNNING, ages=[3, 3, 3, 3, 3, "x"])
    assert trained.predict(RUNNING) == plain


def test_many_equal_rows_give_a_model_that_opens_with_the_right_cases(drill, tmp_path):
    rows = drill.take(np.r_[np.zeros(60, int), np.arange(30)])
    save_model(train(rows, base=None, forecast=False), tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    model.predict(rows.states[-1], True, restarts=50)
    assert model.explain(1)[0].state == pytest.approx(rows.states[-1], abs=1e-4)


def test_only_hard_queries_get_many_restarts(trained, other_drill):
    answers = [trained.predict(state, True) for state in other_drill.states]
    hardest = max(range(len(answers)), key=lambda row: answers[row].restarts)
    assert np.median([answer.restarts for answer in answers]) == 1
    assert answers[hardest].restarts > 200
    assert max(answers[hardest].probs.values()) < 0.6
    assert trained.predict(other_drill.states[hardest], True, deadline_ms=0).restarts == 1
    assert trained.predict(RUNNING, True, restarts=77).restarts == 77


@pytest.mark.parametrize(
    ("change", "learned"),
    [
        ({}, "dash"),
        ({"cycle": 12}, None),
        ({"cycle": 10}, None),
        ({"unum": 8}, None),
        ({"exact": False}, None),
        ({"state": [0, 0, -2, 0, 0, 0, 0, 0, 0]}, None),
    ],
)
def test_what_breaks_the_pairing(change, learned):
    model, session = OpponentModel.untrained(), Session()
    model.predict(RUNNING, True, session=session, cycle=10, unum=7)
    following = {
        "state": step(RUNNING, DASH, 100, 0, PHYSICS),
        "exact": True,
        "cycle": 11,
        "unum": 7,
    }
    model.predict(**{**following, **change}, session=session)
    assert model.learn_from(session) == learned
    assert len(model.journal) == (learned is not None)


@pytest.mark.parametrize(
    ("before", "view", "learned"),
    [
        (RUNNING, {"unum": 7, "ages": [0] * 6}, "turn"),
        (RUNNING, {"unum": -1, "ages": [0] * 6}, None),
        (RUNNING, {"unum": 7, "ages": [0, 1, 0, 1000, 0, 0]}, None),
        ([10, 5, 2, 5, 0, 0, 0, 0, 0], {"unum": 7, "ages": [0] * 6}, None),
    ],
)
def test_only_fresh_views_of_a_known_dribbler_are_learned(before, view, learned):
    model, session = OpponentModel.untrained(), Session()
    for cycle, state in enumerate([before, step(before, TURN, 0, 90, PHYSICS)]):
        model.predict(state, session=session, cycle=cycle, **view)
    assert model.learn_from(session) == learned


def test_a_view_carried_forward_is_not_taken_for_a_dash():
    reckoned = np.add(RUNNING, [-0.35, 0, -0.6, 0, 0, 0, 0.036, 0, 0])
    assert OpponentModel.untrained().learn(RUNNING, next_state=reckoned) is None


def test_recorded_views_are_labelled_rightly(match):
    model, given = OpponentModel.untrained(), []
    for stream in view_streams(match, [DATA / "match.csv.gz"]):
        for row in np.flatnonzero(stream.consecutive()):
            before, after = stream.queries[row : row + 2]
            if not before["ages"].any() and not after["ages"].any():
                label = model.learn(
                    before["state"],
                    next_state=after["state"],
                    ages=[0] * 6,
                    observer=after["observer"],
                )
                given.append((label, ACTIONS[match.actions[stream.rows[row]]]))
    labelled = [label == truth for label, truth in given if label]
    assert len(labelled) > 0.7 * len(given) > 15
    assert np.mean(labelled) >= 0.97


@pytest.mark.parametrize("exact", [True, False])
def test_new_evidence_outweighs_training_and_older_evidence(trained, exact):
    model = trained.copy()
    assert model.predict(RUNNING, exact).action == "dash"
    for action in ("turn", "kick"):
        for shift in np.linspace(0.78, 0, 40):
            model.learn(np.add(RUNNING, [shift, 0, shift, *[0] * 6]), action, exact=exact)
        assert model.predict(RUNNING, exact).action == action
    nearest = model.explain(1)[0]
    assert (nearest.learned, nearest.distance) == (True, 0)
    assert nearest.state == pytest.approx(RUNNING)


def test_learning_goes_on_at_the_memory_bound(trained, other_drill):
    model = trained.copy(dataclasses.replace(trained.config, capacity=100))
    for state, action in zip(other_drill.states, other_drill["action"], strict=True):
        model.learn(state, action, exact=True)
    assert [len(memory.live) for memory in model.memories] == [len(model.journal)] * 2 == [100] * 2
    model.predict(other_drill.states[-1], True, restarts=50)
    assert model.explain(1)[0].distance == 0
