"""What is learned online, what is not, and what a profile keeps of it."""

import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.held_out import seen_rows
from agent_bridge.model import OpponentModel, Session, load_model, make_queries, save_model
from agent_bridge.model.files import load_lessons, save_lessons
from agent_bridge.model.lessons import NO_LESSONS, identities, is_exact, kept_in_profile
from agent_bridge.model.records import TRACK
from agent_bridge.model.session import OUTCOMES
from agent_bridge.streams import dataset_queries, query_arguments, view_queries
from logparse import make_physics, step
from logparse.datasets.simulated_views import simulate_views
from logparse.physics.parameters import STANDARD
from logparse.physics.state import DASH, KICK, TURN
from support import DRILL, RUNNING, written

ROWS = 600


@pytest.fixture(scope="module")
def stream(drill):
    return dataset_queries(drill.take(slice(ROWS)))


@pytest.fixture(scope="module")
def views(drill):
    return view_queries(simulate_views(drill.take(slice(ROWS)), np.random.default_rng(0)))


def send(queries, model=None):
    """As one client does. Returns the model, and its session."""
    model, session = model or OpponentModel.untrained(), Session()
    for query in queries:
        model.predict(**query_arguments(query), session=session)
        model.learn_from(session)
    return model, session


def changed(queries, change):
    queries = queries.copy()
    queries["state"] = change(queries["state"])
    return queries


def small(capacity):
    return OpponentModel.untrained(dataclasses.replace(load_config(), capacity=capacity))


@pytest.fixture(scope="module")
def plain(stream):
    lessons = send(stream)[0].lessons()
    assert len(lessons) > 0.9 * ROWS
    return lessons


@pytest.fixture(scope="module")
def viewed(views):
    lessons = send(views)[0].lessons()
    assert len(lessons) > 100
    return lessons


def test_an_exact_transition_counts_once_whoever_sends_it(stream, plain):
    model = send(stream)[0]
    other = changed(stream, lambda states: states.round(2))
    other["observer"], other["cycle"] = (3, 4), other["cycle"] + 7
    send(stream[100:], send(other, model)[0])
    first = plain[0]
    model.learn(first["track"]["query"]["state"], OUTCOMES[first["action"]], exact=True)
    assert len(plain) <= len(model.lessons()) <= 1.02 * len(plain)


def test_merging_replaces_an_earlier_merge_but_no_other_model(cli, plain, model_file, tmp_path):
    save_lessons(profile := tmp_path / "sidecar-1.npz", plain[:3])
    (own := tmp_path / "own.model").write_bytes(model_file.read_bytes())
    assert "training would be lost" in cli("merge", profile, "-o", own, code=1)
    assert own.read_bytes() == model_file.read_bytes()
    for _ in range(2):
        cli("merge", profile, "--model", own, "-o", tmp_path / "merged")
    assert len(load_model(tmp_path / "merged").lessons()) == 3


def test_merging_counts_it_once_and_keeps_all_the_rest(cli, stream, plain, viewed, tmp_path):
    for number in (1, 2):
        (own := stream.copy())["observer"] = number
        save_lessons(tmp_path / f"sidecar-{number}.npz", send(own)[0].lessons())
    save_lessons(tmp_path / "sidecar-3.npz", viewed)
    save_model(small(16), tmp_path / "base")
    cli("merge", tmp_path, "--model", tmp_path / "base", "-o", tmp_path / "merged")
    config = written(tmp_path / "own.toml", "[learning]\ncapacity = 20")
    merged = load_model(tmp_path / "merged", config)
    assert sorted(identities(merged.lessons())) == sorted(identities(plain) + identities(viewed))
    for shift in range(50):
        merged.learn(np.add(RUNNING, [shift / 10, 0, shift / 10, *[0] * 6]), "turn", exact=True)
    assert len(merged.memories[0].live) == len(plain) + 20


@pytest.mark.parametrize("decimals", [2, 3])
def test_rounded_states_teach_as_much_and_the_same(stream, plain, decimals):
    lessons = send(changed(stream, lambda s: s.round(decimals).astype("f4")))[0].lessons()
    truth = dict(zip(plain["track"]["query"]["cycle"], plain["action"], strict=True))
    pairs = zip(lessons["track"]["query"]["cycle"], lessons["action"], strict=True)
    assert sum(truth.get(cycle) == action for cycle, action in pairs) > 0.98 * len(plain)


def test_a_second_opponent_and_repeated_requests_change_nothing(stream, plain):
    other = changed(stream, lambda states: states * [0, 0, 1, 1, 0, 0, 1, 1, 0] - [50, *[0] * 8])
    other["unum"] = 3
    lessons = send(np.stack([stream, other, stream], axis=1).ravel())[0].lessons()
    assert identities(lessons) == identities(plain)
    assert np.array_equal(lessons["track"]["steps"], plain["track"]["steps"])


