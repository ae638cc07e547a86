"""Recognising from a client's stream that its states do not mean what the model takes them to."""

import math

from agent_bridge.model.records import Record, record
from agent_bridge.model.tracking import is_dribbling
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance, clamp, reach
from logparse.physics.inverse import rounding_error
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    BODY,
    BX,
    FACE_AGE,
    KICK,
    PVX,
    PVY,
    PX,
    UNKNOWN,
    VEL_AGE,
    bearing,
    length,
    wrap,
)

FAULTS = ("radians", "attack_direction", "not_exact", "other_physics")
NO_FAULT, RADIANS, ATTACK_DIRECTION, NOT_EXACT, OTHER_PHYSICS = range(-1, len(FAULTS))

SIGNS = record(
    ("radians", "f8"),  # states in which he runs the way he would face if `body` were in radians
    ("retreat", "f8"),  # how much more he has lately run towards +x than towards -x
    ("misfits", "f8"),  # exact pairs that are no step of the simulator, less half of those that are
    ("other_decays", "f8"),  # the same for misfits that are such a step, but with another decay
    ("ball_decay", "f8"),  # the last such decay, or 0
    ("player_decay", "f8"),
    ("strange_kicks", "f8"),  # pushes on the ball that he could not have given, less his kicks
    ("fault", "i8"),  # an index into FAULTS, or NO_FAULT
)
"""Running evidence. Each count stops at zero, and at twice the level that makes it a fault."""

# Each level is well above the highest that any correct recording reaches.
_RADIANS_LEVEL = 6.0
_RETREAT_LEVEL = 40.0
_MISFIT_LEVEL = 8.0
_STRANGE_LEVEL = 10.0
_ANY_REACH = 1.8
"""A ball that is further from him is somebody else's, on any server."""
_DRIBBLE_CYCLES = 8.0
_RUNNING = 0.1
_FULL_CIRCLE = 2.0 * math.pi + 0.01
_ALIKE = 20.0


@helper
def _counted(count: float, change: float, level: float) -> float:
    return clamp(count + change, 0.0, 2.0 * level)


@helper
def _other_decay(before: Array, after: Array, at: int, low: float, high: float) -> float:
    """The factor that takes an object's step to its velocity, if there is one out of range."""
    x, y = after[at] - before[at], after[at + 1] - before[at + 1]
    step, slack = length(x, y), rounding_error(before, after)
    decay = (x * after[at + PVX] + y * after[at + PVY]) / (step * step + 1e-12)
    fits = length(decay * x - after[at + PVX], decay * y - after[at + PVY]) <= slack
    outside = max(low - decay, decay - high) * step > slack
    return float(decay) if fits and outside and 0.05 < decay < 0.995 else 0.0


@helper
def _check_physics(signs: Record, player: Record, physics: Physics) -> None:
    before, after, usual = player.before.query.state, player.now.query.state, physics.player_decay
    low, high = usual + physics.player_decay_delta_min, usual + physics.player_decay_delta_max
    ball = _other_decay(before, after, BX, physics.ball_decay, physics.ball_decay)
    own = _other_decay(before, after, PX, low, high)
    other = ball > 0.0 or own > 0.0
    fits = player.follows and not other
    signs.misfits = _counted(signs.misfits, -0.5 if fits else 1.0, _MISFIT_LEVEL)
    if fits:
        unexplained = player.now.last_action == UNKNOWN and player.now.struck > 1.0
        strange = unexplained and ball_distance(before) < _ANY_REACH
        change = 1.0 if strange else -0.25 if player.now.last_action == KICK else 0.0
        signs.strange_kicks = _counted(signs.strange_kicks, change, _STRANGE_LEVEL)
    else:
        signs.other_decays = _counted(signs.other_decays, 1.0 if other else -1.0, _MISFIT_LEVEL)
    if other:
        signs.ball_decay, signs.player_decay = ball, own


@helper
def check_conventions(signs: Record, player: Record, physics: Physics) -> None:
    """Weigh the latest query of a `FOLLOWED`, and set `signs.fault`."""
    query, before = player.now.query, player.before.query
    state = query.state
    speed = length(state[PVX], state[PVY])
    if math.fabs(state[BODY]) > _FULL_CIRCLE:
        signs.radians = -math.inf  # no angle in radians is so large
    elif speed > _RUNNING and signs.radians >= 0.0 and query.ages[FACE_AGE] == 0.0:
        heading = bearing(state[PVX], state[PVY])
        as_radians = math.fabs(wrap(heading - math.degrees(state[BODY]))) < _ALIKE
        as_degrees = math.fabs(wrap(heading - state[BODY])) < _ALIKE
        change = (1.0 if as_radians else 0.0) - (1.0 if as_degrees else 0.0)
        signs.radians = _counted(signs.radians, change, _RADIANS_LEVEL)
    # The opponent nearest the ball may be chasing one of ours, and then he rightly runs towards +x.
    has_ball = player.now.since_kick <= _DRIBBLE_CYCLES or ball_distance(state) <= reach(physics)
    if speed > _RUNNING and has_ball and query.ages[VEL_AGE] == 0.0:
        signs.retreat = _counted(signs.retreat, state[PVX] / speed, _RETREAT_LEVEL)
    if query.cycle == before.cycle + 1.0 and query.unum == before.unum and query.unum > 0.0:
        if query.exact and before.exact and is_dribbling(before):
            _check_physics(signs, player, physics)
        elif not query.exact:
            signs.misfits = _counted(signs.misfits, -0.5, _MISFIT_LEVEL)

    # A fault ends only once its count has fallen far, so that none flickers.
    low = 1.0 if signs.fault == NO_FAULT else 0.25
    if signs.radians >= low * _RADIANS_LEVEL:
        signs.fault = RADIANS
    elif signs.misfits >= low * _MISFIT_LEVEL:
        signs.fault = OTHER_PHYSICS if signs.other_decays > _MISFIT_LEVEL / 2 else NOT_EXACT
    elif signs.strange_kicks >= low * _STRANGE_LEVEL:
        signs.fault = OTHER_PHYSICS
    else:
        signs.fault = ATTACK_DIRECTION if signs.retreat >= low * _RETREAT_LEVEL else NO_FAULT


def explain_fault(signs: Record) -> dict[str, str]:
    """The `warning` for signs that show a fault."""
    physics = "the ball is kicked harder, or from further away, than the model's physics allows"
    if signs["other_decays"] > _MISFIT_LEVEL / 2:
        name = "ball_decay" if signs["ball_decay"] else "player_decay"
        physics = f"the states move with a {name} of {signs[name]:.2f}, which is not the model's"
    causes = (
        "the body angle seems to be in radians; send degrees",
        "the dribbler seems to attack +x; turn the states by 180 degrees, so that he attacks -x",
        "these states are sent as exact, but do not move as the simulator moves them; leave exact "
        "out for a player's own view, and round to no fewer than two decimals",
        f"{physics}; train a model on logs of this server",
    )
    message = f"{causes[signs['fault']]}. Nothing is learned from this client meanwhile."
    return {"code": FAULTS[signs["fault"]], "message": message}
