"""One dribbler's recent past: pairing his consecutive states, and what he did between them."""

import math

from agent_bridge.model.estimation import estimate_state, guess_ages
from agent_bridge.model.records import QUERY, TEAM_SIZE, TRACK, Record, blank, record
from agent_bridge.model.sighting import is_jump, label_views, surprises
from bg_core.simd import copy_into, copy_record
from dribblecast_jit import Array, helper
from logparse.physics.forward import ball_distance
from logparse.physics.inverse import ALONE, FREE, RELOCATED, trace
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    AGES,
    BALL_POS_AGE,
    BODY,
    KICK,
    MAX_DRIBBLE_DISTANCE,
    NEVER,
    POS_AGE,
    PVX,
    PVY,
    UNKNOWN,
    length,
    wrap,
)

FOLLOWED = record(
    ("follows", "?"),  # whether `now` is one undisturbed step after `before`
    ("repeated", "?"),  # whether the client had asked about this cycle already
    ("taught", "?"),  # whether the step has given its lesson
    ("now", TRACK),
    ("before", TRACK),  # as it was ahead of `now.query`, which is what a lesson is made of
    ("incoming", QUERY),  # room to complete a query in
)
"""What one client has told of one number."""

_REMEMBERED_GAP = 3.0
_STALE_AGE = 30.0
_ROUNDING = 0.02
_BLANK = blank(FOLLOWED, TEAM_SIZE + 1)


def new_players() -> Array:
    """Room to follow each number apart. Place 0 is for a dribbler whose number is unknown."""
    return _BLANK.view("u1").copy().view(FOLLOWED)


@helper
def is_dribbling(query: Record) -> bool:
    """Whether a track's query looks like a player on the ball."""
    age = max(query.ages[POS_AGE], query.ages[BALL_POS_AGE])
    near = ball_distance(query.state) <= MAX_DRIBBLE_DISTANCE + _ROUNDING
    return bool(near and (query.exact or age < _STALE_AGE))


@helper
def _forget(track: Record, physics: Physics) -> None:
    track.last_action = track.earlier_action = UNKNOWN
    track.last_power = track.last_angle = track.since_kick = math.nan
    track.kick_power = track.kick_angle = track.kick_distance = track.repeats = 0.0
    track.decay = physics.player_decay


@helper
def _complete(query: Record, last: Record, follows: bool, physics: Physics) -> None:
    if math.isnan(query.observer[0]):
        query.observer[0], query.observer[1] = query.defender[0], query.defender[1]
    if math.isnan(query.ages[0]):
        guess_ages(query, last, follows and not query.exact, physics)
    for k in range(AGES):
        query.ages[k] = min(query.ages[k], float(NEVER))


@helper
def _advance(track: Record, query: Record, physics: Physics) -> bool:
    """Take in the next query. Returns whether it follows on from the last.

    A gap, a stopped clock, an unknown number and a relocation all break the pairing.
    """
    last = track.query
    elapsed = query.cycle - last.cycle
    same = query.unum == last.unum and query.unum > 0.0 and query.exact == last.exact
    follows = same and elapsed == 1.0
    action, power, angle = UNKNOWN, math.nan, math.nan
    _complete(query, last, follows, physics)
    if follows and query.exact:
        player, ball, action, power, angle, decay = trace(last.state, query.state, physics, ALONE)
        follows = player != RELOCATED and ball != RELOCATED
        if player == FREE and length(query.state[PVX], query.state[PVY]) > 0.02:
            track.decay = decay
    elif follows:
        follows = not is_jump(last, query, physics)
        action = label_views(last, query, physics)

    if follows:
        track.steps += 1.0
        track.repeats = track.repeats + 1.0 if action == track.last_action else 1.0
        track.earlier_action, track.last_action = track.last_action, action
        track.last_power, track.last_angle = power, angle
        track.pushed, track.struck = surprises(last, query, physics)
        track.rotation = wrap(query.state[BODY] - last.state[BODY])
        track.since_kick += 1.0
        if action == KICK:
            track.since_kick, track.kick_distance = 0.0, ball_distance(track.estimate)
            track.kick_power, track.kick_angle = power, angle
    else:
        track.steps = track.pushed = track.struck = track.rotation = 0.0
        if same and 1.0 <= elapsed <= _REMEMBERED_GAP:  # his plan may well outlast a short gap
            track.since_kick += elapsed
        else:
            _forget(track, physics)
    if query.exact:
        copy_into(track.estimate, query.state)
    else:
        estimate_state(track, query, follows, physics)
    copy_record(track.query, query)
    return bool(follows)


@helper
def follow(players: Array, query: Record, physics: Physics) -> Record:
    """Move the track of the query's number on, and return his `FOLLOWED`.

    A second query about one cycle takes the place of the first, so the history stays.
    """
    numbered = query.cycle >= 0.0 and 1.0 <= query.unum <= TEAM_SIZE
    player = players[int(query.unum) if numbered else 0]
    player.repeated = numbered and query.cycle == player.now.query.cycle
    if player.repeated:
        copy_record(player.now, player.before)
    else:
        copy_record(player.before, player.now)
        player.taught = False
    copy_record(player.incoming, query)
    if not numbered:  # it stands alone
        player.now.query.cycle = math.nan
    player.follows = _advance(player.now, player.incoming, physics)
    return player
