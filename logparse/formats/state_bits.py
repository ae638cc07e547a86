"""Recovering the state bits of a log that has none, from how players and ball move."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dribblecast_jit import Array
from logparse.formats import frames as f
from logparse.formats.frames import Frames
from logparse.physics.parameters import STANDARD

FREEZE = 10
"""The steps for which a tackle keeps its maker from any other body command, its own included."""
_FOUL_FREEZE = 5
"""The same for the victim of a foul. Its maker plays on."""

_ROUNDING = 0.002
_TACKLE_WON = 0x1000
_TOUCHING_BALL = STANDARD["player_size"] + STANDARD["ball_size"]
_WIDEST_REACH = _TOUCHING_BALL + STANDARD["kickable_margin"] + STANDARD["kickable_margin_delta_max"]
_HOLDING_BALL = [f.play_mode_id(f"free_kick_{side}") for side in f.SIDES]


def recover_state_bits(frames: Frames) -> None:
    """Add collisions, catches and won tackles to the state of those who are on the pitch.

    A tackle shows only in what follows it, so the first and last `FREEZE` frames may lack one.
    """
    places, state, present = _points(frames.reals), frames.player("state"), frames.present
    to_ball = np.where(present, _points(frames.ball)[:, None] - places, np.nan)
    # The server leaves those who collided just touching.
    hit_ball = np.abs(to_ball) < _TOUCHING_BALL + _ROUNDING
    neighbours = (
        np.abs(places[:, :, None] - places[:, None]) < 2 * STANDARD["player_size"] + _ROUNDING
    )
    hit_player = present & (neighbours.sum(axis=2) > 1)
    state[hit_ball] |= f.HIT_BALL
    state[hit_player] |= f.HIT_PLAYER

    whistled = (frames.play_mode[:-1] == f.PLAY_ON) & np.isin(frames.play_mode[1:], _HOLDING_BALL)
    state[1:][whistled[:, None] & hit_ball[1:]] |= f.CATCHING

    body = frames.player("body")
    moved = _pushed(frames.reals, STANDARD["player_rand"], hit_ball | hit_player)
    moved |= np.abs(np.diff(body, axis=0)) > _ROUNDING
    struck = _pushed(frames.ball, STANDARD["ball_rand"], np.asarray(hit_ball.any(axis=1)))
    tackles, fouls = _tackles((to_ball * np.exp(-1j * np.radians(body)))[:-1], struck, moved)
    state[1:][fouls] |= _TACKLE_WON
    for step, slot in np.argwhere(tackles):
        state[step + 1 : step + 1 + FREEZE, slot] |= _TACKLE_WON


def _points(values: Array, first: int = 0) -> Array:
    return np.asarray(values[..., first] + 1j * values[..., first + 1])


def _pushed(values: Array, noise: float, collided: Array) -> Array:
    """For each step, whether an object went further from its course than noise can take it."""
    speeds = _points(values, 2)[:-1]
    off_course = np.abs(np.diff(_points(values), axis=0) - speeds)
    return np.asarray((off_course > noise * np.abs(speeds) + _ROUNDING) & ~collided[1:])


def _tackles(ball: Array, struck: Array, moved: Array) -> tuple[Array, Array]:
    """For each step and slot: the ball, given in his body's frame, is struck in front of him, and
    then he stands frozen; or the opponent who had it does.
    """
    idle = struck[:, None] & ~moved
    could_kick = idle & (np.abs(ball) < _WIDEST_REACH)
    could_tackle = idle & (ball.real > 0) & (ball.real < STANDARD["tackle_dist"])
    could_tackle &= np.abs(ball.imag) < STANDARD["tackle_width"]
    # One who holds the ball stands still too, but he goes on kicking.
    acted = moved | (could_kick & (could_kick.sum(axis=1, keepdims=True) == 1))
    tackles = could_tackle & _frozen(acted, FREEZE)
    felled = (could_kick & _frozen(acted, _FOUL_FREEZE)).reshape(-1, 2, f.TEAM_SIZE).max(axis=2)
    return tackles, could_tackle & np.repeat(felled[:, ::-1], f.TEAM_SIZE, axis=1)


def _frozen(acted: Array, steps: int) -> Array:
    """For each step, whether a player is seen to do nothing in the `steps - 1` that follow."""
    padded = np.pad(acted, ((0, steps), (0, 0)), constant_values=True)[1:]
    return np.asarray(~sliding_window_view(padded, steps - 1, axis=0)[: len(acted)].any(axis=2))
