"""Forecasts of the champions' last matches, which no forecaster here is trained on."""

import argparse
import dataclasses
import time
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from agent_bridge.cli.output import say, say_table
from agent_bridge.config import load_config
from agent_bridge.evaluation.forecasts import HORIZON, SCENARIOS, ForecastScores
from agent_bridge.model import Session, load_model
from agent_bridge.model.batch import tracks_of
from agent_bridge.model.forecast.forecaster import Forecaster
from agent_bridge.model.forecast.foresight import Foresight
from agent_bridge.model.forecast.sequels import Chronicle
from agent_bridge.streams import Stream, exact_stream, query_arguments, view_streams
from agent_bridge.training.forecast.train import train_forecaster
from benchmarks.harness import Setting, time_interleaved
from benchmarks.shipped import general_rows
from logparse import Dataset

_CHAMPIONS = {"CYRUS": "cyrus2024", "YuShan2024": "yushan2024"}
_STRANGER = "YuShan2024"
_MEASURES = ("ball_5", "ball_10", "player_10", "release_auc", "receiver")
_HEADER = ("ball, 5", "ball, 10", "dribbler, 10", "release AUC", "receiver")
_RESTARTS = (1, 64)
_SECOND_HALF = 3001
_SHORT_LOG_ROWS = 300


def _scores(
    forecaster: Forecaster, streams: Sequence[Stream], *, learn: bool = False, first_cycle: int = 0,
    count: int = SCENARIOS, restarts: int = 0, whose: str = "forecast",
) -> list[float]:  # fmt: skip
    """With `learn`, each stream teaches a memory of its own."""
    scores, physics = ForecastScores(), forecaster.physics
    for stream in streams:
        foresight, chronicle = Foresight(forecaster, load_config().capacity), Chronicle()
        asked = (stream.rows >= 0) & (stream.queries["cycle"] >= first_cycle)
        for number, track in enumerate(tracks_of(stream.queries, physics)[:, None]):
            if asked[number]:
                scores.add(stream, number, foresight.forecast(track, HORIZON, count, restarts))
            if learn:
                foresight.learn(chronicle.note(track, physics))
    summary = scores.summary()
    return [summary[name][whose] if name in summary else np.nan for name in _MEASURES]


def _table(title: str, rows: Iterable[tuple[str, Any]]) -> None:
    cells = [[name, *(f"{value:.3f}" for value in values)] for name, values in rows]
    say_table((title, *_HEADER), cells)


def _without_graph(forecaster: Forecaster) -> Forecaster:
    return Forecaster(forecaster.networks, forecaster.physics)


def _views(setting: Setting, rows: Dataset) -> list[Stream]:
    return view_streams(rows, setting.views)[: setting.size(None, 2)]


def _base(setting: Setting, without: Sequence[str]) -> Forecaster:
    """The shipped model's forecaster, had some games not been recorded."""
    rows = general_rows(setting, without)
    watched = rows.take(np.isin(rows["team"], ["CyrusBase", *_CHAMPIONS]))
    return _train(setting, rows, _views(setting, watched), None)


def _train(
    setting: Setting, rows: Dataset, views: Sequence[Stream], base: Forecaster | None
) -> Forecaster:
    config = dataclasses.replace(load_config(), effort=setting.size(1.0, 0.1))
    start = time.process_time()
    forecaster = train_forecaster(rows, views, base, config, np.random.default_rng(0))
    assert forecaster is not None
    seconds = time.process_time() - start
    say(f"{len(rows):,} rows {'on a base' if base else 'afresh'}: {seconds:.0f} s of CPU")
    return forecaster


