"""The control for advice: a planner that assumes that the ball coasts, and predicts nothing else.

`python -m benchmarks.planner ENDPOINT` serves it in a sidecar's place, so that the same players
can ask it with the same views.
"""

import math
import sys
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq

import logparse.physics
from agent_bridge.model.advice import rules
from agent_bridge.model.advice.aim import aim_tackle
from agent_bridge.model.advice.motion import move_defender
from agent_bridge.model.advice.rules import DASH_RATE, DBODY, DVX, DVY, DX, DY, HIS_REACH, INERTIA
from dribblecast_jit import Array, Compiler
from logparse.physics.parameters import Physics, make_physics
from logparse.physics.state import BVX, BVY, BX, BY, DASH, TURN, length, wrap
from logparse.physics.tackles import tackle_chance

HORIZON = 14
_PLANS = np.array(
    [(DASH, angle, DASH) for angle in range(-135, 181, 45)]
    + [(DASH, angle, TURN) for angle in range(-135, 181, 45) if angle]
    + [(TURN, angle, TURN) for angle in range(-170, 181, 10) if angle],
    float,
)
"""A first command and its angle; then dashes that way, or turns until he can run straight."""
_PHYSICS = make_physics()[0]
kernel = Compiler(
    *(Path(file).parent for file in (__file__, rules.__file__, logparse.physics.__file__))
)


@kernel
def _best_plan(contest: Array, plans: Array, physics: Physics, scratch: Array) -> tuple[int, float]:
    """The plan that wins the ball soonest, else the one that comes nearest; and its moment."""
    best, least, best_angle = 0, math.inf, 0.0
    now = scratch[: len(contest)]
    for plan in range(len(plans)):
        for k in range(len(contest)):
            now[k] = contest[k]
        command, angle, then = plans[plan]
        heading, cost, first = contest[DBODY] + angle, math.inf, angle
        for cycle in range(HORIZON):
            step, value = int(command if cycle == 0 else then), angle
            if step == TURN:
                left = wrap(heading - now[DBODY])
                value = left * (1.0 + now[INERTIA] * length(now[DVX], now[DVY]))
                step, value = (DASH, 0.0) if abs(left) < 5 else (TURN, min(max(value, -180), 180))
            first = value if cycle == 0 else first
            move_defender(now, step, 100.0, value, physics, scratch[len(contest) :])
            now[BX], now[BY] = now[BX] + now[BVX], now[BY] + now[BVY]
            now[BVX], now[BVY] = now[BVX] * physics.ball_decay, now[BVY] * physics.ball_decay
            gap = length(now[BX] - now[DX], now[BY] - now[DY])
            if rules.worth(now, physics):
                cost = cycle + gap / 10
                break
            cost = min(cost, HORIZON + gap)
        if cost < least:
            best, least, best_angle = plan, cost, first
    return best, best_angle


def plan(contest: Array, teammates: Any = (), opponents: Any = ()) -> dict[str, Any]:
    """Advice as a sidecar gives it. Its `chance` is a constant, because the planner has none."""
    if tackle_chance(*rules.ball_from_defender(contest), _PHYSICS) >= rules.SURE_TACKLE:
        ours, theirs = (
            np.array([player[:2] for player in side]).reshape(-1, 2)
            for side in (teammates, [contest, *opponents])
        )
        direction = aim_tackle(contest, ours, theirs, _PHYSICS)
        return {"command": "tackle", "direction": direction, "chance": 1.0}
    best, angle = _best_plan(contest, _PLANS, _PHYSICS, np.empty(2 * len(contest)))
    if _PLANS[best, 0] == TURN:
        return {"command": "turn", "moment": angle, "chance": 1.0}
    return {"command": "dash", "power": 100.0, "direction": angle, "chance": 1.0}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """A reply in which the dribbler runs on, and nearer team-mates are likelier receivers."""
    reply: dict[str, Any] = {"ok": True, "id": request.get("id")}
    if request["op"] != "predict":
        return reply
    state = request["state"]
    reply |= {
        "action": "dash", "probs": {"kick": 0.0, "dash": 1.0, "turn": 0.0},
        "params": {"power": 100.0, "direction": 0.0}, "restarts": 0, "dribbling": True,
        "next_player": state[:BX], "next_ball": state[BX : BY + 1],
    }  # fmt: skip
    if "defender" in request:
        contest = rules.make_contests(np.array(state), request["defender"])
        contest[DASH_RATE:HIS_REACH] = request.get("defender_type", rules.STANDARD_TYPE)
        reply["advice"] = plan(contest, request.get("teammates", ()), request.get("opponents", ()))
    if "horizon" in request:
        odds = [
            1 / (1 + math.dist(state[:BX], him[:2])) ** 2 for him in request.get("opponents", ())
        ]
        reply |= {"scenarios": [], "release": 0.5, "receivers": [odd / sum(odds) for odd in odds]}
    return reply


def serve(endpoint: str) -> None:
    """Answer requests until the process is ended."""
    plan(rules.duel_starts(1, np.random.default_rng())[0])
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
    socket.bind(endpoint)
    predictions = 0
    while True:
        *envelope, body = socket.recv_multipart()
        request = msgpack.unpackb(body)
        predictions += request["op"] == "predict"
        counts = {"predictions": predictions} if request["op"] == "stats" else {}
        socket.send_multipart([*envelope, msgpack.packb(answer(request) | counts)])


if __name__ == "__main__":
    serve(sys.argv[1])
