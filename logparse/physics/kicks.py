"""What a kick is for: to keep the ball, to pass it, or to shoot."""

from dribblecast_jit import helper
from logparse.physics.state import GOAL_HALF_WIDTH, PITCH_HALF_LENGTH, length

KINDS = ("keep", "pass", "shot")
KEEP, PASS, SHOT = range(3)
PASS_SPEED = 1.4
"""A ball that rolls on at this speed was played away, whoever gets it."""

_SHOT_RANGE = 30.0
_SHOT_HALF_WIDTH = GOAL_HALF_WIDTH + 1.0


@helper
def kind_of_release(x: float, y: float, vx: float, vy: float, decay: float, received: bool) -> int:
    """Which of `KINDS` a releasing kick was, by the ball just after it.

    A soft touch that no team-mate received was meant to keep the ball.
    """
    if received:
        return PASS
    ahead = max(x + PITCH_HALF_LENGTH, 0.0)
    reaches_the_line = ahead < _SHOT_RANGE and -vx > ahead * max(1.0 - decay, 0.0)
    if reaches_the_line and abs(y - ahead * vy / vx) < _SHOT_HALF_WIDTH:
        return SHOT
    return PASS if length(vx, vy) >= PASS_SPEED else KEEP