def test_a_view_sent_twice_teaches_once(views, viewed):
    assert identities(send(views.repeat(2))[0].lessons()) == identities(viewed)


def dribbled(**changes):
    """A run and a kick in turn, on a server with other settings."""
    physics, rng = make_physics({**STANDARD, **changes})[0], np.random.default_rng(0)
    states, cycles = [], []
    for start in range(0, 400, 10):
        state = np.array([20, start / 20, 19.3, start / 20, -0.3, 0, -0.2, 0, 180.0])
        for cycle, command in enumerate(
            [(DASH, 40, 0), (KICK, 90, 0), (TURN, 0, 20), (DASH, 90, 0)]
        ):
            states.append(state)
            cycles.append(start + cycle)
            state = step(state, *command, physics, rng=rng)
    return make_queries(np.array(states), exact=True, cycles=cycles, unums=9)


@pytest.mark.parametrize(
    ("fault", "code", "cause"),
    [
        ("radians", "radians", "send degrees"),
        ("+x", "attack_direction", "attack +x"),
        ("+x in views", "attack_direction", "attack +x"),
        ("views", "not_exact", "leave exact out"),
        ("one decimal", "not_exact", "two decimals"),
        ("ball_decay", "other_physics", "ball_decay of 0.96"),
        ("player_decay", "other_physics", "player_decay of 0.70"),
        ("kick_power_rate", "other_physics", "kicked harder"),
    ],
)
def test_a_wrong_convention_is_named_and_teaches_nothing(stream, views, fault, code, cause):
    def turned(states):
        return states * [*[-1] * 8, 1] + [*[0] * 8, 180]

    (as_exact := views.copy())["exact"] = True
    queries = {
        "radians": lambda: changed(stream, lambda states: states * [*[1] * 8, np.pi / 180]),
        "+x": lambda: changed(stream, turned),
        "+x in views": lambda: changed(views, turned),
        "views": lambda: as_exact,
        "one decimal": lambda: changed(stream, lambda states: states.round(1)),
        "ball_decay": lambda: dribbled(ball_decay=0.96),
        "player_decay": lambda: dribbled(player_decay=0.7),
        "kick_power_rate": lambda: dribbled(
            kick_power_rate=0.06, ball_accel_max=6, ball_speed_max=7
        ),
    }[fault]()
    model, session = send(queries)
    assert session.warning["code"] == code
    assert cause in session.warning["message"]
    assert model.nodes == len(model.lessons()) == 0


def test_right_streams_get_no_warning_and_lose_nothing_to_a_wrong_one(stream, views, match, plain):
    for queries in (views, dataset_queries(match), dribbled()):
        model, session = send(queries)
        assert (session.warning, model.forgotten) == (None, 0)
    model, state = send(stream)[0], stream["state"][300]
    before = model.predict(state, True)
    send(changed(stream, lambda states: states * [*[-1] * 8, 1] + [*[0] * 8, 180]), model)
    assert model.forgotten > 0
    assert (identities(model.lessons()), model.predict(state, True)) == (identities(plain), before)


@pytest.mark.parametrize(
    ("second", "outcome"),
    [
        ({}, "turn"),
        ({"cycle": None}, "no_cycle"),
        ({"unum": -1}, "no_number"),
        ({"cycle": 5}, "gap"),
        ({"state": np.add(RUNNING, [30, 0, 30, *[0] * 6])}, "relocated"),
        ({"ages": [1] * 6}, "stale_view"),
        ({"state": step(RUNNING, TURN, 0, 0, make_physics()[0])}, "unclear"),
        ({"ages": [0, 0, 0, 0, 0, 1], "observer": [6, 5]}, "turn"),
        ({"ages": [0, 0, 0, 0, 0, 1], "observer": [0, 5]}, "stale_view"),
    ],
)
def test_a_state_that_teaches_nothing_says_why(second, outcome):
    model, session = OpponentModel.untrained(), Session()
    keys = {"cycle": 2, "unum": 9, "ages": [0] * 6, "session": session}
    model.predict(RUNNING, **{**keys, "cycle": 1})
    model.predict(**{"state": step(RUNNING, TURN, 0, 90, make_physics()[0]), **keys, **second})
    assert OUTCOMES[session.outcome] == outcome


