"""What a defender's world model would have said about the dribbler and the scene."""

from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.sensing import DRAWS, LEAD_IN, watch
from logparse.datasets.simulated_scenes import watch_players
from logparse.physics.parameters import Physics, make_physics
from logparse.physics.state import AGES, BODY, BVX, BX, KICK, POS_AGE, PVX, PX  # fmt: skip

_REACH_KNOWN_CHANCE = 0.9
_KICK_MISSED_CHANCE = 0.015


class Views(NamedTuple):
    """A defender's estimates, cycle by cycle."""

    states: Array
    ages: Array
    observers: Array
    cycles: Array
    unums: Array
    rows: Array
    """The dataset row that each view is a view of, or -1."""
    kicked: Array
    """Whether he was seen to have kicked in the cycle before."""
    reach: Array
    """His kickable distance, or NaN."""
    teammates: Array
    """(views, 11, 4): x, y, unum and age of the observer's side without him, padded with NaN."""
    opponents: Array
    """The same of the dribbler's side, without the dribbler."""


def simulate_views(dataset: Dataset, rng: np.random.Generator) -> Views:
    """One pass over a dataset, each run of rows watched by a random defender within 15 m.

    Where there is none, as in a drill, an observer is placed at random, and may chase the ball.
    """
    physics = make_physics(dataset.main_physics())[0]
    cycle, unum = dataset["cycle"].astype(np.int64), dataset["unum"]
    starts = dataset.run_starts()
    rows = np.repeat(np.arange(len(dataset)), 1 + LEAD_IN * starts)
    ahead = np.searchsorted(rows, rows, side="right") - 1 - np.arange(len(rows))
    truth = rewound(dataset.states[rows], ahead, physics)
    states, ages = np.empty_like(truth), np.empty((len(rows), AGES))
    observers = np.empty((len(rows), 2))
    draws = rng.random((len(rows), DRAWS))
    watch(truth, dataset.defenders, rows, ahead, draws, physics, states, ages, observers)
    just_kicked = ~starts & np.roll(dataset.actions == KICK, 1)
    noticed = (ages[:, POS_AGE] == 0) & (rng.random(len(rows)) > _KICK_MISSED_CHANCE)
    type_known = (rng.random(len(dataset) + 1) < _REACH_KNOWN_CHANCE)[np.cumsum(starts)]
    return Views(
        states,
        ages,
        observers,
        cycle[rows] - ahead,
        unum[rows],
        np.where(ahead, -1, rows),
        just_kicked[rows] & noticed,
        np.where(type_known, dataset["reach"], np.nan)[rows],
        watch_players(dataset["teammates"], rows, observers, rng),
        watch_players(dataset["opponents"], rows, observers, rng),
    )


def rewound(states: Array, cycles: Array, physics: Physics) -> Array:
    """Earlier states, had the player run at a steady pace and the ball rolled."""
    growth = (physics.ball_decay**-cycles)[:, None]
    states[:, PX:BX] -= states[:, PVX:BVX] * (cycles / physics.player_decay)[:, None]
    states[:, BX:PVX] -= states[:, BVX:BODY] * (growth - 1) / max(1 - physics.ball_decay, 1e-6)
    states[:, BVX:BODY] *= growth
    return states
