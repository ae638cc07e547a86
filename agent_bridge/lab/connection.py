"""Clients of a running rcssserver: its trainer, and a player who does as he is told."""

import contextlib
import re
import socket
from collections.abc import Iterator
from typing import NamedTuple, Self

from agent_bridge.errors import DribblecastError

_PATIENCE_S = 10.0
_FAREWELL_S = 2.0
_JOIN_TRIES = 5
_DATAGRAM = 8192
_TEAM = re.compile(r"\(team ([lr]) ([^\s)]+)\)")
_CYCLE = re.compile(r"\(see_global (\d+)")
_BALL = re.compile(r"\(\(b\) ([^)]+)\)")
_PLAYER = re.compile(r'\(\(p "([^"]+)" (\d+)(?: goalie)?\) ([^)]+)\)')


class Shirt(NamedTuple):
    """Which player."""

    team: str
    unum: int


class Figure(NamedTuple):
    """A player as the trainer sees him, in the server's frame."""

    x: float
    y: float
    vx: float
    vy: float
    body: float
    frozen: bool = False
    """After a tackle or a foul."""


class Sight(NamedTuple):
    """One cycle as the trainer sees it."""

    cycle: int
    ball: list[float]
    """x, y, vx, vy."""
    players: dict[Shirt, Figure]

    def player(self, shirt: Shirt) -> Figure:
        """Raises `DribblecastError` if he is not there."""
        if shirt not in self.players:
            raise DribblecastError(f"{shirt.team} has no player {shirt.unum} on the pitch")
        return self.players[shirt]


class _Connection:
    def __init__(self, host: str, port: int, hello: str, advice: str) -> None:
        self._server = socket.gethostbyname(host), port
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.settimeout(1.0)
        self._welcome = ""
        for _ in range(_JOIN_TRIES):
            self.send(hello)
            try:
                reply, address = self._socket.recvfrom(_DATAGRAM)
            except TimeoutError:
                continue
            if reply.startswith(b"(init "):
                self._welcome, self._server = reply.decode(), address  # it goes on from there
                self._socket.settimeout(_PATIENCE_S)
                return
        self._socket.close()
        raise DribblecastError(
            f"no rcssserver takes a {type(self).__name__.lower()} at {host}:{port}; {advice}"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.send("(bye)")
        self._socket.close()

    def send(self, command: str) -> None:
        """One command, in a datagram of its own."""
        self._socket.sendto(command.encode() + b"\0", self._server)


class Player(_Connection):
    """A player without senses, who joins `team` under its next free number."""

    def __init__(self, host: str, port: int, team: str) -> None:
        advice = f"it needs a free side, or a free number in {team}"
        super().__init__(host, port, f"(init {team} (version 18))", advice)
        self.shirt = Shirt(team, int(self._welcome.split()[2]))

    def act(self, command: str = "") -> None:
        """End this cycle, with a command or without."""
        self.send(f"{command}(done)")


class Trainer(_Connection):
    """The offline coach's connection. The server needs `server::coach=true`."""

    def __init__(self, host: str, port: int) -> None:
        advice = "start it with server::coach=true, and let no other trainer connect"
        super().__init__(host, port, "(init (version 15))", advice)

    def wait_for(self, start: str) -> str:
        """The next message that begins so.

        A server in synchronous mode is told to go on meanwhile.
        """
        while True:
            try:
                message = self._socket.recv(_DATAGRAM).decode(errors="replace")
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

    def attack_of(self, team: str) -> int:
        """1 if the team attacks +x, else -1."""
        self.send("(team_names)")
        sides = {name: side for side, name in _TEAM.findall(self.wait_for("(ok team_names"))}
        if team not in sides:
            raise DribblecastError(
                f"no team {team!r} on the server; connected: {', '.join(sides) or 'none'}"
            )
        return 1 if sides[team] == "l" else -1

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Get a sight each cycle, for which a synchronous server waits. Afterwards play stops, or
        the log would fill with a game that nobody referees.

        Let no player leave first: rcssserver 19 crashes if it announces a play mode in that cycle.
        """
        self.send("(eye on)")
        try:
            yield
        finally:
            self.send("(change_mode before_kick_off)")
            self.send("(eye off)")  # or it would wait for the next trainer in vain
            self._socket.settimeout(_FAREWELL_S)
            with contextlib.suppress(DribblecastError):
                self.wait_for("(ok eye off")
            self._socket.settimeout(_PATIENCE_S)

    def next_sight(self) -> Sight:
        """Let the present cycle end, and see the next."""
        message = self.wait_for("(see_global")
        cycle, ball = _CYCLE.match(message), _BALL.search(message)
        if not cycle or not ball:
            raise DribblecastError("the server sent a sight without a ball")
        players = {}
        for team, unum, text in _PLAYER.findall(message):
            words = text.split()
            x, y, vx, vy, body = map(float, words[:5])
            frozen = "t" in words or "f" in words
            players[Shirt(team, int(unum))] = Figure(x, y, vx, vy, body, frozen)
        return Sight(int(cycle[1]), [float(word) for word in ball[1].split()], players)

    def place(self, players: dict[Shirt, Figure], ball_x: float, ball_y: float) -> None:
        """Play on from these places, with everybody rested and everything at rest."""
        self.send("(change_mode play_on)")
        self.send("(recover)")
        for (team, unum), at in players.items():
            self.send(f"(move (player {team} {unum}) {at.x:.3f} {at.y:.3f} {at.body:.1f} 0 0)")
        self.send(f"(move (ball) {ball_x:.3f} {ball_y:.3f} 0 0 0)")
