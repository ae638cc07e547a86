import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from logparse import collect, infer_action, make_physics, step
from logparse.physics.forward import ball_distance, combine_legs
from logparse.physics.inverse import SECOND_KICKER, TACKLER
from logparse.physics.parameters import STANDARD
from logparse.physics.state import DASH, KICK, TURN, UNKNOWN, polar, wrap
from support import MATCH, RUNNING, inflated, written

PHYSICS = make_physics()[0]
ON_BALL = np.array([0, 0, -0.6, 0.1, -0.1, 0, -0.3, 0, 180.0])
angles = st.floats(-180, 180)


@st.composite
def states(draw):
    """A player with the ball in reach, away from the posts."""
    ball, own, rolling = (
        polar(draw(st.floats(*sizes)), draw(angles)) for sizes in ((0.4, 0.98), (0, 0.4), (0, 1))
    )
    return np.array([5, -7, 5 + ball[0], -7 + ball[1], *own, *rolling, draw(angles)])


@settings(max_examples=300)
@given(
    states(),
    st.sampled_from([KICK, DASH, TURN]),
    st.floats(5, 100),
    angles,
    st.floats(0.3, 0.5),
    st.integers(0, 999),
)
def test_noise_never_gives_a_wrong_label_even_for_an_unknown_type(
    state, action, power, angle, decay, seed
):
    own = make_physics(
        {**STANDARD, "player_decay": decay, "inertia_moment": 5 + 25 * (decay - 0.4)}
    )[0]
    after = step(state, action, power, angle, own, rng=np.random.default_rng(seed))
    inferred = infer_action(state.round(4), after.round(4), PHYSICS)
    assert inferred.action in (action, UNKNOWN)
    if ball_distance(after) > 0.39 and (abs(angle) > 1 if action == TURN else power > 45):
        assert inferred.action == action


@settings(max_examples=300)
@given(states(), st.sampled_from([KICK, DASH, TURN]), st.floats(40, 70), st.floats(-170, 170))
def test_without_noise_the_parameters_come_back_also_after_a_collision(state, action, power, angle):
    assume(abs(angle) > 1)
    exact = make_physics({**STANDARD, "player_decay_delta_min": 0, "player_decay_delta_max": 0})[0]
    after = step(state, action, power, angle, exact)
    assume(np.hypot(*after[6:8]) > 0.001 and np.hypot(*after[4:6]) > 0.001)
    inferred = infer_action(state, after, exact)
    assert inferred.action == action
    assert abs(wrap(inferred.angle - angle)) < 1
    assert (
        math.isnan(inferred.power)
        if action == TURN
        else inferred.power == pytest.approx(power, abs=1)
    )


def test_the_forward_step_matches_the_real_server(drill):
    turns = drill.take(drill["action"] == "turn")
    stepped = np.array(
        [
            step(state, TURN, 0, moment, PHYSICS)
            for state, moment in zip(turns.states, turns["moment"], strict=True)
        ]
    )
    assert np.percentile(np.abs(stepped - turns.next_states)[:, :8], 95) < 0.05
    assert np.median(np.abs(wrap(stepped[:, 8] - turns["next_body"]))) < 0.01


def test_a_two_legged_dash_is_a_dash():
    power, direction, rotation = combine_legs((100, 0, 0, 0), PHYSICS)
    assert (power, rotation) == pytest.approx((50, 57.3), abs=0.1)
    after = step(RUNNING, DASH, power, direction, PHYSICS, rotation=rotation)
    assert infer_action(RUNNING, after, PHYSICS) == pytest.approx((DASH, 50, 0), abs=0.01)


def test_a_speed_cap_gives_the_least_power_that_explains_it():
    fast = np.array([0, 0, -0.5, 0, 0, 0, -2.0, 0, 180])
    assert infer_action(fast, step(fast, KICK, 100, 0, PHYSICS), PHYSICS).power == pytest.approx(
        38.6, abs=0.1
    )


def test_it_says_unknown_rather_than_guess():
    kicked = step(ON_BALL, KICK, 50, 0, PHYSICS)
    assert infer_action(ON_BALL, step(ON_BALL, TURN, 0, 0, PHYSICS), PHYSICS).action == UNKNOWN
    assert (
        infer_action(ON_BALL, kicked + np.array([9, 0, 9, 0, 0, 0, 0, 0, 0]), PHYSICS).action
        == UNKNOWN
    )
    assert infer_action(ON_BALL, kicked, PHYSICS, TACKLER).action == UNKNOWN
    assert math.isnan(infer_action(ON_BALL, kicked, PHYSICS, SECOND_KICKER).power)


def test_kinematics_agree_with_the_counters(match):
    inferred = collect([MATCH], labels="kinematics").dataset
    _, first, second = np.intersect1d(match["cycle"], inferred["cycle"], return_indices=True)
    assert len(second) == len(inferred) >= 0.95 * len(match)
    assert np.array_equal(match.actions[first], inferred.actions[second])
    assert np.nanmedian(np.abs(match.parameters[first] - inferred.parameters[second])) < 4


def test_physics_comes_from_the_log(tmp_path):
    text = inflated("match.rcg.gz")
    plain, doubled = (
        collect([written(tmp_path / "a.rcg", content)]).dataset
        for content in (text, text.replace(b"(kick_power_rate 0.027)", b"(kick_power_rate 0.054)"))
    )
    kicks = plain["action"] == "kick"
    assert np.nanmedian(plain["power"][kicks] / doubled["power"][kicks]) == pytest.approx(
        2, abs=0.01
    )
    with pytest.raises(ValueError, match="missing or invalid: ball_decay"):
        collect([written(tmp_path / "a.rcg", text.replace(b"(ball_decay 0.94)", b""))])
