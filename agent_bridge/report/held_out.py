"""Predictions for every row, by models that never saw its game."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agent_bridge.config import load_config
from agent_bridge.evaluation.held_out import seen_rows
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.evaluation.metrics import Scored
from agent_bridge.model import OpponentModel, load_model
from agent_bridge.report.spells import game_numbers
from agent_bridge.streams import exact_stream
from agent_bridge.training.train import train
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset

FOLDS = 3
CURVE_ROWS = (100, 400, 1600)
_MOST_TRAINING_ROWS = 8000
_EFFORT = 0.2


class HeldOut(NamedTuple):
    """The answers, and the models that gave them."""

    scored: Scored
    """In the order of the rows."""
    models: list[OpponentModel]
    model_of_row: Array
    curve: list[dict[str, float]]
    """The error on all rows, by the mean number of rows that the models were trained on."""
    afresh: bool
    """Whether they were trained from nothing, and not on top of the shipped model."""


def predict_held_out(dataset: Dataset, tick: Callable[[], object]) -> HeldOut:
    """Deal the games, or the thirds of a single one, into folds, and leave out each in turn."""
    games = game_numbers(dataset)
    fold_of = games % FOLDS if games[-1] else np.arange(len(dataset)) * FOLDS // len(dataset)
    folds = [fold_of == fold for fold in range(fold_of.max() + 1)]
    order = np.argsort(np.argsort(fold_of, kind="stable"))
    config = dataclasses.replace(load_config(), effort=_EFFORT)
    shipped = load_model()
    afresh = bool(seen_rows(shipped, dataset).any())
    fewest, curve = min(int((~fold).sum()) for fold in folds), []
    for limit in (*(rows for rows in CURVE_ROWS if rows < fewest), _MOST_TRAINING_ROWS):
        models, parts, sizes = [], [], []
        for fold in folds:
            known = dataset.take(np.flatnonzero(~fold)[:limit])
            model = train(
                known, config, base=None if afresh else shipped, views=False, advice=False,
                forecast=limit == _MOST_TRAINING_ROWS,
            )  # fmt: skip
            parts.append(evaluate(model, [exact_stream(dataset.take(fold))]))
            # Advice takes minutes to learn and is not scored, so it is always the shipped model's.
            trained = model.trained._replace(adviser=shipped.trained.adviser)
            models.append(OpponentModel(config, trained))
            sizes.append(len(known))
            tick()
        scored = Scored.join(parts).take(order)
        curve.append({"rows": round(np.mean(sizes)), "error": scored.wrong.mean()})
    return HeldOut(scored, models, fold_of, curve, afresh)
