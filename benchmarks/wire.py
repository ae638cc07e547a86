"""Round trips with default settings, beside a bare pyzmq and msgpack echo."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq

from agent_bridge.cli.output import note, say_table
from agent_bridge.client import Client
from agent_bridge.sidecar.spawn import running_sidecar
from agent_bridge.streams import Stream, exact_stream, query_arguments, view_streams
from benchmarks.harness import Setting, Timed, running_echo, scratch_folder, time_interleaved

_DRIVER = Path(__file__).parent / "round_trip.cpp"
_INCLUDE = Path(__file__).parent.parent / "agent_bridge" / "include"
_ROUNDS = 8


def run(setting: Setting) -> None:
    """The shipped model, learning as it goes. The C++ part needs a checkout and a compiler."""
    match = setting.rows("matches/match-0[56]*", "CyrusBase")
    inputs = {
        "drill, exact": [
            exact_stream(setting.rows("drills/helios-drill-09", limit=setting.size(16_000, 800)))
        ],
        "matches, exact": [exact_stream(match)],
        "matches, views": view_streams(match, [setting.logs / "views"])[: setting.size(99, 2)],
    }
    with (
        running_echo() as echo,
        scratch_folder() as folder,
        zmq.Context() as context,
        context.socket(zmq.REQ) as socket,
    ):
        socket.connect(echo.endpoint)
        driver = _build_driver(folder)
        rows = [(name, *_measure(streams, socket, driver)) for name, streams in inputs.items()]
    columns = [f"{who} {what}" for who in ("Python", "C++") for what in ("p50", "p99", "/ echo")]
    say_table(["µs", "echo p50", *columns[: len(rows[0]) - 2]], rows)


def _build_driver(folder: Path) -> Path | None:
    command: list[str | Path] = [
        "c++",
        "-std=c++17",
        "-O2",
        f"-I{_INCLUDE}",
        _DRIVER,
        "-lzmq",
        "-o",
        folder / "driver",
    ]
    if (
        _DRIVER.exists()
        and shutil.which("c++")
        and not subprocess.run(command, check=False).returncode
    ):
        return folder / "driver"
    note(f"no C++ figures: they need {_DRIVER}, a compiler, libzmq and msgpack-cxx")
    return None


def _measure(streams: list[Stream], echo: "zmq.Socket[bytes]", driver: Path | None) -> list[float]:
    def bounce(arguments: dict[str, Any]) -> Any:
        echo.send(msgpack.packb(arguments))
        return msgpack.unpackb(echo.recv())

    micros: dict[str, list[float]] = {"echo": [], "Python": [], **({"C++": []} if driver else {})}
    with running_sidecar() as first, running_sidecar() as second, Client(first.endpoint) as client:
        for queries in np.array_split(np.vstack([stream.queries for stream in streams]), _ROUNDS):
            systems = {"echo": bounce, "Python": lambda arguments: client.predict(**arguments)}
            for name, run in time_interleaved(
                systems, list(map(query_arguments, queries.tolist()))
            ).items():
                micros[name] += run.micros.tolist()
            if driver:
                done = subprocess.run(
                    [driver, second.endpoint],
                    input=queries.tobytes(),
                    capture_output=True,
                    check=True,
                )
                micros["C++"] += map(float, done.stdout.split())
    bare, *clients = (Timed([], np.array(times)) for times in micros.values())
    figures = [
        (c.percentile(50), c.percentile(99), c.percentile(50) / bare.percentile(50))
        for c in clients
    ]
    return [bare.percentile(50), *np.ravel(figures).tolist()]
