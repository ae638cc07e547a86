"""One client's stream of states, and the lessons in it."""

import functools
from collections import deque
from typing import Any

import numpy as np

from agent_bridge.model.conventions import FAULTS, NO_FAULT, SIGNS, check_conventions, explain_fault
from agent_bridge.model.forecast.sequels import Chronicle
from agent_bridge.model.jit import kernel
from agent_bridge.model.queries import is_possible
from agent_bridge.model.records import LESSON, QUERY, TRACK, Record, blank
from agent_bridge.model.sighting import can_be_labelled
from agent_bridge.model.tracking import follow, is_dribbling, new_players
from bg_core.simd import copy_record
from dribblecast_jit import Array, entry_point, helper
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS, BVX, BVY, UNKNOWN

OUTCOMES = (
    *ACTIONS, "no_cycle", "no_number", "repeated", "gap", "relocated", "not_on_the_ball",
    "stale_view", "unclear", *FAULTS,
)  # fmt: skip
"""What a state taught: the action ahead of it, or else why it taught nothing."""
(
    NO_CYCLE, NO_NUMBER, REPEATED, GAP, RELOCATED, NOT_ON_THE_BALL, STALE_VIEW, UNCLEAR,
    FIRST_FAULT,
) = range(len(ACTIONS), len(ACTIONS) + 9)  # fmt: skip
INVALID = -1
_REVOCABLE_LESSONS = 2000
_BLANK_LESSON = blank(LESSON)


class Session:
    """One client's recent states, with each number followed apart. It fits any model.

    >>> from agent_bridge.model import OpponentModel
    >>> model, session = OpponentModel.untrained(), Session()
    >>> for cycle, body in enumerate([180, 120]):
    ...     state = [10, 5, 8, 5, 0, 0, 0, 0, body]
    ...     answer = model.predict(state, exact=True, session=session, cycle=cycle, unum=9)
    >>> session.previous_action, session.warning
    ('turn', None)
    """

    __slots__ = (
        "chronicle",
        "lesson",
        "outcome",
        "players",
        "signs",
        "taught",
        "track",
        "unlearned",
    )

    def __init__(self) -> None:
        self.players, self.signs = new_players(), np.zeros(1, SIGNS)
        self.signs["fault"] = NO_FAULT
        self.track = np.zeros(1, TRACK)
        """That of the last state."""
        self.outcome = NO_CYCLE
        """Of the last state, as an index into `OUTCOMES`."""
        self.lesson = _BLANK_LESSON.copy()
        self.unlearned = False
        """Whether `lesson` holds the step ahead of the last state, and no model has taken it."""
        self.taught: deque[bytes] = deque(maxlen=_REVOCABLE_LESSONS)
        """The identities of its latest lessons, which are taken back if it shows a fault."""
        self.chronicle: Chronicle | None = None
        """Its states of the last few seconds, from which sequels are learned."""

    def take_in(self, query: Array, physics: Array) -> None:
        """Move on by an array of one `QUERY`, and set `outcome`, which may be `INVALID`."""
        arrays = self.players, self.signs, physics, self.track, self.lesson
        self.outcome = outcome = compiled_observe()(query, *arrays)
        self.unlearned = 0 <= outcome < NO_CYCLE

    def label(self, action: int) -> None:
        """Make a lesson of the last state and what he did next, if he was on the ball."""
        if self.outcome >= FIRST_FAULT:
            return
        self.unlearned = is_dribbling(self.track["query"].view(np.recarray)[0])
        self.outcome = action if self.unlearned else NOT_ON_THE_BALL
        self.lesson[:] = _BLANK_LESSON
        self.lesson["track"], self.lesson["action"] = self.track, action

    @property
    def previous_action(self) -> str | None:
        """What the dribbler did ahead of the last state, if that is clear."""
        return ACTIONS[self.outcome] if 0 <= self.outcome < len(ACTIONS) else None

    @property
    def warning(self) -> dict[str, str] | None:
        """`code` and `message`, while the stream shows a wrong convention or other physics."""
        return explain_fault(self.signs[0]) if self.outcome >= FIRST_FAULT else None


@helper
def _outcome(player: Record) -> int:
    query, before = player.now.query, player.before.query
    if not query.cycle >= 0.0:
        return NO_CYCLE
    if not query.unum > 0.0:
        return NO_NUMBER
    if player.taught:
        return REPEATED
    if query.cycle != before.cycle + 1.0 or query.exact != before.exact:
        return GAP
    if not player.follows:
        return RELOCATED
    if not is_dribbling(before):
        return NOT_ON_THE_BALL
    if player.now.last_action != UNKNOWN:
        return int(player.now.last_action)
    return UNCLEAR if query.exact or can_be_labelled(before, query) else STALE_VIEW


@kernel
def observe(
    query: Array, players: Array, signs: Array, physics: Array, track: Array, lesson: Array
) -> int:
    """Take in a query, and write its track. Returns `INVALID`, or its index into `OUTCOMES`.

    Where that is an action, it writes the lesson too.
    """
    if not is_possible(query[0]):
        return INVALID
    player = follow(players, query[0], physics[0])
    copy_record(track[0], player.now)
    if not player.repeated:
        check_conventions(signs[0], player, physics[0])
    outcome = _outcome(player) if signs[0].fault == NO_FAULT else FIRST_FAULT + signs[0].fault
    if outcome < len(ACTIONS):
        player.taught, new, after = True, lesson[0], player.now
        copy_record(new.track, player.before)
        new.action, new.power, new.angle = outcome, after.last_power, after.last_angle
        new.ball_step[0] = after.query.state[BVX] / physics[0].ball_decay
        new.ball_step[1] = after.query.state[BVY] / physics[0].ball_decay
    return outcome


@functools.cache
def compiled_observe() -> Any:
    """`observe`, compiled or loaded when it is first needed."""
    one = Session()
    arrays = one.players, one.signs, make_physics(), one.track, one.lesson
    return entry_point(observe, blank(QUERY), *arrays)
