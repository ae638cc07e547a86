"""What the adviser's networks read of a contest.

A contest is mirrored so that the defender stands at greater y than the ball, which halves what
there is to learn. Angles that go in or come out are mirrored with it.
"""

import math

from agent_bridge.model.advice import rules
from agent_bridge.model.advice.rules import DBODY, DVX, DVY, DX, DY
from dribblecast_jit import Array, helper
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BVX, BVY, BX, BY, PVX, PVY, PX, PY, length, polar


def _pairs(frame: str, *vectors: str) -> list[str]:
    return [f"{frame}.{vector}.{axis}" for vector in vectors for axis in "xy"]


NAMES = (
    *_pairs("pitch", "ball", "ball_from_him", "me_from_ball", "ball_pace", "his_body", "my_body"),
    *_pairs("him", "ball", "next_ball", "later_ball", "me", "ball_pace", "his_pace", "my_pace"),
    *_pairs("me", "ball", "next_ball", "soon_ball", "later_ball", "him", "ball_pace", "my_pace"),
    *_pairs("me", "his_body", "ball_way"),
    "ball_to_him", "next_ball_to_him", "ball_to_me", "him_to_me", "kickable", "ball_speed",
    "dash_rate", "decay", "inertia", "reach", "his_reach", "viewed", "supported", "mirrored",
)  # fmt: skip
"""In the order of `describe`. A pair begins with its frame: "him" is the dribbler's body, and
"me" the defender's.
"""

_NEAR = 3.0
"""Distances beyond about this many metres are shrunk, so that the near ones stand out."""
_SOON, _LATER = 3.0, 6.0


@helper
def mirror_of(contest: Array) -> float:
    """-1 if the contest is read mirrored, else 1."""
    return -1.0 if contest[DY] < contest[BY] else 1.0


@helper
def _shrunk(vector: complex) -> complex:
    return vector * (1.0 / (1.0 + length(vector.real, vector.imag) / _NEAR))


@helper
def _size(vector: complex) -> float:
    return length(vector.real, vector.imag)


@helper
def describe(contest: Array, physics: Physics, out: Array) -> None:
    """Write the values of `NAMES`."""
    mirror = mirror_of(contest)
    him, his_pace = complex(contest[PX], contest[PY]), complex(contest[PVX], contest[PVY])
    me, my_pace = complex(contest[DX], contest[DY]), complex(contest[DVX], contest[DVY])
    ball, pace = complex(contest[BX], contest[BY]), complex(contest[BVX], contest[BVY])
    x, y = polar(1.0, contest[BODY])
    his_body, to_his = complex(x, y), complex(x, -y)
    x, y = polar(1.0, contest[DBODY])
    my_body, to_mine = complex(x, y), complex(x, -y)
    kept = physics.ball_decay
    soon = ball + pace * ((1.0 - kept**_SOON) / (1.0 - kept))
    later = ball + pace * ((1.0 - kept**_LATER) / (1.0 - kept))
    next_from_him = ball + pace - him - his_pace

    vectors = (
        ball, _shrunk(ball - him), _shrunk(me - ball), pace, his_body, my_body,
        _shrunk(ball - him) * to_his, _shrunk(next_from_him) * to_his,
        _shrunk(later - him) * to_his, _shrunk(me - him) * to_his,
        pace * to_his, his_pace * to_his, my_pace * to_his,
        _shrunk(ball - me) * to_mine, _shrunk(ball + pace - me - my_pace) * to_mine,
        _shrunk(soon - me) * to_mine, _shrunk(later - me) * to_mine, _shrunk(him - me) * to_mine,
        pace * to_mine, my_pace * to_mine,
        his_body * to_mine, (ball - me) * to_mine * (1.0 / (_size(ball - me) + 0.01)),
    )  # fmt: skip
    for k in range(len(vectors)):
        out[2 * k], out[2 * k + 1] = vectors[k].real, mirror * vectors[k].imag
    numbers = (
        math.log(_size(ball - him) + 0.3), math.log(_size(next_from_him) + 0.3),
        math.log(_size(ball - me) + 0.3), math.log(_size(him - me) + 0.3),
        1.0 if _size(ball - him) <= contest[rules.HIS_REACH] else 0.0, _size(pace),
        1000.0 * contest[rules.DASH_RATE], contest[rules.DECAY], contest[rules.INERTIA],
        contest[rules.REACH], contest[rules.HIS_REACH], contest[rules.VIEWED],
        contest[rules.SUPPORTED], mirror,
    )  # fmt: skip
    for k in range(len(numbers)):
        out[2 * len(vectors) + k] = numbers[k]
