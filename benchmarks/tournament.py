"""What a final asks of sidecars: start-up, memory, deadlines, kills and bad requests."""

import contextlib
import gc
import itertools
import os
import random
import signal
import subprocess
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

import msgpack
import numpy as np
import zmq

from agent_bridge.cli.output import say, say_table
from agent_bridge.client import Client
from agent_bridge.evaluation.replay import CYCLE_S
from agent_bridge.lab.bundle import make_bundle
from agent_bridge.model.files import load_lessons
from agent_bridge.sidecar.spawn import running_sidecar
from benchmarks.echo import running_echo
from benchmarks.harness import Setting, resident_mb, scratch_folder
from benchmarks.team import PLAYERS, shared_mb, started_player
from benchmarks.traffic import Requests, bad_requests, recorded_requests

_PARTS = ("team", "deadlines", "cold", "kills", "endurance")
_DEADLINE_MS = 5.0
_PATIENCE_MS = 60_000
_MATCH_REQUESTS = 1500
"""Of one busy defender in a match."""
_NOBODY = 65534


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "--part", choices=_PARTS, action="append", help="only this; may be repeated"
    )


def run(setting: Setting, part: list[str] | None = None) -> None:
    """About ten minutes, on an otherwise idle machine."""
    (plain, full), parts = recorded_requests(setting), part or _PARTS
    if "team" in parts:
        team(full, setting.size(_MATCH_REQUESTS, 50))
    if "deadlines" in parts:
        deadlines(plain, full, setting.size(1500, 100))
    if "cold" in parts:
        cold_starts()
    if "kills" in parts:
        kills(plain, setting.size(200, 5))
    if "endurance" in parts:
        memory(plain, setting.size(200_000, 5000))
        malformed(full, setting.size(100_000, 1000))


def _of_player(requests: Requests, number: int, count: int) -> Requests:
    first = number * len(requests) // PLAYERS
    return list(itertools.islice(itertools.cycle(requests), first, first + count))


def team(requests: Requests, count: int) -> None:
    """Eleven players with a profile and recordings: their start, and their memory."""
    with scratch_folder() as folder, contextlib.ExitStack() as stack:
        options = "--profile", folder / "profile", "--record", folder / "recordings"
        players = [stack.enter_context(started_player(*options)) for _ in range(PLAYERS)]
        fresh = shared_mb(players)
        for number, player in enumerate(players):
            for request in _of_player(requests, number, count):
                player.client.predict(**request, timeout_ms=_PATIENCE_MS, deadline_ms=_DEADLINE_MS)
            player.client.save(_PATIENCE_MS)
        later = [player.ready_s for player in players[1:]]
        rows = [
            ("first player ready, s", players[0].ready_s),
            ("each later one, median s", float(np.median(later))),
            ("each later one, slowest s", max(later)),
            ("all together at the start, MB of PSS", fresh),
            (f"after {count:,} full requests each and a save, MB", shared_mb(players)),
        ]
        say_table(["eleven players", ""], rows)
        stack.close()
        time.sleep(1)  # for the sidecars to leave the folder


def deadlines(plain: Requests, full: Requests, cycles: int) -> None:
    """Teams of 11 clients take turns within each cycle, and all 11 ask at once."""
    with contextlib.ExitStack() as stack:

        def sidecars() -> list[Client]:
            return [stack.enter_context(started_player()).client for _ in range(PLAYERS)]

        def clients(endpoints: Sequence[str]) -> list[Client]:
            return [stack.enter_context(Client(e, connect_ms=_PATIENCE_MS)) for e in endpoints]

        echoes = clients([stack.enter_context(running_echo()).endpoint for _ in range(PLAYERS)])
        teams = {
            "11 echoes": (echoes, plain),
            "11 sidecars": (sidecars(), plain),
            "11 sidecars, with scene, forecast and advice": (sidecars(), full),
            "one shared sidecar": (
                clients([stack.enter_context(running_sidecar()).endpoint] * PLAYERS),
                plain,
            ),
        }
        asked = {
            name: list(zip(*(_of_player(own, k, cycles) for k in range(PLAYERS)), strict=True))
            for name, (_, own) in teams.items()
        }
        times: dict[str, list[float]] = {name: [] for name in teams}
        gc.freeze()
        start = time.monotonic()
        for cycle, (turn, name) in itertools.product(range(cycles), enumerate(teams)):
            time.sleep(max(0.0, start + (cycle + turn / len(teams)) * CYCLE_S - time.monotonic()))
            times[name] += _ask_at_once(teams[name][0], asked[name][cycle])
    rows = [
        (name, int((~(np.array(ms) <= _DEADLINE_MS)).sum()), *np.nanpercentile(ms, (50, 99)))
        for name, ms in times.items()
    ]
    say_table([f"{cycles * PLAYERS:,} requests each", "missed 5 ms", "p50 ms", "p99 ms"], rows)