def _known_teams(setting: Setting, games: dict[str, list[Dataset]]) -> None:
    base, cases = _base(setting, [own[-1]["game"][0] for own in games.values()]), []
    for *known, held_out in games.values():
        rows, exact = Dataset.join(known), exact_stream(held_out)
        passing = (held_out["release_in"] == 0) & (held_out["receiver"] > 0)
        streams = {
            "exact": [exact],
            "passes": [exact._replace(rows=np.where(passing, exact.rows, -1))],
            "views": _views(setting, held_out),
            "no scene": [exact_stream(held_out, scene=False)],
        }
        cases.append((_train(setting, rows, _views(setting, rows), base), streams))

    def mean(kind: str, change: Any = lambda same: same, **options: Any) -> Any:
        return np.mean([_scores(change(f), streams[kind], **options) for f, streams in cases], 0)

    _table(
        "a known team",
        [
            ("exact", mean("exact")),
            ("exact, plain rules", mean("exact", whose="plain")),
            ("views", mean("views")),
            ("views, plain rules", mean("views", whose="plain")),
            ("at the passing kick", mean("passes")),
            ("at the passing kick, plain rules", mean("passes", whose="plain")),
            ("exact, no scene", mean("no scene")),
            ("exact, 8 scenarios", mean("exact", count=8)),
            ("exact, the base alone", mean("exact", lambda _: base)),
            ("exact, networks alone", mean("exact", _without_graph)),
            *((f"exact, r_a = {r}", mean("exact", restarts=r)) for r in _RESTARTS),
        ],
    )


def _new_team(setting: Setting, games: list[Dataset]) -> None:
    base, first = _base(setting, [_CHAMPIONS[_STRANGER]]), games[0]
    exact, views = [exact_stream(game) for game in games[-3:]], _views(setting, games[-1])

    def late(forecaster: Forecaster, streams: Sequence[Stream] = exact, **options: Any) -> Any:
        return _scores(forecaster, streams, first_cycle=_SECOND_HALF, **options)

    short, whole = (
        _train(setting, rows, [], base) for rows in (first.take(slice(_SHORT_LOG_ROWS)), first)
    )
    _table(
        "a new team, second halves",
        [
            ("plain rules", late(base, whose="plain")),
            ("networks alone", late(_without_graph(base))),
            ("with the graph", late(base)),
            ("learning", late(base, learn=True)),
            *((f"learning, r_a = {r}", late(base, learn=True, restarts=r)) for r in _RESTARTS),
            (f"trained on {_SHORT_LOG_ROWS} of its rows", late(short)),
            ("trained on one of its matches", late(whole)),
            ("views", late(base, views)),
            ("views, learning", late(base, views, learn=True)),
        ],
    )


def _speed(rows: Dataset) -> None:
    """The whole of `predict`, with the shipped model."""
    model = load_model()
    requests = [query_arguments(query) for query in exact_stream(rows).queries]
    asked: dict[str, dict[str, Any]] = {
        "no forecast": {},
        "10 cycles, 8 scenarios": {"horizon": 10},
        "10 cycles, 16 scenarios": {"horizon": 10, "scenarios": 16},
        "20 cycles, 32 scenarios": {"horizon": 20, "scenarios": 32},
        "10 cycles, r_a = 4,096 within 0.5 ms": {
            "horizon": 10,
            "restarts": 4096,
            "deadline_ms": 0.5,
        },
    }

    def asking(sent: list[dict[str, Any]]) -> Any:
        session = Session()
        return lambda k: model.predict(**sent[k], session=session).action

    systems = {name: asking([r | keys for r in requests]) for name, keys in asked.items()}
    systems["no forecast, but advice for the nearest defender"] = asking(
        [r | {"defender": d} for r, d in zip(requests, rows.nearest_defender.tolist(), strict=True)]
    )
    times = time_interleaved(systems, list(range(len(requests))))
    cells = [[name, *map(own.percentile, (50, 99))] for name, own in times.items()]
    say_table(("predict with the whole scene", "p50 µs", "p99 µs"), cells)


def add_options(parser: argparse.ArgumentParser) -> None:
    """Let one table be made alone."""
    parser.add_argument("--only", choices=("known", "new", "speed"), help="one of the tables")


def run(setting: Setting, only: str | None = None) -> None:
    """Print the tables of docs/forecast.md."""
    games = {
        team: setting.rows(f"champions/*{name}*", team).games() for team, name in _CHAMPIONS.items()
    }
    if only in (None, "known"):
        _known_teams(setting, games)
    if only in (None, "new"):
        _new_team(setting, games[_STRANGER])
    if only in (None, "speed"):
        _speed(Dataset.join([own[-1] for own in games.values()]))
