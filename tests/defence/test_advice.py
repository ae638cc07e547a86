"""The adviser: its physics, its advice through the model, and what training may change."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.model import OpponentModel, load_model
from agent_bridge.model.advice import features, motion, rules
from agent_bridge.model.advice.adviser import Adviser
from agent_bridge.model.advice.aim import aim_tackle
from agent_bridge.model.advice.dribbler import command_of, effect_of
from agent_bridge.training.advice import dribbler, imagination, train
from logparse import collect, make_physics, step
from logparse.physics.parameters import STANDARD
from logparse.physics.state import BODY, DASH, KICK, TURN
from logparse.physics.tackles import foul_chance, tackle_chance
from support import DATA, PACKAGE, RUNNING

PHYSICS = make_physics()[0]
HOLDING = [10.0, 5.0, 9.4, 5.0, 0.0, 0.0, 0.0, 0.0, 180.0]
angles = st.floats(-179, 179)


@pytest.fixture(scope="module")
def model():
    return load_model(PACKAGE / "data/shipped.npz")


@pytest.fixture(scope="module")
def adviser(model):
    return model.trained.adviser


@pytest.fixture(scope="module")
def duels():
    """Fifty duels of helios-base's number 10 against the built-in defender."""
    return collect([DATA / "duel.rcg.gz"], team="Dribbler").dataset


def advice(model, state, defender, **keys):
    return model.predict(state, True, defender=defender, **keys).advice


@pytest.mark.parametrize(
    ("ahead", "aside", "chance"), [(1, 0, 63 / 64), (1, 0.625, 62 / 64), (2, 0, 0), (-0.5, 0, 0)]
)
def test_the_tackle_chance_is_the_servers(ahead, aside, chance):
    assert tackle_chance(ahead, aside, PHYSICS) == pytest.approx(chance)


def test_only_a_tackle_from_behind_through_the_dribbler_risks_a_foul():
    places = (10.7, 5.0), (8.0, 5.0), (9.4, 6.4)
    assert [foul_chance(np.array(HOLDING), *at, PHYSICS) for at in places] == [0.5, 0, 0]


@given(st.sampled_from([DASH, TURN]), angles, angles, st.floats(0.3, 0.5), st.floats(0.004, 0.007))
def test_a_defender_of_any_type_moves_by_the_forward_physics(command, angle, body, decay, rate):
    contest = rules.make_contests(RUNNING, [0, 0, 0.2, -0.1, body])
    contest[rules.DASH_RATE : rules.REACH] = rate, decay, 7.0
    kind = {"dash_power_rate": rate, "player_decay": decay, "inertia_moment": 7.0}
    own = [0, 0, 30, 30, 0.2, -0.1, 0, 0, body]
    expected = step(own, command, 100, angle, make_physics({**STANDARD, **kind})[0])
    motion.move_defender(contest, command, 100, angle, PHYSICS, np.zeros(9))
    assert contest[rules.DX : rules.DASH_RATE] == pytest.approx(expected[[0, 1, 4, 5, 8]])


@given(st.sampled_from([KICK, DASH, TURN]), st.floats(5, 90), angles, st.floats(0, 10))
def test_an_effect_gives_its_command_back(action, power, angle, defender_y):
    contest = rules.make_contests(
        [10, 5, 9.5, 5.3, 0.1, 0, -0.2, 0.1, 70], [4, defender_y, 0, 0, 0]
    )
    effect = effect_of(contest, action, power, angle, PHYSICS)
    expected = 0 if action == TURN else power, angle
    assert command_of(contest, action, *effect, PHYSICS) == pytest.approx(expected, abs=1e-6)


def test_a_mirrored_contest_has_the_same_features():
    contests = imagination.starts(50, PHYSICS, np.random.default_rng(0))
    mirrored = contests.copy()
    mirrored[:, [1, 3, 5, 7, BODY, rules.DY, rules.DVY, rules.DBODY]] *= -1
    one, other = (imagination.features_of(each, PHYSICS) for each in (contests, mirrored))
    other[:, features.NAMES.index("mirrored")] *= -1
    assert one == pytest.approx(other, abs=1e-5)


def test_a_recorded_command_moves_the_contest_as_the_server_did(duels):
    rows = dribbler.commands_in(duels, PHYSICS)
    assert len(rows.actions) == len(duels) and not rows.contests[:, rules.SUPPORTED].any()
    _, after = imagination.branch(rows.contests, rows.mixtures(), PHYSICS, np.random.default_rng(0))
    errors = np.abs(after.contests[:, 0, :4] - duels.next_states[:, :4]).max(axis=1)
    assert np.quantile(errors, 0.9) < 0.15


def test_following_the_advice_wins_a_ball_that_rolls_past(model):
    for start in rules.duel_starts(10, np.random.default_rng(1)):
        start[6] = -0.4
        for _ in range(15):
            told = advice(model, start[:9], start[rules.DX : rules.DASH_RATE])
            command = DASH if told["command"] == "dash" else TURN
            angle = told.get("direction", told.get("moment"))
            motion.move_defender(start, command, 100, angle, PHYSICS, np.zeros(9))
            start[:9] = step(start[:9], DASH, 30, 0, PHYSICS)
            if rules.worth(start, PHYSICS):
                break
        assert rules.worth(start, PHYSICS)


