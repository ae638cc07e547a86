"""How a defender senses the dribbler and the ball, cycle by cycle.

Sightings are quantised as rcssserver quantises them. Between sightings, the estimate drifts as in
librcsc. How often a defender looks at the ball was measured on helios-base in matches 01 to 04.
"""

import math

import numpy as np

from dribblecast_jit import Array, helper
from logparse.jit import kernel
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    AGES,
    BALL_POS_AGE,
    BALL_VEL_AGE,
    BODY,
    BODY_AGE,
    BVX,
    BX,
    FACE_AGE,
    NEVER,
    POS_AGE,
    PVX,
    PVY,
    PX,
    PY,
    VEL_AGE,
    bearing,
    length,
    polar,
    wrap,
)  # fmt: skip

LEAD_IN = 4
"""Cycles imagined ahead of each run of rows, so that its first views have a past."""

_LOOK_CHANCE = np.array([0.78, 0.67, 0.46, 0.36, 0.29])
"""By the age of the last sighting."""
_MISS_ONE_CHANCE = 0.015
_BALL_ONLY_CHANCE = 0.08
_HEAR_CHANCE = 0.15
_HEARSAY_DISTANCE = 9.0
_VIEW_RANGE = 15.0
_FEEL_RANGE = 3.0
_FEEL_ONLY_CHANCE = 0.35
_DIFFERENCE_RANGE = 3.15
"""Within it, librcsc takes the ball's velocity from two positions."""
_CHASE_CHANCE = 0.25
_CHASE_SPEED = 0.9
_CHASE_GAP = 1.0
_VELOCITY_TRUSTED = 5
_SELF_POSITION_ERROR = 0.04
_SELF_SPEED = 0.15
DRAWS = 10
"""Uniform random numbers for each view."""
_REAL, _STANDING, _CHASING = range(3)
"""Kinds of observer."""


@helper
def _rounded(value: float, step: float) -> float:
    return float(np.rint(value / step) * step)


@helper
def _sight(truth: Array, at: int, eye: Array, draws: Array, moving: bool, out: Array) -> None:
    """See the object whose position is at index `at`; its velocity only if `moving`."""
    x, y = truth[at] - eye[0], truth[at + 1] - eye[1]
    distance, direction = max(length(x, y), 0.01), bearing(x, y)
    seen = _rounded(math.exp(_rounded(math.log(distance), 0.1)), 0.1)
    neck = draws[0]
    ux, uy = polar(1.0, _rounded(direction - neck, 1.0) + neck + 0.6 * (draws[1] - 0.5))
    out[at], out[at + 1] = eye[0] + seen * ux, eye[1] + seen * uy
    if moving:
        own_x, own_y = polar(_SELF_SPEED, 360.0 * draws[2])
        vx, vy = truth[at + PVX] - own_x, truth[at + PVY] - own_y
        radial = seen * _rounded((vx * x + vy * y) / distance**2, 0.02)
        across = seen * math.radians(_rounded(math.degrees((vy * x - vx * y) / distance**2), 0.1))
        out[at + PVX] = own_x + radial * ux - across * uy
        out[at + PVY] = own_y + radial * uy + across * ux


@helper
def _place_observer(truth: Array, defenders: Array, draws: Array, eye: Array) -> int:
    """Choose who watches a run. Returns his kind."""
    near = 0
    for rank in range(len(defenders)):
        near += length(defenders[rank, 0] - truth[PX], defenders[rank, 1] - truth[PY]) < _VIEW_RANGE
    if near:
        rank = int(draws[3] * near)
        eye[0], eye[1] = defenders[rank, 0], defenders[rank, 1]
        return _REAL
    chasing = draws[5] < _CHASE_CHANCE
    farthest = _VIEW_RANGE / 2 if chasing else _VIEW_RANGE
    x, y = polar(1.5 + (farthest - 1.5) * draws[3] ** 0.7, 360.0 * draws[4])
    eye[0], eye[1] = truth[PX] + x, truth[PY] + y
    return _CHASING if chasing else _STANDING


@helper
def _move_observer(truth: Array, defenders: Array, kind: int, last: Array, eye: Array) -> None:
    """Follow the same defender; an imagined one chases, or falls back to stay in range."""
    eye[0], eye[1] = last[0], last[1]
    if kind == _REAL:
        least = 2.0
        for rank in range(len(defenders)):
            gap = length(defenders[rank, 0] - last[0], defenders[rank, 1] - last[1])
            if gap < least:
                least, eye[0], eye[1] = gap, defenders[rank, 0], defenders[rank, 1]
    elif kind == _CHASING:
        x, y = truth[BX] - last[0], truth[BX + 1] - last[1]
        x, y = polar(min(length(x, y) - _CHASE_GAP, _CHASE_SPEED), bearing(x, y))
        eye[0] += x
        eye[1] += y
    elif length(truth[PX] - last[0], truth[PY] - last[1]) > _VIEW_RANGE:
        eye[0] += 2.5 * truth[PVX]
        eye[1] += 2.5 * truth[PVY]


