"""What the benchmarks of the sidecar send: real players' views, plain or with every key."""

import math
import random
from collections.abc import Iterator
from typing import Any

import msgpack

from agent_bridge.streams import query_arguments, view_streams
from benchmarks.harness import Setting

Requests = list[dict[str, Any]]
_SCENE = ("teammates", "opponents", "reach")
_HORIZON = 10


def recorded_requests(setting: Setting) -> tuple[Requests, Requests]:
    """One observer after another: plain, and with scene, forecast and advice.

    The views hold no velocity or angle of the observer, so he stands still and faces the ball.
    """
    game = setting.rows("champions/match-11*", "CYRUS")
    streams = view_streams(game, [setting.logs / "champions" / "views"])
    plain, full = [], []
    for request in (query_arguments(query) for stream in streams for query in stream.queries):
        (x, y), ball = request["observer"], request["state"][2:4]
        defender = [x, y, 0.0, 0.0, math.degrees(math.atan2(ball[1] - y, ball[0] - x))]
        plain.append({key: value for key, value in request.items() if key not in _SCENE})
        full.append({**request, "horizon": _HORIZON, "defender": defender, "team": "CYRUS"})
    return plain, full


def bad_requests(good: Requests, rng: random.Random) -> Iterator[bytes]:
    """An endless mixture of requests that must all be refused."""
    wrong = ["x", b"x", {}, [[1]], math.nan, math.inf, -5, 2**63, [1e9] * 9, [math.nan] * 9]
    keys = [
        "op", "state", "deadline_ms", "restarts", "exact", "ages", "observer", "cycle", "unum",
        "teammates", "reach", "horizon", "defender", "nonsense",
    ]  # fmt: skip
    while True:
        request = {"op": "predict", **rng.choice(good)}
        packed = msgpack.packb(request)
        yield msgpack.packb({**request, rng.choice(keys): rng.choice(wrong)})
        yield msgpack.packb(
            {**request, "op": "learn", "action": "kick", "state": rng.choice(wrong)}
        )
        yield packed[: rng.randrange(len(packed))]
        noise = b"\xc1" + rng.randbytes(40)
        yield rng.choice(
            [noise, b"\x91" * 3000, b"\xdd\xff\xff\xff\xff", packed * 200, packed + b"x"]
        )
