"""Helpers for tests that run sidecars and players."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agent_bridge.client import Client
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.locks import lock_path
from bg_core.simd import clock_ns
from support import PACKAGE

PATIENT = 60_000
SCRIPTS = PACKAGE / "launch"
TEAM = {
    "DRIBBLECAST_TEAM": f"a b;{os.getpid()}",
    "DRIBBLECAST": str(Path(sys.executable).with_name("dribblecast")),
}


@contextlib.contextmanager
def short_folder():
    """A folder whose path fits into a socket's name."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def eventually(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < end:
        time.sleep(0.02)
    return result


def ask_directly(service, client=b"one", op="predict", **keys):
    """What the server does with a request, without a socket."""
    request = protocol.decode(protocol.encode({"op": op, **keys}))
    reply = service.handle(client, request, clock_ns())
    service.after_reply()
    return reply if isinstance(reply, dict) else reply()


def teach(endpoint, count, first=0, **keys):
    with Client(endpoint, PATIENT, connect_ms=PATIENT) as client:
        for k in range(first, first + count):
            state = [k / 10, 0, k / 10 - 1, 0, 0, 0, 0, 0, 0]
            assert client.learn(state, action="turn", **keys)["learned"]
        return client.stats(PATIENT)


class Player(contextlib.AbstractContextManager):
    """A program that `with-sidecar` starts, and that runs until it is told to leave."""

    def __init__(self, *options, script=SCRIPTS / "with-sidecar", environment=None, **popen):
        self.process = subprocess.Popen(
            [script, *options, "--", "sh", "-c", 'echo "$DRIBBLECAST_ENDPOINT"; read line'],
            env=environment or {**os.environ, **TEAM},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **popen,
        )  # fmt: skip
        self.endpoint = self.process.stdout.readline().strip()
        self.socket = Path(self.endpoint.removeprefix("ipc://"))
        self.client = Client(self.endpoint, PATIENT, connect_ms=0)

    def ready(self):
        assert self.client.wait_until_ready(300)
        return self.client

    def sidecar(self):
        """The process id."""
        self.ready()
        return int(lock_path(self.socket).read_text().split()[1])

    def __exit__(self, *_):
        self.client.close()
        self.process.__exit__(None, None, None)
        assert eventually(lambda: not list(self.socket.parent.glob(f"{self.socket.name}*")))
        with contextlib.suppress(OSError):
            self.socket.parent.rmdir()