def _ask_at_once(clients: Sequence[Client], asked: Sequence[dict]) -> list[float]:
    sent = []
    for client, request in zip(clients, asked, strict=True):
        sent.append(time.perf_counter())
        client.send(**request)
    return [
        1e3 * (time.perf_counter() - start) if client.collect(2 * _DEADLINE_MS) else np.nan
        for client, start in zip(clients, sent, strict=True)
    ]


def cold_starts() -> None:
    """The first player's start where nothing is cached."""
    with scratch_folder() as folder:
        folder.chmod(0o1777)
        with started_player(cache=folder / "installed") as player:
            rows = [("installed", player.ready_s, shared_mb([player]))]
        make_bundle(folder / "made")
        bundle = (folder / "made").rename(folder / "moved")
        subprocess.run(["chmod", "-R", "a-w", bundle], check=True)
        user = {"user": _NOBODY, "group": _NOBODY} if os.getuid() == 0 else {}
        script = bundle / "bin/with-sidecar"
        with started_player(script=script, cache=folder / "bundled", cwd="/", **user) as player:
            rows.append(("a moved, read-only bundle", player.ready_s, shared_mb([player])))
    say_table(["one player, with an empty cache", "ready, s", "MB of PSS"], rows)


def kills(requests: Requests, count: int) -> None:
    """kill -9 a sidecar while it saves. It must come back with all that it had confirmed."""
    rng, stream, lost, waits = random.Random(0), itertools.cycle(requests), 0, []
    with scratch_folder() as folder, started_player("--profile", folder) as player:
        client = player.client
        for _ in range(count):
            for request in itertools.islice(stream, 100):
                client.predict(**request)
            sidecar, start = player.sidecar, time.perf_counter()
            saved = client.save(_PATIENCE_MS) or {}
            seconds = time.perf_counter() - start
            for _ in range(4):
                client.save(0)
            time.sleep(rng.uniform(0.2, 2) * seconds)
            os.kill(sidecar, signal.SIGKILL)
            start = time.perf_counter()
            while not client.predict(**next(stream)):
                time.sleep(0.005)
            waits.append(time.perf_counter() - start)
            lost += len(load_lessons(Path(saved["path"]))) < saved["lessons"]
        client.save(_PATIENCE_MS)
    say(
        f"{count} kills during a save, with up to {saved['lessons']:,} lessons: {lost} lost a "
        f"saved state; an answer came after {np.median(waits):.2f} s, at most {max(waits):.2f} s.\n"
    )


def memory(requests: Requests, count: int) -> None:
    """Resident memory while one sidecar answers and learns at full speed."""
    stream, rows = itertools.cycle(requests), []
    with running_sidecar() as sidecar, Client(sidecar.endpoint) as client:
        for fifth in range(6):
            learned = (client.stats() or {})["learned"]
            rows.append((fifth * count // 5, resident_mb(sidecar.process.pid), learned))
            for request in itertools.islice(stream, count // 5 * (fifth < 5)):
                client.predict(**request)
    say_table(["requests", "MB resident", "learned"], rows)


def malformed(requests: Requests, count: int) -> None:
    """Each must get an error, and leave the model and the memory as they were."""
    with running_sidecar() as sidecar, zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, 5000
        socket.connect(sidecar.endpoint)
        before, refused = resident_mb(sidecar.process.pid), 0
        for message in itertools.islice(bad_requests(requests, random.Random(0)), count):
            socket.send(message)
            code = msgpack.unpackb(socket.recv()).get("error", {}).get("code")
            refused += code not in (None, "internal")
        with Client(sidecar.endpoint, 100) as client:
            serving = client.predict(**requests[0]) is not None
            learned = (client.stats() or {})["learned"]
        growth = resident_mb(sidecar.process.pid) - before
    say(
        f"{count:,} malformed requests: {refused:,} refused, {learned} learned, {growth:+.1f} "
        f"MB, still serving: {serving}."
    )
