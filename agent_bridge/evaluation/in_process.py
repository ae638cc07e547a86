"""Putting streams to a model in this process."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.forecasts import HORIZON, SCENARIOS, ForecastScores
from agent_bridge.evaluation.metrics import Scored, tie_to_truth
from agent_bridge.model.opponent import OpponentModel, Session
from agent_bridge.model.records import ANSWER
from agent_bridge.streams import Stream, query_arguments
from dribblecast_jit import Array

_BATCH_WORTH_ROWS = 30_000
"""Below this, compiling the batch kernel on a first run would take longer than it saves."""


def evaluate(
    model: OpponentModel,
    streams: Sequence[Stream],
    *,
    learn: bool = False,
    restarts: int = 0,
    forecasts: ForecastScores | None = None,
    progress: bool = False,
) -> Scored:
    """Answer every stream.

    With `learn`, each has a copy of the model that learns as a sidecar does. With `forecasts`,
    it is also asked for those, and they are scored there.
    """
    total = sum(len(stream.queries) for stream in streams)
    if not learn and not forecasts and total > _BATCH_WORTH_ROWS:
        threads = os.cpu_count() or 1
        return tie_to_truth(
            streams,
            [model.predict_many(s.queries, restarts, threads).view(ANSWER)[:, 0] for s in streams],
        )
    with tqdm(total=total, unit=" rows", disable=None if progress else True, leave=False) as bar:
        answers = [
            _one_by_one(model.copy() if learn else model, s, learn, restarts, forecasts, bar)
            for s in streams
        ]
    return tie_to_truth(streams, answers)


def _one_by_one(
    model: OpponentModel,
    stream: Stream,
    learn: bool,
    restarts: int,
    forecasts: ForecastScores | None,
    bar: tqdm,
) -> Array:
    session, answers = Session(), np.empty((len(stream.queries), ANSWER.itemsize // 8))
    asked: dict[str, Any] = {"horizon": HORIZON, "scenarios": SCENARIOS} if forecasts else {}
    for row, query in enumerate(stream.queries):
        try:
            answers[row] = answer = model.predict(
                **query_arguments(query), session=session, restarts=restarts, **asked
            )
        except DribblecastError as error:
            raise DribblecastError(f"row {row + 1}: {error}") from error
        if forecasts:
            forecasts.add(stream, row, answer.extra)
        if learn:
            model.learn_from(session, paths=bool(forecasts))
        bar.update()
    return answers.view(ANSWER)[:, 0]
