"""Forecasts of the champions' last matches, which no forecaster here is trained on."""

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
from benchmarks.harness import Setting, time_interleaved, timed
from logparse import Dataset

_CHAMPIONS = {"CYRUS": "cyrus2024", "YuShan2024": "yushan2024"}
_STRANGER = "YuShan2024"
_MEASURES = ("ball_5", "ball_10", "player_10", "release_auc", "receiver")
_HEADER = ("ball, 5", "ball, 10", "dribbler, 10", "release AUC", "receiver")
_RESTARTS = (1, 2, 8, 64)
_SECOND_HALF = 3001
_DRILL_ROWS = 6000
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


class _Recordings:
    """Each champion's training matches and his last one, and what else a base is trained on."""

    def __init__(self, setting: Setting) -> None:
        self._folder = [setting.logs / "champions/views"]
        games = {
            team: setting.rows(f"champions/*{name}*").games()[setting.size(0, -2) :]
            for team, name in _CHAMPIONS.items()
        }
        self.known = {team: Dataset.join(own[:-1]) for team, own in games.items()}
        self.held_out = {team: _of(own[-1], team) for team, own in games.items()}
        drills = ("drills/helios-drill-01", "drills/fra-drill-01")
        self._others = [setting.rows("matches/match-0[1-4]*")]
        self._others += [setting.rows(name, limit=_DRILL_ROWS) for name in drills]
        self._quick = setting.quick

    def views(self, rows: Dataset) -> list[Stream]:
        """What the defenders saw of some games."""
        return view_streams(rows, self._folder)[: 2 if self._quick else None]

    def base(self, teams: Sequence[str]) -> Forecaster:
        """A stand-in for the shipped model's forecaster that knows only these champions."""
        known = Dataset.join([self.known[team] for team in teams])
        return _train(Dataset.join([known, *self._others]), self.views(known), None)


def _of(rows: Dataset, team: str) -> Dataset:
    return rows.take(rows["team"] == team)


def _train(rows: Dataset, views: Sequence[Stream], base: Forecaster | None) -> Forecaster:
    rng = np.random.default_rng(0)
    forecaster, seconds = timed(train_forecaster, rows, views, base, load_config(), rng)
    assert forecaster is not None
    say(f"{len(rows):,} rows {'on a base' if base else 'afresh'}: {seconds:.0f} s")
    return forecaster


def _known_teams(recordings: _Recordings) -> None:
    base, cases = recordings.base(list(_CHAMPIONS)), []
    for team, held_out in recordings.held_out.items():
        rows = _of(recordings.known[team], team)
        tuned = _train(rows, recordings.views(rows), base)
        streams = {
            "exact": [exact_stream(held_out)],
            "views": recordings.views(held_out),
            "no scene": [exact_stream(held_out, scene=False)],
        }
        cases.append((tuned, streams))

    def mean(kind: str, change: Any = lambda same: same, **options: Any) -> Any:
        return np.mean([_scores(change(f), streams[kind], **options) for f, streams in cases], 0)

    _table(
        "a known team",
        [
            ("exact", mean("exact")),
            ("exact, plain rules", mean("exact", whose="plain")),
            ("views", mean("views")),
            ("views, plain rules", mean("views", whose="plain")),
            ("exact, no scene", mean("no scene")),
            ("exact, 8 scenarios", mean("exact", count=8)),
            ("exact, the base alone", mean("exact", lambda _: base)),
            ("exact, networks alone", mean("exact", _without_graph)),
            *((f"exact, r_a = {r}", mean("exact", restarts=r)) for r in _RESTARTS),
        ],
    )


def _new_team(recordings: _Recordings) -> None:
    base = recordings.base([team for team in _CHAMPIONS if team != _STRANGER])
    first, *others = _of(recordings.known[_STRANGER], _STRANGER).games()
    tests = [*others[-2:], recordings.held_out[_STRANGER]]
    exact, views = [exact_stream(game) for game in tests], recordings.views(tests[-1])

    def late(forecaster: Forecaster, streams: Sequence[Stream] = exact, **options: Any) -> Any:
        return _scores(forecaster, streams, first_cycle=_SECOND_HALF, **options)

    short, whole = (_train(rows, [], base) for rows in (first.take(slice(_SHORT_LOG_ROWS)), first))
    _table(
        "a new team, second halves",
        [
            ("plain rules", late(base, whose="plain")),
            ("networks alone", late(_without_graph(base))),
            ("with the graph", late(base)),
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

    def asking(keys: dict[str, Any]) -> Any:
        session = Session()
        return lambda request: model.predict(**request, **keys, session=session).action

    times = time_interleaved({name: asking(keys) for name, keys in asked.items()}, requests)
    cells = [[name, *map(own.percentile, (50, 99))] for name, own in times.items()]
    say_table(("predict with the whole scene", "p50 µs", "p99 µs"), cells)


def run(setting: Setting) -> None:
    """Print the tables of docs/forecast.md."""
    recordings = _Recordings(setting)
    _known_teams(recordings)
    _new_team(recordings)
    _speed(Dataset.join(list(recordings.held_out.values())))