def test_a_sure_tackle_is_advised_and_a_long_shot_is_not(model):
    sure = advice(model, HOLDING, [8.1, 5, 0, 0, 0])
    assert (sure["command"], sure["chance"]) == ("tackle", pytest.approx(1 - 0.65**6))
    assert advice(model, HOLDING, [7.5, 5, 0, 0, 0])["command"] != "tackle"


def test_the_risk_of_a_foul_counts(model):
    running = [10.0, 5.0, 9.3, 5.0, -0.3, 0.0, -0.7, 0.0, 180.0]
    behind, before = (
        advice(model, running, [x, 5, 0, 0, way]) for x, way in ((10.65, 180), (8, 0))
    )
    assert before["command"] == "tackle"
    assert behind["command"] != "tackle" or behind["chance"] < before["chance"] - 0.1


def test_a_tackle_is_aimed_at_a_free_team_mate():
    contest = rules.make_contests(HOLDING, [8.1, 5, 0, 0, 0])
    rivals = np.array([[10.0, 5.0], [25.0, 5.0], [np.nan, np.nan]])
    ways = [aim_tackle(contest, np.array([[13.0, y]]), rivals, PHYSICS) for y in (15.0, -5.0)]
    assert ways[0] >= 45 and ways[1] <= -45


def test_there_is_no_advice_for_a_ball_that_cannot_be_contested(model):
    assert advice(model, RUNNING, [-12, 5, 0, 0, 0]) is None
    assert model.predict(RUNNING, True).advice is None
    lost = model.predict(RUNNING, defender=[3, 5, 0, 0, 0], ages=[0, 0, 0, 0, 20, 20])
    assert lost.advice is None
    for y, in_play in ((33.5, True), (36, False)):
        assert bool(advice(model, [10, y, 9.4, y, 0, 0, 0, 0, 180], [6, 33, 0, 0, 0])) == in_play


def test_the_chance_follows_the_defenders_place_and_type(model):
    before, behind = (advice(model, RUNNING, [x, 6, 0, 0, 0]) for x in (3, 16))
    assert before["chance"] > 0.5 > (behind or {"chance": 0})["chance"]
    fast, slow = (
        advice(model, RUNNING, [6, 10, 0, 0, -120], defender_type=kind)["chance"]
        for kind in ([0.0068, 0.4, 5, 1.15], [0.0042, 0.35, 3.75, 1.0])
    )
    assert fast > slow + 0.05


def test_advice_is_legal_and_repeatable_even_with_no_time_left(model):
    changed = 0
    for contest in imagination.starts(300, PHYSICS, np.random.default_rng(2)):
        state, defender, kind, (reach, viewed, supported) = np.split(
            contest, [rules.DX, rules.DASH_RATE, rules.HIS_REACH]
        )
        keys = {"defender": defender, "defender_type": kind, "reach": reach}
        keys["opponents"] = [[40, 30, 7, 0]] if supported else None
        hurried, refined, again = (
            model.predict(state, not viewed, deadline_ms=ms, **keys).advice
            for ms in (0, None, None)
        )
        assert again == refined
        for told in filter(None, (hurried, refined)):
            assert 0 < told["chance"] <= 1 and abs(told.get("direction", told.get("moment"))) <= 180
        changed += hurried != refined
    assert changed > 100


def test_a_stored_adviser_is_checked(adviser):
    described, arrays = adviser.export()
    assert sum(array.nbytes for array in arrays.values()) < 1.5e6
    assert Adviser.restore(described, arrays).export()[0] == described
    head = "response.layer.head"
    for damaged in (arrays[head][:, :5], arrays[head][1:], arrays[head] * np.nan):
        with pytest.raises(ValueError, match="head"):
            Adviser.restore(described, arrays | {head: damaged})


def test_short_logs_and_drills_leave_the_adviser_alone(adviser, duels, drill):
    for rows in (duels, drill):
        assert train.train_adviser(rows, adviser, 1.0, np.random.default_rng(0)) is adviser
    assert train.train_adviser(duels, None, 1.0, np.random.default_rng(0)) is None


def test_match_rows_never_change_the_response(adviser, match, monkeypatch):
    monkeypatch.setattr(train, "LEAST_MATCH_ROWS", 100)
    tuned = train.train_adviser(match, adviser, 1.0, np.random.default_rng(0))
    assert tuned.response is adviser.response and tuned.lone is adviser.lone


def test_duels_teach_another_dribbler_and_a_response_to_him(model, adviser, duels, monkeypatch):
    monkeypatch.setattr(train, "LEAST_DUEL_ROWS", 100)
    monkeypatch.setattr(train, "LEAST_MATCH_ROWS", 100)
    gentle = type(duels)(duels.columns | {"power": duels["power"] / 2}, duels.physics)
    tuned = train.train_adviser(gentle, adviser, 1.0, np.random.default_rng(0))
    rows = dribbler.commands_in(gentle, PHYSICS)
    before, after = (dribbler.surprise(each.lone, rows, PHYSICS) for each in (adviser, tuned))
    assert after < before - 1
    assert tuned.response is not adviser.response
    sparred = OpponentModel(model.config, model.trained._replace(adviser=tuned))
    assert advice(sparred, RUNNING, [3, 6, 0, 0, 0])["chance"] > 0.5
