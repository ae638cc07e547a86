"""What recordings change in an adviser, and what they leave alone."""

import numpy as np

from agent_bridge.model.advice.adviser import Adviser
from agent_bridge.model.advice.rules import SUPPORTED
from agent_bridge.model.network import Network
from agent_bridge.training.advice.dribbler import (
    Commands,
    commands_in,
    fit_dribbler,
    new_dribbler,
    surprise,
)
from agent_bridge.training.advice.response import fit_response, new_response
from agent_bridge.training.fitting import Schedule
from logparse import Dataset
from logparse.physics.parameters import Physics, make_physics

LEAST_DUEL_ROWS = 10_000
"""About 700 duels. A response to fewer exploits the gaps in what they show."""
LEAST_MATCH_ROWS = 2_000
_HELD_OUT = 0.1
_LEAST_GAIN = 0.05
"""In nats a row: by how much better a dribbler must foresee held-out rows to replace the old."""
_BATCH = 256
_DUEL_PASSES, _MATCH_PASSES, _MOST_STEPS = 20, 8, 30_000
_ROWS_A_ROUND, _MOST_ROUNDS = 600, 600
_NEW_RATE, _TUNING_RATE = 2e-3, 1e-3


def train_adviser(
    dataset: Dataset, base: Adviser | None, effort: float, rng: np.random.Generator
) -> Adviser | None:
    """`base`, improved by whatever the rows show of the dribbler against a defender.

    Match rows tune how he dribbles in matches, which the look ahead draws on. Only duels change
    the response: one that is fitted to match rows alone wins in imagination, and loses on the
    server. So without a base, and without enough duels, there is no adviser.
    `effort` scales the time taken.
    """
    if np.isfinite(dataset["d1body"]).sum() < LEAST_MATCH_ROWS:
        return base
    physics = make_physics(dataset.main_physics())[0]
    rows = commands_in(dataset, physics)
    supported = rows.contests[:, SUPPORTED] > 0
    duels, matches = rows.take(~supported), rows.take(supported)
    enough_duels = len(duels.actions) >= LEAST_DUEL_ROWS
    if base is None:
        if not enough_duels:
            return None
        schedule = _schedule(duels, _DUEL_PASSES * effort, 1.5 * _NEW_RATE, noise=0.0)
        lone = fit_dribbler(new_dribbler(duels, physics, rng), duels, schedule, physics, rng)
        adviser = Adviser(lone, lone, new_response(physics, rng))
    elif enough_duels:
        schedule = _schedule(duels, _DUEL_PASSES * effort, _TUNING_RATE, noise=0.0)
        adviser = base._replace(lone=_tuned(base.lone, duels, schedule, physics, rng))
    else:
        adviser = base

    if len(matches.actions) >= LEAST_MATCH_ROWS:
        rate = _TUNING_RATE if base else _NEW_RATE
        schedule = _schedule(matches, _MATCH_PASSES * effort, rate, noise=0.03)
        tuned = _tuned(adviser.supported, matches, schedule, physics, rng)
        adviser = adviser._replace(supported=tuned)
    if base and adviser.lone is base.lone:
        return adviser
    rounds = max(1, round(effort * min(len(duels.actions) / _ROWS_A_ROUND, _MOST_ROUNDS)))
    rate = _TUNING_RATE / 2 if base else _NEW_RATE
    return fit_response(adviser, rows, rounds, rate, physics, rng)


def _schedule(rows: Commands, passes: float, rate: float, noise: float) -> Schedule:
    steps = min(int(passes * len(rows.actions) / _BATCH) + 1, _MOST_STEPS)
    return Schedule(steps, _BATCH, rate, noise, decay=0.05)


def _tuned(
    network: Network, rows: Commands, schedule: Schedule, physics: Physics, rng: np.random.Generator
) -> Network:
    """The network fitted to the rows, unless that foresees the last of them no better."""
    held = np.arange(len(rows.actions)) >= (1 - _HELD_OUT) * len(rows.actions)
    tuned = fit_dribbler(network, rows.take(~held), schedule, physics, rng)
    before, after = (surprise(each, rows.take(held), physics) for each in (network, tuned))
    return tuned if after < before - _LEAST_GAIN else network
