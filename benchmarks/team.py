"""Stand-ins for a team's players, each started through `with-sidecar`."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import agent_bridge
from agent_bridge.client import Client
from agent_bridge.errors import DribblecastError

PLAYERS = 11
_SCRIPT = Path(agent_bridge.__file__).parent / "launch" / "with-sidecar"
_START_LIMIT_S = 300


class Player(NamedTuple):
    """One whose sidecar answers."""

    client: Client
    ready_s: float
    """From starting `with-sidecar` to the first answer."""

    @property
    def sidecar(self) -> int:
        """The process id."""
        return int((self.client.ping(60_000) or {})["pid"])


@contextlib.contextmanager
def started_player(
    *options: str | Path, script: Path = _SCRIPT, cache: Path | None = None, **popen: Any
) -> Iterator[Player]:
    """`options` are those of `serve`. `cache` takes the place of the user's compile cache."""
    environment = {**os.environ, "DRIBBLECAST_TEAM": f"benchmark-{os.getpid()}"}
    if script == _SCRIPT:
        environment["DRIBBLECAST"] = str(Path(sys.executable).with_name("dribblecast"))
    if cache:
        environment["NUMBA_CACHE_DIR"] = str(cache)
    start, pipe = time.monotonic(), subprocess.PIPE
    with subprocess.Popen(
        [script, *options, "--", "sh", "-c", 'echo "$DRIBBLECAST_ENDPOINT"; read line'],
        env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, **popen,
    ) as process:  # fmt: skip
        assert process.stdout
        with Client(process.stdout.readline().strip(), connect_ms=0) as client:
            if not client.wait_until_ready(_START_LIMIT_S):
                raise DribblecastError(f"no sidecar started with {' '.join(map(str, options))}")
            yield Player(client, time.monotonic() - start)


def shared_mb(players: list[Player]) -> float:
    """The proportional set size (PSS) of their sidecars, the keepers and the parent, together."""
    sidecars = {player.sidecar for player in players}
    keepers = {_field(process, "status", "PPid") for process in sidecars}
    parents = {_field(process, "status", "PPid") for process in keepers}
    return sum(_field(p, "smaps_rollup", "Pss") for p in sidecars | keepers | parents) * 1024 / 1e6


def _field(process: int, file: str, name: str) -> int:
    return int(Path(f"/proc/{process}/{file}").read_text().split(f"\n{name}:")[1].split()[0])
