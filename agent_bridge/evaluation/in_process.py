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
    warnings: dict[str, str] | None = None,
    progress: bool = False,
) -> Scored:
    """Answer every stream.

    With `learn`, each has a copy of the model that learns as a sidecar does. With `forecasts`,
    it is also asked for those, and they are scored there. `warnings` receives those that a
    sidecar would give, by their codes.
    """
    total = sum(len(stream.queries) for stream in streams)
    if not learn and not forecasts and total > _BATCH_WORTH_ROWS:
        threads = os.cpu_count() or 1
        rows = [model.predict_many(stream.queries, restarts, threads) for stream in streams]
        return tie_to_truth(streams, [own.view(ANSWER)[:, 0] for own in rows])
    asked: dict[str, Any] = {"horizon": HORIZON, "scenarios": SCENARIOS} if forecasts else {}

    def one_by_one(stream: Stream) -> Array:
        own, session = model.copy() if learn else model, Session()
        answers = np.empty((len(stream.queries), ANSWER.itemsize // 8))
        for row, query in enumerate(stream.queries):
            try:
                answers[row] = answer = own.predict(
                    **query_arguments(query), session=session, restarts=restarts, **asked
                )
            except DribblecastError as error:
                raise DribblecastError(f"row {row + 1}: {error}") from error
            if warnings is not None and (warning := session.warning or answer.warning):
                warnings[warning["code"]] = warning["message"]
            if forecasts:
                forecasts.add(stream, row, answer.extra)
            if learn:
                own.learn_from(session, paths=bool(forecasts))
            bar.update()
        return answers.view(ANSWER)[:, 0]

    with tqdm(total=total, unit=" rows", disable=None if progress else True, leave=False) as bar:
        return tie_to_truth(streams, [one_by_one(stream) for stream in streams])
