"""A defence for teams on Pyrus2D. Copy this one file into your team, beside the client.

    if defend(sidecar, agent):
        return True

Each player decides alone, from his own world model, whether he is the one to contest the ball.
It imports nothing of Pyrus2D or dribblecast, and follows the same rules as `librcsc.hpp`.
Places are complex numbers here, in the frame where the opponent attacks -x.
"""

from __future__ import annotations

import cmath
import math
from typing import Any

# Distances are in metres, and ages in cycles.
_DRIBBLE_RANGE = 5.0
_PASS_SPEED = 0.5
"""A ball that comes at an opponent faster is not his yet."""
_CONTEST_RANGE, _ASK_RANGE, _COVER_RANGE = 15.0, 25.0, 8.0
_BLOCK_AHEAD = 3.0
"""The contester is the one nearest to this far before the ball."""
_LIKELY_RECEIVER = 0.1
_COVER_LANE, _COVER_GOAL_SIDE, _ARRIVED, _ON_COURSE = 1.0, 0.7, 0.7, 20.0
_FRESH_AGE, _KNOWN_AGE, _OLDEST_AGE, _TEAM_SIZE, _HORIZON = 5, 10, 30, 11, 5
_OUR_GOAL, _FULL_POWER, _MOST_NECK, _LEAN = complex(-52.5, 0.0), 100.0, 90.0, 15.0


def _wrap(degrees: float) -> float:
    return (degrees + 180.0) % 360.0 - 180.0


def _bearing(vector: complex) -> float:
    return math.degrees(cmath.phase(vector))


def _within(limit: float, value: float) -> float:
    return max(-limit, min(limit, value))


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 0j


def _numbers(*vectors: complex) -> list[float]:
    return [part for vector in vectors for part in (vector.real, vector.imag)]


class _Pitch:
    """An agent's world model. With fullstate, Pyrus2D leaves the right side's unturned."""

    def __init__(self, agent: Any) -> None:
        self.wm = wm = agent.world()
        self.me, self.ball = wm.self(), wm.ball()
        self.exact = wm is not agent.real_world()
        self.sign = -1 if self.exact and wm.our_side().name == "RIGHT" else 1

    def place(self, thing: Any) -> complex:
        return self.sign * complex(thing.pos().x(), thing.pos().y())

    def pace(self, thing: Any) -> complex:
        return self.sign * complex(thing.vel().x(), thing.vel().y())

    def next_place(self, thing: Any) -> complex:
        return self.place(thing) + self.pace(thing)

    def body(self, player: Any) -> float:
        return _wrap(player.body().degree() + 90.0 * (1 - self.sign))

    def listed(self, players: Any, but: Any = None) -> list[list[float]]:
        known = [p for p in players if p is not but and _is_known(p, _OLDEST_AGE - 1)]
        known.sort(key=lambda p: p.pos_count())
        del known[_TEAM_SIZE - 1 :]
        return [[*_numbers(self.place(p)), p.unum(), p.pos_count()] for p in known]

    def nearest_of_ours(self, point: complex, but: Any = None) -> Any:
        free = [
            p
            for p in (self.me, *self.wm.teammates())
            if p is not but and _is_known(p, _KNOWN_AGE) and not (p.goalie() or p.is_tackling())
        ]
        return min(free, key=lambda p: abs(self.place(p) - point), default=None)

    def contester(self) -> Any:
        ball = self.place(self.ball)
        return self.nearest_of_ours(ball + _BLOCK_AHEAD * _unit(_OUR_GOAL - ball))

    def covers(self, opponent: list[float]) -> bool:
        place = complex(*opponent[:2])
        return (
            opponent[3] <= _KNOWN_AGE
            and abs(place - self.place(self.me)) <= _COVER_RANGE
            and self.nearest_of_ours(place, self.contester()) is self.me
        )

    def dribbler(self) -> Any:
        wm, ball = self.wm, self.place(self.ball)
        if (
            wm.game_mode().type().name != "PlayOn"
            or self.me.is_kickable()
            or wm.kickable_teammate()
            or self.ball.pos_count() > _FRESH_AGE
        ):
            return None
        if wm.kickable_opponent():
            return wm.kickable_opponent()
        him, race = wm.get_opponent_nearest_to_ball(_FRESH_AGE), wm.intercept_table()
        if him is None or abs(self.place(him) - ball) > _DRIBBLE_RANGE:
            return None
        ours = min(race.self_reach_cycle(), race.teammate_reach_cycle())
        closing = (self.pace(self.ball) * _unit(self.place(him) - ball).conjugate()).real
        return him if race.opponent_reach_cycle() <= ours and closing < _PASS_SPEED else None


def _is_known(player: Any, oldest: int) -> bool:
    return not player.is_ghost() and player.pos_count() <= oldest


class _LookAt:
    """A neck action: face `point`, but lean towards `also` as far as a narrow view allows."""

    def __init__(self, point: complex, also: complex) -> None:
        self._points = point, also

    def execute(self, agent: Any) -> Any:
        """Pyrus2D runs this after the body's command is known."""
        sign, place = _Pitch(agent).sign, agent.effector().queued_next_self_pos()
        body = agent.effector().queued_next_self_body()
        first, second = (
            _wrap(_bearing(sign * point - complex(place.x(), place.y())) - body.degree())
            for point in self._points
        )
        wanted = _within(_MOST_NECK, first + _within(_LEAN, _wrap(second - first) / 2))
        return agent.do_turn_neck(type(body)(wanted - agent.world().self().neck().degree()))


