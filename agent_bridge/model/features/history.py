"""Features of his last few cycles. Only exact states show his commands' parameters."""

import math

from agent_bridge.model.features.blocks import Frame, block, or_zero, soft_sign
from agent_bridge.model.records import Record
from dribblecast_jit import helper
from logparse.physics.parameters import Physics
from logparse.physics.state import DASH, KICK, TURN

HISTORY = block("""
    streamed paired steps last_kick last_dash last_turn earlier_kick earlier_dash earlier_turn
    kick_known since_kick kick_distance rotation abs_rotation pushed struck
""")
COMMANDS = block("""
    last_power last_angle abs_last_angle decay kick_power kick_angle kicks_in_a_row dashes_in_a_row
""")


@helper
def write_history(track: Record, frame: Frame, out: Record) -> None:
    """Write a `HISTORY`."""
    out.streamed = track.query.cycle >= 0.0 and track.query.unum > 0.0
    out.paired = track.steps > 0.0
    out.steps = soft_sign(track.steps, 4.0)
    out.last_kick = track.last_action == KICK
    out.last_dash = track.last_action == DASH
    out.last_turn = track.last_action == TURN
    out.earlier_kick = track.earlier_action == KICK
    out.earlier_dash = track.earlier_action == DASH
    out.earlier_turn = track.earlier_action == TURN
    out.kick_known = track.since_kick >= 0.0
    out.since_kick = soft_sign(or_zero(track.since_kick), 4.0)
    out.kick_distance = min(track.kick_distance, 2.0)
    out.rotation = soft_sign(track.rotation * frame[2], 30.0)
    out.abs_rotation = math.fabs(out.rotation)
    out.pushed = soft_sign(track.pushed, 2.0)
    out.struck = soft_sign(track.struck, 2.0)


@helper
def write_commands(track: Record, frame: Frame, physics: Physics, out: Record) -> None:
    """Write a `COMMANDS`."""
    out.last_power = min(or_zero(track.last_power) / physics.maxpower, 1.5)
    out.last_angle = or_zero(track.last_angle) * frame[2] / 180.0
    out.abs_last_angle = math.fabs(out.last_angle)
    out.decay = track.decay - physics.player_decay
    out.kick_power = or_zero(track.kick_power) / physics.maxpower
    out.kick_angle = math.fabs(or_zero(track.kick_angle)) / 180.0
    out.kicks_in_a_row = soft_sign(track.repeats * (track.last_action == KICK), 2.0)
    out.dashes_in_a_row = soft_sign(track.repeats * (track.last_action == DASH), 4.0)
