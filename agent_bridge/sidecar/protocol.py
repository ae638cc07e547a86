"""The codec: bytes to checked requests, and replies to bytes. docs/protocol.md is the authority."""

from collections.abc import Callable
from typing import Any

import msgpack

from agent_bridge.config import MAX_DEADLINE_MS, MAX_RESTARTS
from logparse.physics.state import ACTIONS, AGES, STATE_NAMES

VERSION = 1
MAX_REQUEST_BYTES = 4096
MAX_CASES = 12
MAX_SIMILAR = 100
MAX_HORIZON = 20
MAX_SCENARIOS = 32
MAX_TEAM_BYTES = 64
OPS = ("predict", "learn", "ping", "stats", "save", "similar")

Message = dict[str, Any]
_NUMBER = frozenset((int, float))
_FRAME_OBJECTS = 23
_SIDE = 11
_FAR = 1000.0
_LONG_AGO = 1e9


class RequestError(Exception):
    """A request that cannot be served. `code` is one of those in docs/protocol.md."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


Rule = tuple[Callable[[Any], bool], str]


def _numbers(count: int, low: float, high: float) -> Rule:
    def check(value: Any) -> bool:
        return (
            type(value) is list
            and len(value) == count
            and _NUMBER.issuperset(map(type, value))
            and low <= min(value) <= max(value) <= high
            and (total := sum(value)) == total  # min and max can pass over a NaN
        )

    return check, f"{count} numbers from {low:g} to {high:g}"


def _number(low: float, high: float) -> Rule:
    return lambda v: type(v) in _NUMBER and low <= v <= high, f"a number from {low:g} to {high:g}"


def _whole(low: int, high: int) -> Rule:
    return lambda v: type(v) is int and low <= v <= high, f"an integer from {low} to {high}"


def _among(*choices: str) -> Rule:
    return lambda v: v in choices, "one of " + ", ".join(choices)


def _is_frame(value: Any) -> bool:
    return (
        type(value) is list
        and len(value) == _FRAME_OBJECTS
        and value[0] is not None
        and all(place is None or _POINT[0](place) for place in value)
    )


def _are_players(value: Any) -> bool:
    if type(value) is not list or len(value) > _SIDE:
        return False
    try:
        for x, y, unum, age in value:
            if not (abs(x) + abs(y) <= _FAR and -1 <= unum <= _SIDE and 0 <= age <= _LONG_AGO):
                return False
    except (TypeError, ValueError):
        return False
    return bytes not in map(type, value)  # four of them would unpack into numbers too


def _is_defender_type(value: Any) -> bool:
    return _FOUR_SIZES[0](value) and min(value) > 0 and value[1] < 1


_FOUR_SIZES = _numbers(4, 0, _FAR)
_PLAYERS: Rule = _are_players, "up to 11 of [x, y, unum, age], with unum from -1 to 11"
_FLAG: Rule = lambda v: v is True or v is False, "true or false"
_POINT = _numbers(2, -_FAR, _FAR)
_STATE: Rule = (
    lambda v: type(v) is list and len(v) == len(STATE_NAMES) and _NUMBER.issuperset(map(type, v)),
    f"9 numbers: {', '.join(STATE_NAMES)}",
)
_RULES: dict[str, Rule] = {
    "op": _among(*OPS),
    "id": (lambda _: True, "anything"),
    "state": _STATE,
    "deadline_ms": _number(0, MAX_DEADLINE_MS),
    "sent_ns": _whole(0, 2**63 - 1),
    "restarts": _whole(1, MAX_RESTARTS),
    "exact": _FLAG,
    "ages": _numbers(AGES, 0, _LONG_AGO),
    "kicked": _FLAG,
    "observer": _POINT,
    "cycle": _whole(0, 2**31 - 1),
    "unum": _whole(-1, 11),
    "learn": _FLAG,
    "synch": _FLAG,
    "teammates": _PLAYERS,
    "opponents": _PLAYERS,
    "reach": _number(0.1, 10),
    "horizon": _whole(1, MAX_HORIZON),
    "scenarios": _whole(1, MAX_SCENARIOS),
    "defender": (_numbers(5, -_FAR, _FAR)[0], "5 numbers: x, y, vx, vy, body"),
    "defender_type": (
        _is_defender_type,
        "4 positive numbers: dash rate, decay (below 1), inertia moment, reach",
    ),
    "team": (
        lambda v: type(v) is str and len(v.encode()) <= MAX_TEAM_BYTES,
        f"text of at most {MAX_TEAM_BYTES} bytes",
    ),
    "cases": _whole(0, MAX_CASES),
    "action": _among(*ACTIONS),
    "next_state": _STATE,
    "frame": (_is_frame, "23 places, [x, y] or nil: the ball, 11 team-mates, 11 opponents"),
    "count": _whole(1, MAX_SIMILAR),
    "range": _number(0, _FAR),
    "radius": _number(0, _FAR),
    "growth": _number(0, 10),
    "within": _number(0, _FAR),
    "relative": _FLAG,
    "relax": _FLAG,
}
_CHECKS = {key: rule[0] for key, rule in _RULES.items()}
_NEEDS = {"predict": "state", "learn": "state", "similar": "frame"}

encode: Callable[[Message], bytes] = msgpack.Packer().pack


def decode(raw: bytes) -> Message:
    """One msgpack map, not yet checked."""
    if len(raw) > MAX_REQUEST_BYTES:
        raise RequestError("too_large", f"a request may have at most {MAX_REQUEST_BYTES} bytes")
    try:
        request = msgpack.unpackb(raw, max_array_len=256, max_map_len=64, max_ext_len=0)
    except (ValueError, TypeError, RecursionError) as error:
        raise RequestError("bad_encoding", f"not one msgpack map ({error!r:.80})") from None
    if type(request) is not dict:
        raise RequestError("bad_encoding", f"a request is a map, not {type(request).__name__}")
    if type(request.get("id")) in (list, dict, msgpack.ExtType):
        raise RequestError("bad_request", "id must be a number, a string or bytes")
    return request


def checked(request: Message) -> Message:
    """The request, with each key of the right type and range. A nil counts as left out."""
    for key, value in request.items():
        check = _CHECKS.get(key)
        if check is None:
            raise RequestError("bad_request", f"unknown key {key!r:.40}")
        if value is None:
            return checked({key: value for key, value in request.items() if value is not None})
        if not check(value):
            code = "unknown_op" if key == "op" else "bad_request"
            raise RequestError(code, f"{key} must be {_RULES[key][1]}")
    needed = _NEEDS.get(request.get("op", ""), "op")
    if needed not in request:
        raise RequestError("bad_request", f"{needed} is missing")
    return request


def failure(request_id: Any, code: str, message: str) -> Message:
    """The reply to a request that failed."""
    return {"ok": False, "id": request_id, "error": {"code": code, "message": message}}
