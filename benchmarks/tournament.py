"""What a final asks of sidecars: start-up, deadlines, memory, kills and bad requests."""

import contextlib
import gc
import itertools
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq

from agent_bridge.cli.output import say, say_table
from agent_bridge.client import Client
from agent_bridge.evaluation.replay import CYCLE_S
from agent_bridge.lab.bundle import make_bundle
from agent_bridge.model.files import load_lessons
from agent_bridge.sidecar.profile import Profile
from agent_bridge.sidecar.spawn import Running, running_sidecar
from agent_bridge.streams import query_arguments, view_streams
from benchmarks.harness import Setting, resident_mb, running_echo, scratch_folder

PLAYERS = 11
_DEADLINE_MS = 5.0
_NOBODY = 65534
Requests = list[dict[str, Any]]


def run(setting: Setting) -> None:
    """About 20 minutes, on an otherwise idle machine."""
    streams = view_streams(
        setting.rows("matches/match-0[56]*", "CyrusBase"), [setting.logs / "views"]
    )
    requests = [query_arguments(query) for stream in streams for query in stream.queries]
    starts(setting.size(PLAYERS, 2))
    deadlines(requests, setting.size(6000, 30))
    memory(requests, setting.size(1_000_000, 5000))
    kills(requests, setting.size(200, 3))
    malformed(requests, setting.size(100_000, 1000))


