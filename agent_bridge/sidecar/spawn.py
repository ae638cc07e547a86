"""Reaching a sidecar, and starting one, for commands, tests and benchmarks."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import zmq

from agent_bridge.client import Client
from agent_bridge.errors import DribblecastError

_START_LIMIT_S = 900


class Running(NamedTuple):
    """A sidecar that is ready."""

    endpoint: str
    process: "subprocess.Popen[bytes]"


def _is_warm(client: Client) -> bool:
    reply = client.ping()
    return reply is not None and not reply.get("warming_up")


def connect(endpoint: str | None, wait_s: float = 1.0) -> Client:
    """A client of a sidecar that is ready."""
    try:
        client = Client(endpoint)
    except zmq.ZMQError as error:
        raise DribblecastError(
            f"{endpoint}: an endpoint is ipc://PATH or tcp://HOST:PORT"
        ) from error
    if not client.wait_until_ready(wait_s):
        client.close()
        raise DribblecastError(
            f"no sidecar answers at {client.endpoint}; start one with `dribblecast serve`"
        )
    return client


@contextlib.contextmanager
def running_sidecar(
    *arguments: str | os.PathLike[str], endpoint: str | None = None
) -> Iterator[Running]:
    """Run `dribblecast serve` with `arguments`, on a private endpoint unless one is given."""
    with tempfile.TemporaryDirectory(prefix="dribblecast-", dir="/tmp") as folder:  # a short path
        endpoint, log = endpoint or f"ipc://{folder}/sidecar.sock", Path(folder, "log")
        command = [
            sys.executable,
            "-P",
            "-m",
            "agent_bridge",
            "serve",
            *arguments,
            "--bind",
            endpoint,
        ]
        with log.open("wb") as output:
            process = subprocess.Popen([*command, "--follow", str(os.getpid())], stderr=output)
        try:
            limit = time.monotonic() + _START_LIMIT_S
            with Client(endpoint, connect_ms=0) as client:
                while not (client.wait_until_ready(0.1) and _is_warm(client)):
                    if process.poll() is not None or time.monotonic() > limit:
                        raise DribblecastError(
                            f"the sidecar did not start: {log.read_text().strip()}"
                        )
            yield Running(endpoint, process)
        finally:
            process.terminate()
            process.wait()
