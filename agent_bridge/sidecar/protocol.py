"""The codec: bytes to checked requests, and replies to bytes. docs/protocol.md is the authority."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, NoReturn, get_args

import msgspec
from msgspec import Meta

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

Message = dict[str, Any]
Op = Literal["predict", "learn", "ping", "stats", "save", "similar"]
_ID_TYPES = (int, str, bytes, float, bool, type(None))
_NEEDS = {"predict": "state", "learn": "state", "similar": "frame"}
_UNREADABLE = (ValueError, TypeError, RecursionError)
_FRAME_OBJECTS = 23
_SIDE = 11
_FAR = 1000.0
_LONG_AGO = 1e9


class RequestError(Exception):
    """A request that cannot be served. `code` is one of those in docs/protocol.md."""

    def __init__(self, code: str, message: str, request_id: Any = None) -> None:
        super().__init__(message)
        self.code, self.request_id = code, request_id


def _between(low: float, high: float) -> Meta:
    kind, end = ("a number", f"{high:g}") if isinstance(high, float) else ("an integer", high)
    return Meta(ge=low, le=high, description=f"{kind} from {low:g} to {end}")


def _exactly(count: int, what: str) -> Meta:
    return Meta(min_length=count, max_length=count, description=f"{count} {what}")


def _worded(wording: str) -> Meta:
    return Meta(description=wording)


def _one_of(choices: Iterable[str]) -> Meta:
    return _worded("one of " + ", ".join(choices))


_Flag = Annotated[bool, _worded("true or false")]
_Coordinate = Annotated[float, _between(-_FAR, _FAR)]
_Distance = Annotated[float, _between(0, _FAR)]
_Positive = Annotated[float, Meta(ge=1e-9, le=_FAR)]
_Age = Annotated[float, _between(0, _LONG_AGO)]
_Place = Annotated[list[_Coordinate], _exactly(2, f"numbers from {-_FAR:g} to {_FAR:g}")]
_State = Annotated[list[float], _exactly(len(STATE_NAMES), "numbers: " + ", ".join(STATE_NAMES))]
_Players = Annotated[
    list[tuple[_Coordinate, _Coordinate, Annotated[float, _between(-1, _SIDE)], _Age]],
    Meta(max_length=_SIDE, description="up to 11 of [x, y, unum, age], with unum from -1 to 11"),
]
_DefenderType = Annotated[
    tuple[_Positive, Annotated[float, Meta(ge=1e-9, lt=1)], _Positive, _Positive],
    _worded("4 numbers: dash rate, decay (below 1), inertia moment, reach, all positive"),
]
_Frame = Annotated[
    list[_Place | None],
    _exactly(_FRAME_OBJECTS, "places, [x, y] or nil: the ball, 11 team-mates, 11 opponents"),
]


class Request(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Each key is of its type and in its range. One that was left out, or nil, is None."""

    op: Annotated[Op, _one_of(get_args(Op))]
    id: Annotated[Any, _worded("a number, a string or bytes")] = None
    state: _State | None = None
    exact: _Flag | None = None
    kicked: _Flag | None = None
    cycle: Annotated[int, _between(0, 2**31 - 1)] | None = None
    unum: Annotated[int, _between(-1, _SIDE)] | None = None
    observer: _Place | None = None
    ages: Annotated[list[_Age], _exactly(AGES, f"numbers from 0 to {_LONG_AGO:g}")] | None = None
    reach: Annotated[float, _between(0.1, MAX_REACH)] | None = None
    defender: Annotated[list[_Coordinate], _exactly(5, "numbers: x, y, vx, vy, body")] | None = None
    defender_type: _DefenderType | None = None
    teammates: _Players | None = None
    opponents: _Players | None = None
    deadline_ms: Annotated[float, _between(0, float(MAX_DEADLINE_MS))] | None = None
    sent_ns: Annotated[int, _between(0, 2**63 - 1)] | None = None
    restarts: Annotated[int, _between(1, MAX_RESTARTS)] | None = None
    horizon: Annotated[int, _between(1, MAX_HORIZON)] | None = None
    scenarios: Annotated[int, _between(1, MAX_SCENARIOS)] | None = None
    cases: Annotated[int, _between(0, MAX_CASES)] | None = None
    learn: _Flag | None = None
    synch: _Flag | None = None
    team: Annotated[str, _worded(f"text of at most {MAX_TEAM_BYTES} bytes")] | None = None
    action: Annotated[Literal[ACTIONS], _one_of(ACTIONS)] | None = None  # type: ignore[valid-type]
    next_state: _State | None = None
    frame: _Frame | None = None
    count: Annotated[int, _between(1, MAX_SIMILAR)] | None = None
    range: _Distance | None = None
    radius: _Distance | None = None
    growth: Annotated[float, _between(0, 10.0)] | None = None
    within: _Distance | None = None
    relative: _Flag | None = None
    relax: _Flag | None = None


_decode = msgspec.msgpack.Decoder(Request).decode
encode: Callable[[Message], bytes] = msgspec.msgpack.Encoder(enc_hook=lambda n: n.item()).encode
"""It also takes numpy's numbers."""


def decode(raw: bytes) -> Request:
    """Raises `RequestError` with the cause, unless `raw` is one sound request."""
    if len(raw) > MAX_REQUEST_BYTES:
        raise RequestError("too_large", f"a request may have at most {MAX_REQUEST_BYTES} bytes")
    try:
        request = _decode(raw)
    except _UNREADABLE:
        _explain(raw)
    if type(request.id) not in _ID_TYPES:
        _refuse("id", None)
    if request.team and len(request.team.encode()) > MAX_TEAM_BYTES:
        _refuse("team", request.id)
    if request.frame and request.frame[0] is None:
        _refuse("frame", request.id)
    if getattr(request, needed := _NEEDS.get(request.op, "op")) is None:
        raise RequestError("bad_request", f"{needed} is missing", request.id)
    return request


def _explain(raw: bytes) -> NoReturn:
    """Find the first key that is unknown or breaks its rule."""
    try:
        sent = msgspec.msgpack.decode(raw)
    except _UNREADABLE as error:
        raise RequestError("bad_encoding", f"not one msgpack map ({error!r:.80})") from None
    if type(sent) is not dict:
        raise RequestError("bad_encoding", f"a request is a map, not {type(sent).__name__}")
    if type(request_id := sent.get("id")) not in _ID_TYPES:
        _refuse("id", None)
    for key, value in sent.items():
        if key not in Request.__struct_fields__:
            raise RequestError("bad_request", f"unknown key {key!r:.40}", request_id)
        try:
            if value is not None:
                _decode(encode({"op": "ping", key: value}))
        except _UNREADABLE:
            _refuse(key, request_id)
    if sent.get("op") is None:
        raise RequestError("bad_request", "op is missing", request_id)
    raise RequestError("bad_request", "a key is given twice", request_id)


def _refuse(key: str, request_id: Any) -> NoReturn:
    rule = Request.__annotations__[key]
    rule = rule if hasattr(rule, "__metadata__") else get_args(rule)[0]
    code = "unknown_op" if key == "op" else "bad_request"
    raise RequestError(code, f"{key} must be {rule.__metadata__[0].description}", request_id)


def given(request: Request, keys: Iterable[str]) -> Message:
    """Those of the keys that the request has, with their values."""
    return {key: value for key in keys if (value := getattr(request, key)) is not None}


def failure(request_id: Any, code: str, message: str) -> Message:
    """The reply to a request that failed."""
    return {"ok": False, "id": request_id, "error": {"code": code, "message": message}}
