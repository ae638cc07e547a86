"""A server and teams from given folders, started for one game and stopped by their process ids."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_bridge.client import ENDPOINT_VARIABLE
from agent_bridge.errors import DribblecastError
from agent_bridge.lab.connection import Player, Shirt, Trainer
from agent_bridge.sidecar.spawn import connect, running_sidecar

HOST, PLAYER_PORT, TRAINER_PORT = "127.0.0.1", 6000, 6001
PLANNER, SHIPPED = "planner", "shipped"
_JOIN_LIMIT_S = 60.0


class Spoiled(DribblecastError):
    """A game in which a program crashed or missed a cycle."""


class Team(NamedTuple):
    """A built team: the `bin` folder of one on librcsc, or the top folder of WrightEagle base."""

    name: str
    folder: Path

    def command(self, role: str) -> list[str]:
        """How to start a `player`, the `goalie` or the `coach`."""
        if (self.folder / "Release/WEBase").exists():
            flags = [] if role == "player" else [f"-{role}", "on"]
            return ["Release/WEBase", "-team_name", self.name, "-host", HOST, *flags]
        if not (self.folder / "sample_player").exists():
            raise DribblecastError(f"{self.folder} holds no sample_player and no Release/WEBase")
        shared = ["-h", HOST, "-t", self.name]
        if role == "coach":
            return ["./sample_coach", "--coach-config", "coach.conf", *shared]
        files = ["--player-config", "player.conf", "--config_dir", "formations-dt"]
        return ["./sample_player", *files, *shared, *["-g"] * (role == "goalie")]


class Pitch:
    """A running server, its trainer, and the players who have joined it."""

    def __init__(self, stack: contextlib.ExitStack, server: Path, options: Sequence[str]) -> None:
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise DribblecastError(
                "rcssserver listens on every interface, so run this in a network of its own: "
                "unshare -rn sh -c 'ip link set lo up; python -m benchmarks ...'"
            )
        self._stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._clients: list[subprocess.Popen[bytes]] = []
        always = "synch_mode=true", "text_logging=false", "game_log_compression=1"
        words = [f"server::{option}" for option in (*always, *options)]
        self.server = self._start([str(server.resolve()), *words], self.folder, "server")
        self.trainer = stack.enter_context(Trainer(HOST, TRAINER_PORT))

    def _start(
        self, words: list[str], folder: Path, log: str, endpoint: str = ""
    ) -> "subprocess.Popen[bytes]":
        environment = {
            **os.environ, "HOME": str(self.folder), ENDPOINT_VARIABLE: endpoint,
            "DRIBBLECAST_SYNCH": "1",
        }  # fmt: skip
        with (self.folder / f"{log}.txt").open("ab") as output:
            process = subprocess.Popen(
                words, cwd=folder, env=environment, stdout=output, stderr=output
            )
        self._stack.callback(_stop, process)
        return process

    def join(self, team: Team, role: str, unum: int | None, endpoint: str = "") -> None:
        """Start a client. If he is to have a number, wait until he is on the pitch."""
        self._clients.append(self._start(team.command(role), team.folder, "clients", endpoint))
        end = time.monotonic() + _JOIN_LIMIT_S
        while unum and not re.search(rf'\(p "{team.name}" {unum}\b', self._look()):
            if time.monotonic() > end or self._clients[-1].poll() is not None:
                output = (self.folder / "clients.txt").read_text(errors="replace")[-500:]
                raise DribblecastError(f"number {unum} of {team.folder} did not join: {output}")
            time.sleep(0.05)

    def _look(self) -> str:
        self.trainer.send("(look)")
        return self.trainer.wait_for("(ok look")

    def join_alone(self, team: Team, unum: int, endpoint: str = "") -> Shirt:
        """Start one player, after stand-ins have used up the numbers below his."""
        for _ in range(1, unum):
            with Player(HOST, PLAYER_PORT, team.name):
                pass
        self.join(team, "player", unum, endpoint)
        return Shirt(team.name, unum)

    def check(self) -> None:
        """Raise `Spoiled` if a program has crashed or missed a cycle."""
        if crashed := sum(bool(each.poll()) for each in (self.server, *self._clients)):
            raise Spoiled(f"{crashed} programs crashed")
        if missed := (self.folder / "server.txt").read_text().count("missed a cycle"):
            raise Spoiled(f"clients missed {missed} cycles")

    def finish(self, log: Path | None) -> None:
        """Stop the server, and keep its log under this name."""
        _stop(self.server)
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
            partial = log.with_suffix(".partial")
            partial.write_bytes(next(self.folder.glob("*.rcg.gz")).read_bytes())
            partial.replace(log)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextlib.contextmanager
def advising(adviser: str) -> Iterator[str]:
    """The endpoint of the planner, or of a sidecar with the shipped model or a model file."""
    if adviser != PLANNER:
        with running_sidecar(*([] if adviser == SHIPPED else [adviser])) as sidecar:
            yield sidecar.endpoint
        return
    with tempfile.TemporaryDirectory() as folder:
        endpoint = f"ipc://{folder}/planner"
        process = subprocess.Popen([sys.executable, "-m", "benchmarks.planner", endpoint])
        try:
            connect(endpoint, 120).close()
            yield endpoint
        finally:
            _stop(process)