class _SeeEachCycle:
    def execute(self, agent: Any) -> Any:
        return agent.do_change_view(type(agent.world().self().view_width()).NARROW)


def query_of(agent: Any) -> dict[str, Any] | None:
    """The keywords for `Client.predict`, or None unless an opponent nearby has the ball.

    The contester asks for advice, and a player with somebody to cover for the receivers.
    """
    pitch = _Pitch(agent)
    wm, me, ball, him = pitch.wm, pitch.me, pitch.ball, pitch.dribbler()
    if him is None or not me.pos_valid():
        return None
    distance = abs(pitch.place(him) - pitch.place(me))
    if distance > _ASK_RANGE:
        return None
    vectors = pitch.place(him), pitch.place(ball), pitch.pace(him), pitch.pace(ball)
    query = {
        "state": [*_numbers(*vectors), pitch.body(him)],
        "exact": pitch.exact,
        "cycle": wm.time().cycle(),
        "unum": him.unum(),
        "team": wm.their_team_name() or None,
        "observer": _numbers(pitch.place(me)),
        "kicked": bool(him.kick()) and him.pos_count() == 0,
        "teammates": pitch.listed(wm.teammates()),
        "opponents": pitch.listed(wm.opponents(), him),
    }
    if pitch.exact:
        query["reach"] = him.player_type().kickable_area()
    else:
        ages = him.seen_pos_count(), him.vel_count(), him.body_count(), him.face_count()
        query["ages"] = [*ages, ball.seen_pos_count(), ball.seen_vel_count()]
    if pitch.contester() is me:
        kind = me.player_type()
        query["defender"] = [*_numbers(pitch.place(me), pitch.pace(me)), pitch.body(me)]
        query["defender_type"] = [
            me.dash_rate(), kind.player_decay(), kind.inertia_moment(), kind.kickable_area(),
        ]  # fmt: skip
    elif any(map(pitch.covers, query["opponents"])):
        query.update(horizon=_HORIZON, scenarios=1)
    elif distance > _CONTEST_RANGE:
        return None
    return query


def follow(agent: Any, advice: dict[str, Any]) -> bool:
    """Send the advised command, and keep ball and dribbler in sight.

    A dash spares the player's recovery.
    """
    pitch = _Pitch(agent)
    if advice["command"] == "turn":
        sent = agent.do_turn(advice["moment"])
    elif advice["command"] == "tackle":
        sent = agent.do_tackle(advice["direction"], False)
    else:
        sent = agent.do_dash(pitch.me.get_safety_dash_power(advice["power"]), advice["direction"])
    if sent:
        agent.set_view_action(_SeeEachCycle())
        him = pitch.dribbler() or pitch.ball
        agent.set_neck_action(_LookAt(pitch.next_place(pitch.ball), pitch.next_place(him)))
    return bool(sent)


def cover(agent: Any, opponent: list[float]) -> bool:
    """Run to the ball's side and the goal's side of an opponent, and wait there facing the ball."""
    pitch = _Pitch(agent)
    me, him = pitch.me, complex(*opponent[:2])
    ball, next_place = pitch.next_place(pitch.ball), pitch.next_place(me)
    place = him + _COVER_LANE * _unit(ball - him) - _COVER_GOAL_SIDE
    arrived = abs(place - next_place) < _ARRIVED
    off = _wrap(_bearing((ball if arrived else place) - next_place) - pitch.body(me))
    stale = opponent[3] > _FRESH_AGE // 2
    agent.set_neck_action(_LookAt(him, ball) if stale else _LookAt(ball, him))
    if arrived or abs(off) > _ON_COURSE:
        moment = off * (1.0 + me.player_type().inertia_moment() * abs(pitch.pace(me)))
        return bool(agent.do_turn(_within(180.0, moment)))
    return bool(agent.do_dash(me.get_safety_dash_power(_FULL_POWER)))


def carry_out(agent: Any, query: dict[str, Any], reply: dict[str, Any]) -> bool:
    """Follow the advice, or cover the likeliest receiver who is this player's to cover.

    Returns False, having sent nothing, if there is nothing for him to do.
    """
    if reply.get("advice"):
        return follow(agent, reply["advice"])
    pitch = _Pitch(agent)
    mine = [
        (chance, k)
        for k, chance in enumerate(reply.get("receivers") or ())
        if chance >= _LIKELY_RECEIVER and pitch.covers(query["opponents"][k])
    ]
    return bool(mine) and cover(agent, query["opponents"][max(mine)[1]])


def defend(sidecar: Any, agent: Any) -> bool:
    """Ask and act. Returns False if the team's own behaviour should choose this cycle's command."""
    query = query_of(agent)
    if query is None:
        sidecar.forget()
        return False
    reply = sidecar.predict(**query)
    return reply is not None and carry_out(agent, query, reply)
