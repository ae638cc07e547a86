"""One dribbler against one defender, as the trainer of rcssserver.

The duel follows NeuroHassle, by Gabel, Riedmiller and Trost.
"""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.client import Client
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.intervals import Share
from agent_bridge.lab.connection import Figure, Player, Shirt, Sight, Trainer
from agent_bridge.model.advice import rules
from agent_bridge.model.advice.rules import DASH_RATE, DBODY, DUEL_CYCLES, DUEL_METRES, DX, DY
from dribblecast_jit import Array
from logparse.physics.parameters import make_physics
from logparse.physics.state import BODY, BX, BY, PX, PY, wrap

OWN_TEAM = "dribblecast"
_KICKED_SPEED = 0.1
_PLACING_TRIES = 100
_LOOKING_CYCLES = 8
"""For how long a team's defender is held at the start: after a move he must find the ball anew."""
_PATIENCE_MS = 1000.0
_IDLE_DUELS = 5

Advice = Mapping[str, Any]
Advise = Callable[[Array, int, int], Advice | None]
"""From a contest, the cycle and the dribbler's number to a reply's `advice`."""


class Duel(NamedTuple):
    """How one duel went."""

    worth: float
    contests: Array
    """One for each cycle."""
    bystanders: int
    """How many other players were on the pitch."""


class Won(NamedTuple):
    """A share of duels won, with its 95% interval."""

    won: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.won:.1%} (95% interval {self.low:.1%} to {self.high:.1%})"


def share_won(worths: Sequence[float]) -> Won:
    """The mean worth with Wilson's interval, which is on the safe side for worths from 0 to 1.

    >>> print(share_won([1.0, 0.9, 0.0, 1.0] * 50))
    72.5% (95% interval 65.9% to 78.2%)
    """
    count = len(worths)
    return Won(float(np.mean(worths)), *Share(round(sum(worths)), count, count).interval())


class SidecarAdvice:
    """An `Advise` that asks a sidecar, and counts the cycles in which it gave no answer."""

    def __init__(self, client: Client, deadline_ms: float) -> None:
        self._client, self._deadline_ms = client, deadline_ms
        self.unanswered = 0

    def __call__(self, contest: Array, cycle: int, unum: int) -> Advice | None:
        reply = self._client.predict(
            contest[:DX].tolist(), defender=contest[DX:DASH_RATE].tolist(), exact=True, cycle=cycle,
            unum=unum, learn=False, deadline_ms=self._deadline_ms, timeout_ms=_PATIENCE_MS,
        )  # fmt: skip
        if reply is not None:
            if reply.get("warning", {}).get("code") == "no_advice":
                raise DribblecastError(reply["warning"]["message"])
            return reply.get("advice")
        error = self._client.last_error or {}
        if error.get("code") not in ("late", "timeout"):
            raise DribblecastError(f"the sidecar gave no advice: {error.get('message')}")
        self.unanswered += 1
        return None


class Obedient(NamedTuple):
    """The built-in defender. He sees what the trainer sees, and stands still without advice."""

    player: Player
    advise: Advise


def command_for(advice: Advice | None) -> str:
    """Advice in the simulator's words.

    >>> command_for({"command": "dash", "power": 100.0, "direction": -45.0, "chance": 0.7})
    '(dash 100.0 -45.0)'
    """
    if advice is None:
        return ""
    values = (f"{advice[key]:.1f}" for key in ("power", "direction", "moment") if key in advice)
    return f"({advice['command']} {' '.join(values)})"


class Referee:
    """Starts and judges duels between two players on a running server."""

    def __init__(self, trainer: Trainer, dribbler: Shirt, defender: Shirt | Obedient) -> None:
        self._trainer, self._dribbler = trainer, dribbler
        self._obedient = defender if isinstance(defender, Obedient) else None
        self._defender = defender.player.shirt if isinstance(defender, Obedient) else defender
        self._sign = -trainer.attack_of(dribbler.team)
        """Turns the server's frame into the defender's, and back."""
        if trainer.attack_of(self._defender.team) != self._sign:
            raise DribblecastError("the dribbler and the defender must be of different teams")
        self._physics = make_physics()[0]

    def duels(self, count: int, rng: np.random.Generator) -> Generator[Duel, None, None]:
        """Play so many, each from a new random start.

        The server leaves a crashed player on the pitch, where he would lose every duel.
        """
        with self._trainer.watching():
            self._next()
            idle = 0
            for _ in range(count):
                duel = self._play(rules.duel_starts(1, rng)[0])
                idle = 0 if np.ptp(duel.contests[:, :DX], axis=0).any() else idle + 1
                if idle == min(count, _IDLE_DUELS):
                    team, unum = self._dribbler
                    raise DribblecastError(
                        f"number {unum} of {team} no longer moves or kicks; has he crashed?"
                    )
                yield duel

    def _play(self, start: Array) -> Duel:
        sight, contests = self._place(start), []
        while True:
            contests.append(contest := self._contest(sight))
            worth = rules.worth(contest, self._physics)
            if worth or contest[BX] < start[PX] - DUEL_METRES or len(contests) >= DUEL_CYCLES:
                return Duel(float(worth), np.array(contests), len(sight.players) - 2)
            advice = None
            if self._obedient:
                advice = self._obedient.advise(contest, sight.cycle, self._dribbler.unum)
            sight = self._next(command_for(advice))

    def _place(self, start: Array) -> Sight:
        """Players choose a command before they see the move, so a kick or tackle can spoil it."""
        at, half_turn = self._sign * start, 90.0 * (1 - self._sign)
        players = {
            self._dribbler: Figure(at[PX], at[PY], 0, 0, wrap(start[BODY] + half_turn)),
            self._defender: Figure(at[DX], at[DY], 0, 0, wrap(start[DBODY] + half_turn)),
        }
        held = 0 if self._obedient else _LOOKING_CYCLES
        for cycle in range(_PLACING_TRIES):
            self._trainer.place(players, at[BX], at[BY])
            sight = self._next()
            ball_gap = math.dist(sight.ball[:2], at[[BX, BY]])
            kicked = math.hypot(*sight.ball[2:]) > _KICKED_SPEED or ball_gap > 1.0
            frozen = any(sight.player(shirt).frozen for shirt in players)
            if cycle >= held and not kicked and not frozen:
                return sight
        raise DribblecastError(
            f"the ball or a player did not come to rest in {_PLACING_TRIES} tries"
        )

    def _next(self, command: str = "") -> Sight:
        if self._obedient:
            self._obedient.player.act(command)
        return self._trainer.next_sight()

    def _contest(self, sight: Sight) -> Array:
        him, me = sight.player(self._dribbler), sight.player(self._defender)
        state = [*him[:2], *sight.ball[:2], *him[2:4], *sight.ball[2:], 0.0]
        contest = rules.make_contests(self._sign * np.array(state), self._sign * np.array(me[:5]))
        contest[[BODY, DBODY]] = wrap(np.array([him.body, me.body]) + 90.0 * (1 - self._sign))
        return contest
