"""How a contest moves on by one cycle, by the forward physics."""

from agent_bridge.model.advice.rules import DASH_RATE, DBODY, DECAY, DVX, DVY, DX, DY, INERTIA
from dribblecast_jit import Array, helper
from logparse.physics.forward import motion
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BVX, BVY, DASH, PVX, PVY, length, wrap


@helper
def move_defender(
    contest: Array, command: int, power: float, angle: float, physics: Physics, scratch: Array
) -> None:
    """Carry out the defender's dash or turn in place, free of noise. `scratch` holds a state."""
    scratch[PVX], scratch[PVY], scratch[BODY] = contest[DVX], contest[DVY], contest[DBODY]
    scratch[BVX] = scratch[BVY] = 0.0
    # His type enters as the power or moment that would move a player of `physics` alike.
    if command == DASH:
        power *= contest[DASH_RATE] / physics.dash_power_rate
    else:
        speed = length(contest[DVX], contest[DVY])
        angle *= (1.0 + physics.inertia_moment * speed) / (1.0 + contest[INERTIA] * speed)
    x, y, _, _, rotation = motion(scratch, command, power, angle, physics)
    contest[DX], contest[DY] = contest[DX] + x, contest[DY] + y
    contest[DVX], contest[DVY] = x * contest[DECAY], y * contest[DECAY]
    contest[DBODY] = wrap(contest[DBODY] + rotation)
