"""The data collection of Gabel and Sommer, section 4.1, as a trainer client of rcssserver."""

import math
import random
import re
import socket
from collections.abc import Callable
from typing import Self

from agent_bridge.errors import DribblecastError

EPISODE_CYCLES = 20
_PROTOCOL = 15
_PATIENCE_S = 10.0
_JOIN_TRIES = 5
_LOST_BEYOND = 5.0
_BALL_DISTANCE = (0.45, 0.9)
_START_X, _START_Y = (-45.0, 25.0), (-27.0, 27.0)
"""For a dribbler who attacks +x: room for 20 cycles, short of shooting range."""
_PITCH = (52.0, 33.5)
_PLACE = r" (\S+) ([^\s)]+)"
_BALL = re.compile(r"\(\(b\)" + _PLACE)
_TEAM = re.compile(r"\(team ([lr]) ([^\s)]+)\)")


class Trainer:
    """The offline coach's connection. The server needs `server::coach=true`."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.settimeout(1.0)
        self._server = socket.gethostbyname(host), port
        for _ in range(_JOIN_TRIES):
            self.send(f"(init (version {_PROTOCOL}))")
            try:
                reply, self._server = self._socket.recvfrom(8192)  # it goes on from another port
            except TimeoutError:
                continue
            if reply.startswith(b"(init ok"):
                self._socket.settimeout(_PATIENCE_S)
                return
        self._socket.close()
        raise DribblecastError(
            f"no rcssserver takes a trainer at {host}:{port}; start it with server::coach=true, "
            "and let no other trainer connect"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.send("(bye)")
        self._socket.close()

    def send(self, command: str) -> None:
        """One command, in a datagram of its own."""
        self._socket.sendto(command.encode() + b"\0", self._server)

    def wait_for(self, start: str) -> str:
        """The next message that begins so.

        A server in synchronous mode is told to go on meanwhile.
        """
        while True:
            try:
                message = self._socket.recv(8192).decode(errors="replace")
            except TimeoutError:
                raise DribblecastError(
                    f"the server has been silent for {_PATIENCE_S:g} s"
                ) from None
            if message.startswith(start):
                return message
            if message.startswith("(think"):
                self.send("(done)")
            elif message.startswith("(error"):
                raise DribblecastError(f"the server answered {message.rstrip(chr(0))}")


def run_drill(
    trainer: Trainer,
    team: str,
    unum: int,
    cycles: int,
    rng: random.Random,
    tick: Callable[[], object],
) -> int:
    """Place the dribbler and the ball anew every 20 cycles, or when he loses it.

    Returns how often.
    """
    trainer.send("(team_names)")
    sides = {name: side for side, name in _TEAM.findall(trainer.wait_for("(ok team_names"))}
    if team not in sides:
        raise DribblecastError(
            f"no team {team!r} on the server; connected: {', '.join(sides) or 'none'}"
        )
    dribbler = re.compile(rf'\(\(p "{re.escape(team)}" {unum}(?: goalie)?\)' + _PLACE)
    trainer.send("(eye on)")
    episodes, age = 0, EPISODE_CYCLES
    for _ in range(cycles):
        sight = trainer.wait_for("(see_global")
        found = dribbler.search(sight), _BALL.search(sight)
        if not found[0] or not found[1]:
            raise DribblecastError(f"{team} has no player {unum} on the pitch")
        player, ball = (
            [float(value) for value in match.groups()] for match in (found[0], found[1])
        )
        age += 1
        lost = (
            math.dist(player, ball) > _LOST_BEYOND
            or abs(ball[0]) > _PITCH[0]
            or abs(ball[1]) > _PITCH[1]
        )
        if age > EPISODE_CYCLES or (lost and age > 1):
            _place(trainer, team, unum, 1 if sides[team] == "l" else -1, rng)
            episodes, age = episodes + 1, 0
        tick()
    return episodes


def _place(trainer: Trainer, team: str, unum: int, attack: int, rng: random.Random) -> None:
    x, y, body = attack * rng.uniform(*_START_X), rng.uniform(*_START_Y), rng.uniform(-180, 180)
    gap, angle = rng.uniform(*_BALL_DISTANCE), rng.uniform(-math.pi, math.pi)
    trainer.send("(change_mode play_on)")
    trainer.send("(recover)")
    trainer.send(f"(move (player {team} {unum}) {x:.3f} {y:.3f} {body:.1f} 0 0)")
    trainer.send(
        f"(move (ball) {x + gap * math.cos(angle):.3f} {y + gap * math.sin(angle):.3f} 0 0 0)"
    )