@helper
def _reckon(last: Array, last_ages: Array, physics: Physics, view: Array, ages: Array) -> None:
    """A cycle without news: the ball rolls on, and the player keeps his velocity undecayed."""
    for k in range(AGES):
        ages[k] = min(last_ages[k] + 1, NEVER)
    for axis in range(2):
        trusted = last_ages[VEL_AGE] < _VELOCITY_TRUSTED
        view[PX + axis] = last[PX + axis] + last[PVX + axis] * trusted
        view[PVX + axis] = last[PVX + axis]
        view[BX + axis] = last[BX + axis] + last[BVX + axis]
        view[BVX + axis] = last[BVX + axis] * physics.ball_decay
    view[BODY] = last[BODY]


@helper
def _feel(
    truth: Array, last: Array, eye: Array, draws: Array, physics: Physics, view: Array, ages: Array
) -> None:
    """Outside the view cone but near: positions only, and the rest is guessed from them."""
    _sight(truth, PX, eye, draws, False, view)
    _sight(truth, BX, eye, draws, False, view)
    for axis in range(2):
        view[PVX + axis] = (view[PX + axis] - last[PX + axis]) * physics.player_decay
    ages[POS_AGE] = ages[BALL_POS_AGE] = 0
    ages[VEL_AGE] = 1
    if length(view[PVX], view[PVY]) > 0.2 * physics.player_decay:
        view[BODY] = bearing(view[PVX], view[PVY])
        ages[BODY_AGE], ages[FACE_AGE] = 0, NEVER


@helper
def _ball_by_difference(
    last: Array,
    last_ages: Array,
    last_eye: Array,
    eye: Array,
    physics: Physics,
    view: Array,
    ages: Array,
) -> None:
    """A near ball seen twice running: librcsc's `estimateBallVelByPosDiff`."""
    gap = length(view[BX] - eye[0], view[BX + 1] - eye[1])
    last_gap = length(last[BX] - last_eye[0], last[BX + 1] - last_eye[1])
    if ages[BALL_POS_AGE] > 0 or last_ages[BALL_POS_AGE] > 0 or gap >= _DIFFERENCE_RANGE:
        return
    decay = physics.ball_decay
    vx, vy = (view[BX] - last[BX]) * decay, (view[BX + 1] - last[BX + 1]) * decay
    surprise = max(abs(vx - last[BVX] * decay), abs(vy - last[BVX + 1] * decay))
    if surprise < 0.1 and min(gap, last_gap) > 1.5 and last_ages[BALL_VEL_AGE] < 2:
        return
    trusted = last_gap < _FEEL_RANGE - 0.2 and length(vx, vy) / 2 < length(view[BVX], view[BVX + 1])
    if trusted or ages[BALL_VEL_AGE] > 0:
        view[BVX], view[BVX + 1] = vx, vy
        ages[BALL_VEL_AGE] = 1


@kernel
def watch(
    truths: Array,
    defenders: Array,
    rows: Array,
    aheads: Array,
    all_draws: Array,
    physics: Physics,
    views: Array,
    all_ages: Array,
    eyes: Array,
) -> None:
    """Fill `views`, `all_ages` and `eyes`. A run begins where `aheads` is `LEAD_IN`."""
    kind = _REAL
    for i in range(len(truths)):
        truth, draws, view, ages, eye = truths[i], all_draws[i], views[i], all_ages[i], eyes[i]
        last, last_ages = views[i - 1], all_ages[i - 1]
        first = aheads[i] == LEAD_IN
        if first:
            kind = _place_observer(truths[i + LEAD_IN], defenders[rows[i]], draws, eye)
        else:
            _move_observer(truth, defenders[rows[i]], kind, eyes[i - 1], eye)
            _reckon(last, last_ages, physics, view, ages)
            near = length(truth[PX] - eye[0], truth[PY] - eye[1]) < _FEEL_RANGE
            age = int(last_ages[POS_AGE])
            if near and age == 0 and draws[5] < _FEEL_ONLY_CHANCE:
                _feel(truth, last, eye, draws, physics, view, ages)
                _ball_by_difference(last, last_ages, eyes[i - 1], eye, physics, view, ages)
                continue
        looks = first or near or draws[5] < _LOOK_CHANCE[min(age, len(_LOOK_CHANCE) - 1)]
        if first or (looks and draws[6] > _MISS_ONE_CHANCE):
            _sight(truth, PX, eye, draws, True, view)
            view[BODY] = wrap(_rounded(truth[BODY] + draws[7] - 0.5, 1.0))
            ages[POS_AGE] = ages[VEL_AGE] = ages[BODY_AGE] = ages[FACE_AGE] = 0
        if first or (draws[6] < 1 - _MISS_ONE_CHANCE if looks else draws[6] < _BALL_ONLY_CHANCE):
            _sight(truth, BX, eye, draws, True, view)
            ages[BALL_POS_AGE] = ages[BALL_VEL_AGE] = 0
        elif draws[7] < _HEAR_CHANCE:  # a team-mate says where the ball is; the seen ages stay
            error_x, error_y = polar(0.1 * _HEARSAY_DISTANCE * (draws[8] - 0.5), 360.0 * draws[9])
            view[BX], view[BX + 1] = truth[BX] + error_x, truth[BX + 1] + error_y
            view[BVX], view[BVX + 1] = truth[BVX] + 0.2 * error_y, truth[BVX + 1] + 0.2 * error_x
        if not first:
            _ball_by_difference(last, last_ages, eyes[i - 1], eye, physics, view, ages)
        if looks:
            x, y = polar(2.0 * _SELF_POSITION_ERROR * draws[8], 360.0 * draws[9])
            for at in (PX, BX):
                view[at] += x
                view[at + 1] += y
