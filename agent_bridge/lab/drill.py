"""The data collection of Gabel and Sommer, section 4.1, as the trainer of rcssserver."""

import math
import random
from collections.abc import Callable

from agent_bridge.lab.connection import Figure, Shirt, Trainer

EPISODE_CYCLES = 20
_LOST_BEYOND = 5.0
_BALL_DISTANCE = (0.45, 0.9)
_START_X, _START_Y = (-45.0, 25.0), (-27.0, 27.0)
"""For a dribbler who attacks +x: room for 20 cycles, short of shooting range."""
_PITCH = (52.0, 33.5)


def run_drill(
    trainer: Trainer,
    team: str,
    unum: int,
    cycles: int,
    rng: random.Random,
    tick: Callable[[], object],
) -> int:
    """Place the dribbler and the ball anew every 20 cycles, or when he loses it.

    Returns how often.
    """
    dribbler, attack = Shirt(team, unum), trainer.attack_of(team)
    episodes, age = 0, EPISODE_CYCLES
    with trainer.watching():
        for _ in range(cycles):
            sight = trainer.next_sight()
            player, ball = sight.player(dribbler), sight.ball
            age += 1
            lost = (
                math.dist(player[:2], ball[:2]) > _LOST_BEYOND
                or abs(ball[0]) > _PITCH[0]
                or abs(ball[1]) > _PITCH[1]
            )
            if age > EPISODE_CYCLES or (lost and age > 1):
                _place(trainer, dribbler, attack, rng)
                episodes, age = episodes + 1, 0
            tick()
    return episodes


def _place(trainer: Trainer, dribbler: Shirt, attack: int, rng: random.Random) -> None:
    x, y, body = attack * rng.uniform(*_START_X), rng.uniform(*_START_Y), rng.uniform(-180, 180)
    gap, angle = rng.uniform(*_BALL_DISTANCE), rng.uniform(-math.pi, math.pi)
    ball = x + gap * math.cos(angle), y + gap * math.sin(angle)
    trainer.place({dribbler: Figure(x, y, 0.0, 0.0, body)}, *ball)
