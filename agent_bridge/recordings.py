"""What `serve --record` wrote, as streams of queries with the answers that the players got."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.replay import answer_of
from agent_bridge.model.queries import KEYS, QueryWriter
from agent_bridge.model.records import ANSWER, QUERY, blank, join
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.protocol import Message, Request
from agent_bridge.sidecar.recorder import is_sidecar_recording, read_exchanges
from agent_bridge.streams import Stream
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.formats.finding import walk
from logparse.physics.state import BX, PVX

Source = str | os.PathLike[str]
_SAME_BALL_WITHIN = 3.0
_SAMPLES = 64
_REWIND_CYCLES = 100
"""A client whose cycle falls by more has begun another game."""
_MISSED = blank(ANSWER).tobytes()


class Recorded(NamedTuple):
    """What one client asked in one game, and what he was told."""

    stream: Stream
    answers: Array
    """An `ANSWER` for each query; NaN where none left in time."""
    source: Path
    replies: list[bytes]
    """Each query's whole reply, with its forecast and advice, as msgpack."""


class _Prediction(NamedTuple):
    client: bytes
    request: Request
    reply: Message
    missed: bool
    raw_reply: bytes


def recording_files(sources: Iterable[Source]) -> list[Path]:
    """The recordings among files and in folders. All else is passed over."""
    files = [f for s in map(Path, sources) for f in (walk(s) if s.is_dir() else [s])]
    found = {f.resolve(): f for f in files if f.is_file() and is_sidecar_recording(f)}
    return sorted(found.values())


def read_recordings(dataset: Dataset, sources: Iterable[Source]) -> list[Recorded]:
    """Tie recordings to the games of `dataset`, by where the ball was in each cycle.

    A client whose game is not among them is left out. Streams of one game share its dataset.
    """
    sources = list(sources)
    if not (files := recording_files(sources)):
        raise DribblecastError(
            f"no recording from `dribblecast serve --record` in {', '.join(map(str, sources))}"
        )
    games, recorded = _Games(dataset), []
    for file in files:
        for queries, answers, replies in _runs(file):
            if tied := games.tie(queries):
                recorded.append(Recorded(Stream(queries, *tied), answers, file, replies))
    if not recorded:
        raise DribblecastError(
            f"none of the {len(files)} recording(s) shows the dribblers of the given games and "
            "team; give the log of the game in which they were made, with requests that had `cycle`"
        )
    return recorded


def describe_recording(path: Source) -> dict[str, Any]:
    """The facts about one recording that need no log."""
    counts: Counter[str] = Counter()
    clients, teams, warnings, cycles = set(), set(), set(), []
    for client, request, reply, missed, _ in _predictions(Path(path)):
        counts.update(
            predictions=1, missed=int(missed), labelled=int("previous_action" in reply),
            forecasts=int("scenarios" in reply), advice=int("advice" in reply),
        )  # fmt: skip
        clients.add(client)
        teams.add(request.team)
        warnings.add(reply.get("warning", {}).get("code"))
        cycles += [] if request.cycle is None else [request.cycle]
    return {
        "kind": "recording",
        **{n: counts[n] for n in ("predictions", "missed", "labelled", "forecasts", "advice")},
        "clients": len(clients),
        "cycles": [min(cycles), max(cycles)] if cycles else [],
        "teams": sorted(filter(None, teams)),
        "warnings": sorted(filter(None, warnings)),
    }


def _predictions(file: Path) -> Iterator[_Prediction]:
    """Those that were answered, or were sound but came too late."""
    for exchange in read_exchanges(file):
        try:
            reply = msgpack.unpackb(exchange.reply)
            if not reply["ok"] and reply["error"]["code"] != "late":
                continue
            request = protocol.decode(exchange.request)
        except (ValueError, TypeError, LookupError, protocol.RequestError) as error:
            raise DribblecastError(f"{file}: a damaged recording ({error!r:.80})") from error
        if request.op == "predict":
            missed = exchange.late or not reply["ok"]
            yield _Prediction(exchange.client, request, reply, missed, exchange.reply)


def _runs(file: Path) -> Iterator[tuple[Array, Array, list[bytes]]]:
    """The queries, answers and replies of each client, kind of state and game."""
    writer = QueryWriter()
    by_client: dict[tuple[bytes, bool], list[tuple[bytes, bytes, bytes]]] = defaultdict(list)
    for client, request, reply, missed, raw in _predictions(file):
        if request.cycle is not None:
            exact = bool(request.exact)
            writer.write(request.state, exact, protocol.given(request, KEYS))
            try:
                answer = _MISSED if missed else np.array(answer_of(reply), ANSWER).tobytes()
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise DribblecastError(f"{file}: a damaged recording ({error!r:.80})") from error
            by_client[client, exact].append((writer.query.tobytes(), answer, raw))
    for triples in by_client.values():
        asked, answered, replies = zip(*triples, strict=True)
        queries, answers = join(QUERY, asked), join(ANSWER, answered)
        starts = np.flatnonzero(np.diff(queries["cycle"]) < -_REWIND_CYCLES) + 1
        for start, end in itertools.pairwise([0, *starts, len(queries)]):
            yield queries[start:end], answers[start:end], list(replies[start:end])


class _Games:
    """Finds the game, and the side in it, that a run of queries is about."""

    def __init__(self, dataset: Dataset) -> None:
        self._games = dataset.games()
        game_of = np.repeat(np.arange(len(self._games)), list(map(len, self._games)))
        order = np.argsort(dataset["cycle"], kind="stable")
        self._cycles, self._balls = dataset["cycle"][order], dataset.stack(("bx", "by"))[order]
        self._sides = (2 * game_of + (dataset["side"] == "l"))[order]

    def tie(self, queries: Array) -> tuple[Array, Dataset] | None:
        """The row that each query is about or -1, and the game; None if no game fits."""
        near, far = Counter[int](), Counter[int]()
        for query in queries[:: max(1, len(queries) // _SAMPLES)]:
            rows = slice(*np.searchsorted(self._cycles, query["cycle"] + np.arange(2)))
            gaps = np.linalg.norm(self._balls[rows] - query["state"][BX:PVX], axis=1)
            near.update(self._sides[rows][gaps <= _SAME_BALL_WITHIN].tolist())
            far.update(self._sides[rows][gaps > _SAME_BALL_WITHIN].tolist())
        best = max(near, key=lambda side: near[side] - far[side], default=None)
        if best is None or near[best] <= 2 * far[best]:
            return None
        game = self._games[best // 2]
        own = np.flatnonzero((game["side"] == "l") == best % 2)
        known = zip(game["cycle"][own].tolist(), game["unum"][own].tolist(), strict=True)
        row_of = dict(zip(known, own.tolist(), strict=True))
        asked = zip(queries["cycle"].tolist(), queries["unum"].tolist(), strict=True)
        return np.array([row_of.get(key, -1) for key in asked], np.int64), game