def deadlines(requests: Requests, cycles: int) -> None:
    """Five teams of 11 clients take turns within each cycle.

    The echoes show the machine's floor.
    """
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())

        def sidecars(count: int) -> list[Running]:
            return [stack.enter_context(running_sidecar("--profile", folder)) for _ in range(count)]

        teams = {
            "11 sidecars, asked in turn": (sidecars(PLAYERS), _ask_in_turn),
            "one shared sidecar, asked in turn": (sidecars(1), _ask_in_turn),
            "11 sidecars, asked at once": (sidecars(PLAYERS), _ask_at_once),
            "one shared sidecar, asked at once": (sidecars(1), _ask_at_once),
            "11 bare echoes, asked at once": (
                [stack.enter_context(running_echo()) for _ in range(PLAYERS)],
                _ask_at_once,
            ),
        }
        clients = {
            name: [
                stack.enter_context(Client(own[k % len(own)].endpoint, connect_ms=5000))
                for k in range(PLAYERS)
            ]
            for name, (own, _) in teams.items()
        }
        times: dict[str, list[float]] = {name: [] for name in teams}
        gc.freeze()
        start = time.monotonic()
        for cycle in range(cycles):
            asked = [
                requests[(cycle + k * len(requests) // PLAYERS) % len(requests)]
                for k in range(PLAYERS)
            ]
            for turn, (name, (_, ask)) in enumerate(teams.items()):
                time.sleep(
                    max(0.0, start + (cycle + turn / len(teams)) * CYCLE_S - time.monotonic())
                )
                times[name] += ask(clients[name], asked)
        rows = []
        for name, (own, _) in teams.items():
            in_time = np.array(times[name]) <= _DEADLINE_MS
            learned = sum(
                (client.stats() or {}).get("learned", 0) for client in clients[name][: len(own)]
            )
            peak = max(resident_mb(server.process.pid, "VmHWM") for server in own)
            percentiles = np.nanpercentile(times[name], (50, 99))
            rows.append(
                (
                    name,
                    int((~in_time).sum()),
                    f"{100 * in_time.mean():.3f}",
                    *percentiles,
                    learned,
                    peak,
                )
            )
    header = [
        f"{cycles * PLAYERS:,} requests each",
        "missed",
        "in time %",
        "p50 ms",
        "p99 ms",
        "learned",
        "peak MB",
    ]
    say_table(header, rows)


def _ask_in_turn(clients: Sequence[Client], asked: Requests) -> list[float]:
    return [
        _ask_at_once([client], [request])[0] for client, request in zip(clients, asked, strict=True)
    ]


def _ask_at_once(clients: Sequence[Client], asked: Requests) -> list[float]:
    sent = []
    for client, request in zip(clients, asked, strict=True):
        sent.append(time.perf_counter())
        client.send(**request)
    return [
        1e3 * (time.perf_counter() - start) if client.collect(2 * _DEADLINE_MS) else np.nan
        for client, start in zip(clients, sent, strict=True)
    ]


def memory(requests: Requests, count: int) -> None:
    """Resident memory while one sidecar answers and learns at full speed."""
    stream, rows = itertools.cycle(requests), []
    with running_sidecar() as sidecar, Client(sidecar.endpoint) as client:
        for fifth in range(6):
            rows.append(
                (
                    fifth * count // 5,
                    resident_mb(sidecar.process.pid),
                    (client.stats() or {})["learned"],
                )
            )
            for request in itertools.islice(stream, count // 5 * (fifth < 5)):
                client.predict(**request)
    say_table(["requests", "MB", "learned"], rows)


def _time_to_ready(
    command: list[Any],
    socket: Path,
    cache: Path,
    delay: float = 0,
    linger: float = 0,
    **options: Any,
) -> float:
    time.sleep(delay)
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "NUMBA_CACHE_DIR": str(cache)}
    start = time.monotonic()
    with subprocess.Popen(
        [*command, "serve", "--bind", f"ipc://{socket}"],
        env=environment,
        stderr=subprocess.DEVNULL,
        **options,
    ) as process:
        try:
            with Client(f"ipc://{socket}", connect_ms=0) as client:
                ready = client.wait_until_ready(60)
            seconds = time.monotonic() - start if ready else np.nan
            time.sleep(max(0.0, linger - seconds))
        finally:
            process.terminate()
    return seconds


def starts(players: int) -> None:
    """From starting the process to the first answer to a ping."""
    with scratch_folder() as folder:
        folder.chmod(0o1777)
        installed = [sys.executable, "-m", "agent_bridge"]
        rows = [
            (f"installed, {name} cache", _time_to_ready(installed, folder / "s", folder))
            for name in ("no", "warm")
        ]
        make_bundle(folder / "made")
        bundle = (folder / "made").rename(folder / "moved")
        subprocess.run(["chmod", "-R", "a-w", bundle], check=True)
        user = {"user": _NOBODY, "group": _NOBODY} if os.getuid() == 0 else {}

        def start(player: int) -> float:
            socket, cache = folder / f"player-{player}", folder / f"cache-{player}"
            return _time_to_ready(
                [bundle / "bin/dribblecast"],
                socket,
                cache,
                2 * player,
                2 * (players - player),
                **user,
            )

        for name in ("no", "warm"):
            with ThreadPoolExecutor(players) as pool:
                rows.append(
                    (
                        f"bundle, slowest of {players} starts, each with {name} cache of its own",
                        float(np.max(list(pool.map(start, range(players))))),
                    )
                )
    say_table(["start to ready", "s"], rows)


def kills(requests: Requests, count: int) -> None:
    """kill -9 a sidecar while it saves, and see that its file holds all that it had confirmed."""
    rng, stream, lost, midway = random.Random(0), itertools.cycle(requests), 0, 0
    with scratch_folder() as folder:
        for _ in range(count):
            with (
                running_sidecar("--profile", folder) as sidecar,
                Client(sidecar.endpoint) as client,
            ):
                for request in itertools.islice(stream, 100):
                    client.predict(**request)
                start = time.perf_counter()
                confirmed = (client.save() or {})["lessons"]
                seconds = time.perf_counter() - start
                for request in itertools.islice(stream, 20):
                    client.predict(**request)
                for _ in range(4):
                    client.save(0)
                time.sleep(rng.uniform(0.2, 2) * seconds)
                sidecar.process.kill()
            midway += any(folder.glob(".*.partial"))
            with contextlib.closing(Profile(str(folder))) as profile:
                lost += len(load_lessons(profile.path)) < confirmed
    say(f"{count} kills, {midway} of them with a file half written: {lost} lost a saved state.\n")


def bad_requests(good: Requests, rng: random.Random) -> Iterator[bytes]:
    """An endless mixture of requests that must all be refused."""
    wrong_values = [
        "x",
        b"x",
        [],
        {},
        [[1]],
        float("nan"),
        float("inf"),
        -5,
        2**63,
        [1e9] * 9,
        [float("nan")] * 9,
    ]
    keys = [
        "op",
        "state",
        "deadline_ms",
        "restarts",
        "exact",
        "ages",
        "observer",
        "cycle",
        "unum",
        "nonsense",
    ]
    while True:
        request = {"op": "predict", **rng.choice(good)}
        packed = msgpack.packb(request)
        yield msgpack.packb({**request, rng.choice(keys): rng.choice(wrong_values)})
        yield msgpack.packb(
            {**request, "op": "learn", "action": "kick", "state": rng.choice(wrong_values)}
        )
        yield packed[: rng.randrange(len(packed))]
        yield rng.choice(
            [
                b"\xc1" + rng.randbytes(40),
                b"\x91" * 3000,
                b"\xdd\xff\xff\xff\xff",
                packed * 200,
                packed + b"x",
            ]
        )


def malformed(requests: Requests, count: int) -> None:
    """Each must get an error, and leave the model and the memory as they were."""
    with running_sidecar() as sidecar, zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, 5000
        socket.connect(sidecar.endpoint)
        before, refused = resident_mb(sidecar.process.pid), 0
        for message in itertools.islice(bad_requests(requests, random.Random(0)), count):
            socket.send(message)
            refused += msgpack.unpackb(socket.recv()).get("error", {}).get("code") not in (
                None,
                "internal",
            )
        with Client(sidecar.endpoint, 100) as client:
            serving, learned = (
                client.predict(**requests[0]) is not None,
                (client.stats() or {})["learned"],
            )
        growth = resident_mb(sidecar.process.pid) - before
    say(
        f"{count:,} malformed requests: {refused:,} refused, {learned} learned, {growth:+.1f} "
        f"MB, still serving: {serving}."
    )