def test_exact_lessons_do_not_push_out_views(plain, viewed):
    model = small(50)
    model.replay(viewed)
    model.replay(plain)
    assert identities(model.lessons()) == identities(viewed[-50:]) + identities(plain[-50:])
    model.predict(**query_arguments(viewed[-1]["track"]["query"]), restarts=50)
    nearest = [case.state for case in model.explain(12)]
    assert pytest.approx(viewed[-1]["track"]["query"]["state"], abs=1e-4) in nearest


@given(st.integers(0, 100), st.integers(0, 100), st.integers(0, 200), st.integers(16, 150))
def test_a_profile_never_shrinks_and_has_the_newest(plain, viewed, exact, seen, new, capacity):
    stored = np.concatenate([plain[:exact], viewed[:seen]])
    (model := small(capacity)).replay(stored)
    model.replay(plain[100 : 100 + new][-5:])
    kept = kept_in_profile(stored, model.journal.lessons(), capacity)
    assert (~is_exact(kept)).sum() == seen
    assert is_exact(kept).sum() == min(exact + min(new, 5), max(exact, capacity))
    assert set(identities(plain[100 : 100 + new][-5:])) <= set(identities(kept))


def test_a_models_own_lessons_stay_out_of_a_profile(plain, viewed, tmp_path):
    own = np.concatenate([plain[:30], viewed[:30]])
    save_model(OpponentModel.untrained().twin(lessons=own), tmp_path / "model")
    model = load_model(tmp_path / "model", lessons=np.concatenate([own, plain[30:40]]))
    save_lessons(tmp_path / "profile", kept_in_profile(NO_LESSONS, model.journal.lessons(), 100))
    assert identities(load_lessons(tmp_path / "profile")) == identities(plain[30:40])


def test_exact_lessons_teach_the_view_model(trained):
    model = trained.twin()
    assert model.predict(RUNNING).action == "dash"
    for shift in np.linspace(-1, 1, 60):
        model.learn(np.add(RUNNING, [shift, 0, shift, *[0] * 6]), "turn", exact=True)
    assert model.predict(RUNNING, ages=[0] * 6, observer=[2, 5]).action == "turn"


def test_a_new_kind_of_kick_is_learned_and_not_averaged_with_the_old(trained):
    model, physics = trained.twin(), make_physics()[0]
    state = np.array([10, 5, 9.4, 5, -0.3, 0, -0.3, 0, 180])

    def ball_speed():
        return np.linalg.norm(np.subtract(model.predict(state, True).next_ball, state[2:4]))

    assert ball_speed() < 1.3
    for number, shift in enumerate(np.linspace(-0.5, 0.5, 30)):
        near = np.add(state, [shift, 0, shift, *[0] * 6])
        after = step(near, KICK, *((10, 180) if number % 3 == 0 else (100, 90)), physics)
        assert model.learn(near, next_state=after, exact=True) == "kick"
    assert ball_speed() > 2.2
    assert model.predict(state, True).params == pytest.approx(
        {"power": 100, "direction": 90}, abs=8
    )


def test_lessons_that_lack_a_column_of_the_track_leave_answers_sound(trained, plain, viewed):
    for name in set(TRACK.names) - {"query", "estimate", "steps"}:
        lessons = np.concatenate([plain[:8], viewed[:8]])
        lessons["track"][name] = np.nan
        model = trained.twin(lessons=lessons)
        assert np.isfinite([model.predict(RUNNING, exact) for exact in (True, False)]).all()


@pytest.mark.parametrize("keys", [{"unum": 1e12}, {"defender_type": [np.inf, 0.4, 5, 1]}])
def test_what_no_file_could_hold_is_not_learned(keys):
    for given_as in ({"action": "dash"}, {"next_state": RUNNING}):
        with pytest.raises(DribblecastError, match="impossible"):
            OpponentModel.untrained().learn(RUNNING, **given_as, **keys)


def test_a_game_is_known_by_rounded_or_viewed_lessons_of_it(stream, viewed, drill, other_drill):
    rounded = send(changed(stream[:100], lambda states: states.round(2)))[0].lessons()
    for lessons in (rounded, viewed):
        model = OpponentModel.untrained().twin(lessons=lessons)
        assert seen_rows(model, drill).all()
        assert not seen_rows(model, other_drill).any()


def test_eval_names_other_physics_and_a_missing_forecast(cli, tmp_path):
    model = OpponentModel.untrained()
    physics = make_physics({**STANDARD, "ball_decay": 0.96})
    save_model(OpponentModel(model.config, model.trained._replace(physics=physics)), tmp_path / "m")
    warnings = json.loads(cli("eval", tmp_path / "m", DRILL, "--limit", 99, "--json"))["warnings"]
    assert "ball_decay of 0.94" in warnings["other_physics"]
    assert "cannot forecast" in warnings["no_forecast"]
