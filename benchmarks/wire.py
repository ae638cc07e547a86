"""Round trips with default settings, beside an echo that makes the sidecar's own socket calls."""

import contextlib
import gc
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np

from agent_bridge.cli.output import note, say_table
from agent_bridge.client import Client
from agent_bridge.evaluation.replay import CYCLE_S
from agent_bridge.sidecar.spawn import Running, running_sidecar
from benchmarks.echo import running_echo
from benchmarks.harness import Setting, scratch_folder, time_interleaved
from benchmarks.traffic import Requests, recorded_requests

_DRIVER = Path(__file__).parent / "round_trip.cpp"
_INCLUDE = Path(__file__).parent.parent / "agent_bridge" / "include"
_PATIENCE_MS = 100
_DEADLINE_MS = 5.0
_SPELL = 10
_KINDS = ("plain", "scene, forecast and advice")
_HEADER = ("echo p50", "sidecar p50", "sidecar p99", "p50 / echo")


def run(setting: Setting) -> None:
    """The shipped model, learning as it goes; under three minutes. C++ needs a compiler."""
    kinds = dict(zip(_KINDS, recorded_requests(setting), strict=True))
    with contextlib.ExitStack() as stack:

        def connect(server: contextlib.AbstractContextManager[Running]) -> Client:
            endpoint = stack.enter_context(server).endpoint
            return stack.enter_context(Client(endpoint, _PATIENCE_MS, connect_ms=60_000))

        pairs = {kind: (connect(running_echo()), connect(running_sidecar())) for kind in kinds}
        gc.freeze()
        count = setting.size(4000, 300)
        busy = {kind: _back_to_back(pairs[kind], kinds[kind][:count]) for kind in kinds}
        rested = {kind: _after_silence(pairs[kind], kinds[kind][count:], setting) for kind in kinds}
        for title, times in (("after 100 ms of silence", rested), ("back to back", busy)):
            rows = [(kind, *_figures(*micros)) for kind, micros in times.items()]
            say_table([f"µs, {title}", *_HEADER], rows)
    _from_cpp(kinds["plain"][:count])


def _figures(echo: list[float], sidecar: list[float]) -> tuple[float, ...]:
    floor, (middle, high) = float(np.median(echo)), np.percentile(sidecar, (50, 99)).tolist()
    return floor, middle, high, middle / floor


def _back_to_back(clients: tuple[Client, Client], requests: Requests) -> list[list[float]]:
    systems = {c: lambda r, c=c: c.predict(**r, deadline_ms=_DEADLINE_MS) for c in clients}
    return [timed.micros.tolist() for timed in time_interleaved(systems, requests).values()]


def _after_silence(
    clients: tuple[Client, Client], requests: Requests, setting: Setting
) -> list[list[float]]:
    """Each is asked once a cycle, for a spell at a time, and is asleep in between.

    Asked in turn, the echo would be woken by its own receive timeout just before each request.
    """
    micros: list[list[float]] = [[], []]
    for first in range(0, setting.size(300, 60), _SPELL):
        for client, own in zip(clients, micros, strict=True):
            for request in requests[first : first + _SPELL]:
                time.sleep(CYCLE_S)
                start = time.perf_counter()
                answered = client.predict(**request, deadline_ms=_DEADLINE_MS)
                own.append(1e6 * (time.perf_counter() - start) if answered else 1e3 * _PATIENCE_MS)
    return micros


def _from_cpp(requests: Requests) -> None:
    rows = [[*r["state"], r["cycle"], r["unum"], *r["observer"], *r["ages"]] for r in requests]
    with scratch_folder() as folder:
        build = ["c++", "-std=c++17", "-O2", "-DMSGPACK_NO_BOOST", f"-I{_INCLUDE}", str(_DRIVER)]
        build += ["-lzmq", "-o", str(folder / "driver")]
        if not shutil.which("c++") or subprocess.run(build, check=False).returncode:
            note("no C++ figures: they need a compiler, libzmq and msgpack-cxx")
            return
        with running_sidecar() as sidecar:
            command, views = [str(folder / "driver"), sidecar.endpoint], np.array(rows).tobytes()
            done = subprocess.run(command, input=views, capture_output=True, check=True)
    micros = np.percentile(list(map(float, done.stdout.split())), (50, 99)).tolist()
    say_table(["µs, back to back from C++", "p50", "p99"], [("plain", *micros)])
