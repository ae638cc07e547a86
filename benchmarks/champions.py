"""Errors on tournament teams, through the wire, with their test games left out of every base."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agent_bridge.cli.output import say, say_table
from agent_bridge.evaluation.metrics import Scored
from agent_bridge.model import OpponentModel, Session
from agent_bridge.streams import Stream, exact_stream, query_arguments, view_streams
from agent_bridge.training.train import train
from benchmarks.accuracy import SECOND_HALF, through_wire
from benchmarks.harness import Setting
from benchmarks.shipped import general_model, general_rows
from logparse import Dataset

_TEAMS = {"CYRUS": "cyrus2024", "YuShan2024": "yushan2024"}
_TESTS = ("-24-", "-25-", "-26-", "-27-")
_STRANGER = "YuShan2024"
_SHORT_LOG_ROWS = 300


def _split(setting: Setting, team: str) -> tuple[Dataset, Dataset]:
    rows = setting.rows(f"champions/*{_TEAMS[team]}*", team)
    tested = np.array([any(word in game for word in _TESTS) for game in rows["game"]])
    return rows.take(~tested), rows.take(tested)


def _error(model: OpponentModel, streams: Sequence[Stream], learn: bool = False) -> float:
    scored = Scored.join([run.scored for run in through_wire(model, streams, learn)])
    return float(100 * scored.wrong[scored.truth["cycle"] >= SECOND_HALF * learn].mean())


def _taught(model: OpponentModel, game: Dataset) -> OpponentModel:
    """What `merge` makes of a coach's profile."""
    coach, session = model.twin(), Session()
    for query in exact_stream(game).queries:
        coach.observe(session, **query_arguments(query))
        coach.learn_from(session)
    return model.twin(lessons=coach.lessons())


def run(setting: Setting) -> None:
    """Print the tables of docs/accuracy.md on champions."""
    parts: dict[str, Any] = {"forecast": False, "advice": False}

    def errors(model: OpponentModel, test: Dataset, learn: bool = False) -> list[float]:
        exact = [exact_stream(game) for game in test.games()]
        viewed = view_streams(test, setting.views)[: setting.size(99, 2)]
        return [_error(model, streams, learn) for streams in (exact, viewed)]

    base = general_model(setting, general_rows(setting, [*_TESTS, "fra-drill-03"]), forecast=False)
    rows = []
    for team in _TEAMS:
        known, test = _split(setting, team)
        own = train(known, base=base, recorded=view_streams(known, setting.views), **parts)
        rows += [(f"{team}, base", *errors(base, test)), (f"{team}, trained", *errors(own, test))]
    say_table(["error %", "exact", "views"], rows)
    drill = exact_stream(setting.rows("drills/fra-drill-03", limit=setting.size(16_000, 500)))
    say(f"FRA-UNIted drill, base: {_error(base, [drill]):.2f}%\n")

    base = general_model(setting, general_rows(setting, [_TEAMS[_STRANGER]]), forecast=False)
    known, test = _split(setting, _STRANGER)
    short = known.take(slice(_SHORT_LOG_ROWS))
    rows = [
        ("frozen", *errors(base, test)),
        ("learning, second halves", *errors(base, test, learn=True)),
        ("frozen, with one match's exact lessons", *errors(_taught(base, known.games()[0]), test)),
        (f"trained on {len(short)} rows", *errors(train(short, base=base, **parts), test)),
        ("the same, afresh", *errors(train(short, base=None, **parts), test)),
    ]
    say_table([f"{_STRANGER} unseen, error %", "exact", "views"], rows)
