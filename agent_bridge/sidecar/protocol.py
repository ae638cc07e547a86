"""The codec: bytes to checked requests, and replies to bytes. docs/protocol.md is the authority."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import msgpack

from agent_bridge.config import MAX_DEADLINE_MS, MAX_RESTARTS
from agent_bridge.model.forecast.paths import MAX_HORIZON
from agent_bridge.model.forecast.reduction import MAX_SCENARIOS
from agent_bridge.model.queries import MAX_REACH
from logparse.physics.state import ACTIONS, AGES, STATE_NAMES

VERSION = 1
MAX_REQUEST_BYTES = 4096
MAX_CASES = 12
MAX_SIMILAR = 100
MAX_TEAM_BYTES = 64
OPS = ("predict", "learn", "ping", "stats", "save", "similar")

Message = dict[str, Any]
_NUMBER = (float, int)
_ID_TYPES = (int, str, bytes, float, bool, type(None))
_FRAME_OBJECTS = 23
_SIDE = 11
_FAR = 1000.0
_LONG_AGO = 1e9


class RequestError(Exception):
    """A request that cannot be served. `code` is one of those in docs/protocol.md."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Rule(NamedTuple):
    """What a key's value must be. `checked` reads these in one short loop, because a request
    finds the processor's caches cold, and then pays for each piece of code that it runs.
    """

    wording: str
    types: tuple[type, ...]
    low: float | None = None
    """Of a number, or of each number in a list."""
    high: float = 0
    length: int = 0
    """Of the numbers in a list."""
    test: Callable[[Any], bool] | None = None


def _numbers(count: int, low: float, high: float, names: str = "") -> Rule:
    wording = f"{count} numbers: {names}" if names else f"{count} numbers from {low:g} to {high:g}"
    return Rule(wording, (list,), low, high, count)


def _number(low: float, high: float) -> Rule:
    return Rule(f"a number from {low:g} to {high:g}", _NUMBER, low, high)


def _whole(low: int, high: int) -> Rule:
    return Rule(f"an integer from {low} to {high}", (int,), low, high)


def _among(*choices: str) -> Rule:
    return Rule("one of " + ", ".join(choices), (str,), test=choices.__contains__)


def _is_frame(places: list[Any]) -> bool:
    if len(places) != _FRAME_OBJECTS or places[0] is None:
        return False
    return not any(_broken_key({"observer": place}) for place in places if place is not None)


def _are_players(players: list[Any]) -> bool:
    try:
        for player in players:
            x, y, unum, age = player
            if not (
                type(player) is list  # four bytes would unpack into numbers too
                and -_FAR <= x <= _FAR
                and -_FAR <= y <= _FAR
                and -1 <= unum <= _SIDE
                and 0 <= age <= _LONG_AGO
            ):
                return False
    except (TypeError, ValueError):
        return False
    return len(players) <= _SIDE


_PLAYERS = Rule(
    "up to 11 of [x, y, unum, age], with unum from -1 to 11", (list,), test=_are_players
)
_FLAG = Rule("true or false", (bool,))
_STATE = _numbers(
    len(STATE_NAMES), -math.inf, math.inf, ", ".join(STATE_NAMES) + "; NaN is impossible"
)
_RULES: dict[str, Rule] = {
    "op": _among(*OPS),
    "id": Rule("a number, a string or bytes", _ID_TYPES),
    "state": _STATE,
    "deadline_ms": _number(0, MAX_DEADLINE_MS),
    "sent_ns": _whole(0, 2**63 - 1),
    "restarts": _whole(1, MAX_RESTARTS),
    "exact": _FLAG,
    "ages": _numbers(AGES, 0, _LONG_AGO),
    "kicked": _FLAG,
    "observer": _numbers(2, -_FAR, _FAR),
    "cycle": _whole(0, 2**31 - 1),
    "unum": _whole(-1, 11),
    "learn": _FLAG,
    "synch": _FLAG,
    "teammates": _PLAYERS,
    "opponents": _PLAYERS,
    "reach": _number(0.1, MAX_REACH),
    "horizon": _whole(1, MAX_HORIZON),
    "scenarios": _whole(1, MAX_SCENARIOS),
    "defender": _numbers(5, -_FAR, _FAR, "x, y, vx, vy, body"),
    "defender_type": _numbers(
        4, 1e-9, _FAR, "dash rate, decay (below 1), inertia moment, reach, all positive"
    )._replace(test=lambda numbers: numbers[1] < 1),
    "team": Rule(
        f"text of at most {MAX_TEAM_BYTES} bytes",
        (str,),
        test=lambda name: len(name.encode()) <= MAX_TEAM_BYTES,
    ),
    "cases": _whole(0, MAX_CASES),
    "action": _among(*ACTIONS),
    "next_state": _STATE,
    "frame": Rule(
        "23 places, [x, y] or nil: the ball, 11 team-mates, 11 opponents", (list,), test=_is_frame
    ),
    "count": _whole(1, MAX_SIMILAR),
    "range": _number(0, _FAR),
    "radius": _number(0, _FAR),
    "growth": _number(0, 10),
    "within": _number(0, _FAR),
    "relative": _FLAG,
    "relax": _FLAG,
}
_PLAIN_RULES: dict[str, Any] = {key: tuple(rule) for key, rule in _RULES.items()}
"""Plain tuples unpack faster."""
_NEEDS = {"predict": "state", "learn": "state", "similar": "frame"}

encode: Callable[[Message], bytes] = msgpack.Packer().pack


def decode(raw: bytes) -> Message:
    """One msgpack map, not yet checked."""
    if len(raw) > MAX_REQUEST_BYTES:
        raise RequestError("too_large", f"a request may have at most {MAX_REQUEST_BYTES} bytes")
    try:
        request = msgpack.unpackb(raw)
    except (ValueError, TypeError, RecursionError) as error:
        raise RequestError("bad_encoding", f"not one msgpack map ({error!r:.80})") from None
    if type(request) is not dict:
        raise RequestError("bad_encoding", f"a request is a map, not {type(request).__name__}")
    if type(request.get("id")) not in _ID_TYPES:
        raise RequestError("bad_request", "id must be a number, a string or bytes")
    return request


def _broken_key(request: Message) -> str | None:
    """The first key that is unknown or breaks its rule."""
    for key, value in request.items():
        if key not in _PLAIN_RULES:
            return key
        _, types, low, high, count, test = _PLAIN_RULES[key]
        if type(value) not in types or (count and len(value) != count):
            return key
        if low is not None:
            for number in value if count else (value,):
                if type(number) not in _NUMBER or not low <= number <= high:
                    return key
        if test and not test(value):
            return key
    return None


def checked(request: Message) -> Message:
    """The request, with each key of the right type and range. A nil counts as left out."""
    if (key := _broken_key(request)) is not None:
        if key not in _RULES:
            raise RequestError("bad_request", f"unknown key {key!r:.40}")
        if request[key] is None:
            return checked({k: v for k, v in request.items() if v is not None or k not in _RULES})
        code = "unknown_op" if key == "op" else "bad_request"
        raise RequestError(code, f"{key} must be {_RULES[key].wording}")
    needed = _NEEDS.get(request.get("op", ""), "op")
    if needed not in request:
        raise RequestError("bad_request", f"{needed} is missing")
    return request


def failure(request_id: Any, code: str, message: str) -> Message:
    """The reply to a request that failed."""
    return {"ok": False, "id": request_id, "error": {"code": code, "message": message}}
