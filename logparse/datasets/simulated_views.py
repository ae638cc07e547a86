"""What a defender's world model would have said about the dribbler.

Sightings are quantised as rcssserver quantises them. Between sightings, the estimate drifts as in
librcsc. How often a defender looks at the ball was measured on helios-base in matches 01 to 04.
"""

import math
from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array, helper
from logparse.datasets.dataset import Dataset
from logparse.jit import kernel
from logparse.physics.parameters import Physics, make_physics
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
_FEEL_ONLY_CHANCE = 0.25
_VELOCITY_TRUSTED = 5
_SELF_POSITION_ERROR = 0.04
_SELF_SPEED = 0.15
_DRAWS = 10


class Views(NamedTuple):
    """A defender's estimates, cycle by cycle."""

    states: Array
    ages: Array
    observers: Array
    cycles: Array
    unums: Array
    rows: Array
    """The dataset row that each view is a view of, or -1."""


def simulate_views(dataset: Dataset, rng: np.random.Generator) -> Views:
    """One pass over a dataset, each run of rows watched by a random defender within 15 m.

    Where there is none, as in a drill, an observer is placed at random.
    """
    physics = make_physics(dataset.main_physics())[0]
    cycle, unum = dataset["cycle"].astype(np.int64), dataset["unum"]
    starts = dataset.run_starts()
    rows = np.repeat(np.arange(len(dataset)), 1 + LEAD_IN * starts)
    ahead = np.searchsorted(rows, rows, side="right") - 1 - np.arange(len(rows))
    truth = _rewound(dataset.states[rows], ahead, physics)
    states, ages = np.empty_like(truth), np.empty((len(rows), AGES))
    observers = np.empty((len(rows), 2))
    draws = rng.random((len(rows), _DRAWS))
    _watch(truth, dataset.defenders, rows, ahead, draws, physics, states, ages, observers)
    return Views(
        states, ages, observers, cycle[rows] - ahead, unum[rows], np.where(ahead, -1, rows)
    )


def _rewound(states: Array, cycles: Array, physics: Physics) -> Array:
    """Earlier states, had the player run at a steady pace and the ball rolled."""
    growth = (physics.ball_decay**-cycles)[:, None]
    states[:, PX:BX] -= states[:, PVX:BVX] * (cycles / physics.player_decay)[:, None]
    states[:, BX:PVX] -= states[:, BVX:BODY] * (growth - 1) / max(1 - physics.ball_decay, 1e-6)
    states[:, BVX:BODY] *= growth
    return states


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
def _place_observer(truth: Array, defenders: Array, draws: Array, eye: Array) -> bool:
    """Choose who watches a run. Returns whether it is a real defender."""
    near = 0
    for rank in range(len(defenders)):
        near += length(defenders[rank, 0] - truth[PX], defenders[rank, 1] - truth[PY]) < _VIEW_RANGE
    if near:
        rank = int(draws[3] * near)
        eye[0], eye[1] = defenders[rank, 0], defenders[rank, 1]
    else:
        x, y = polar(1.5 + (_VIEW_RANGE - 1.5) * draws[3] ** 0.7, 360.0 * draws[4])
        eye[0], eye[1] = truth[PX] + x, truth[PY] + y
    return near > 0


@helper
def _move_observer(truth: Array, defenders: Array, real: bool, last: Array, eye: Array) -> None:
    """Follow the same defender; an imagined one falls back once the dribbler leaves his range."""
    eye[0], eye[1] = last[0], last[1]
    if real:
        least = 2.0
        for rank in range(len(defenders)):
            gap = length(defenders[rank, 0] - last[0], defenders[rank, 1] - last[1])
            if gap < least:
                least, eye[0], eye[1] = gap, defenders[rank, 0], defenders[rank, 1]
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
        view[BVX + axis] = (view[BX + axis] - last[BX + axis]) * physics.ball_decay
    ages[POS_AGE] = ages[BALL_POS_AGE] = 0
    ages[VEL_AGE] = ages[BALL_VEL_AGE] = 1
    if length(view[PVX], view[PVY]) > 0.2 * physics.player_decay:
        view[BODY] = bearing(view[PVX], view[PVY])
        ages[BODY_AGE], ages[FACE_AGE] = 0, NEVER


@kernel
def _watch(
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
    real = False
    for i in range(len(truths)):
        truth, draws, view, ages, eye = truths[i], all_draws[i], views[i], all_ages[i], eyes[i]
        first = aheads[i] == LEAD_IN
        if first:
            real = _place_observer(truths[i + LEAD_IN], defenders[rows[i]], draws, eye)
        else:
            _move_observer(truth, defenders[rows[i]], real, eyes[i - 1], eye)
            _reckon(views[i - 1], all_ages[i - 1], physics, view, ages)
            near = length(truth[PX] - eye[0], truth[PY] - eye[1]) < _FEEL_RANGE
            age = int(all_ages[i - 1, POS_AGE])
            if near and age == 0 and draws[5] < _FEEL_ONLY_CHANCE:
                _feel(truth, views[i - 1], eye, draws, physics, view, ages)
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
        if looks:
            x, y = polar(2.0 * _SELF_POSITION_ERROR * draws[8], 360.0 * draws[9])
            for at in (PX, BX):
                view[at] += x
                view[at + 1] += y
