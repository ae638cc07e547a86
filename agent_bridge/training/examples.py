"""From a dataset to what each expert is trained on."""

import math
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model.encoder import ANGLE_UNIT, POWER_UNIT, STEP_UNIT
from agent_bridge.model.features import EXACT_FEATURES, VIEW_FEATURES
from agent_bridge.model.perceive import describe_rows
from agent_bridge.model.query import CYCLE, EXACT, FIRST_AGE, OBSERVER_X
from agent_bridge.model.track import new_track
from agent_bridge.streams import dataset_queries, view_queries
from dribblecast_jit import Array
from logparse.datasets.columns import DEFENDER_NAMES
from logparse.datasets.dataset import Dataset
from logparse.datasets.simulated_views import simulate_views
from logparse.physics.state import KICK, STATE_NAMES, wrap

_SHIFT = 2.0
_ROTATION = 5.0
_ENOUGH_EXACT_ROWS = 25_000
_MOST_COPIES = 4
_VIEW_ROWS = 160_000
_MOST_VIEW_PASSES = 24
_LEFT_OUT = ((CYCLE, 0.2), (np.s_[OBSERVER_X:FIRST_AGE], 0.1), (np.s_[FIRST_AGE:], 0.05))
"""How often a simulated client sends no cycle, no observer and no ages."""


class Examples(NamedTuple):
    """Features, with what the dribbler then did."""

    features: Array
    actions: Array
    parameters: Array
    """The two numbers that the network gives for the action, mirrored as the features are."""
    cases: Array
    """(examples, CASE_SIZE)"""

    def take(self, rows: slice | Array) -> "Examples":
        """The examples picked by a slice, mask or index array."""
        return Examples(*(column[rows] for column in self))


def _describe(queries: Array, rows: Array, dataset: Dataset, physics: Array, raw: bool) -> Examples:
    size = EXACT if raw else len(EXACT_FEATURES if queries[0, EXACT] else VIEW_FEATURES)
    features, sides = np.empty((len(queries), size), np.float32), np.empty(len(queries))
    describe_rows(queries, new_track(), physics, raw, features, sides)
    scored = np.flatnonzero(rows >= 0) if (rows < 0).any() else slice(None)
    queries, rows = queries[scored], rows[scored]
    actions = dataset.actions[rows]
    cases = np.column_stack([queries[:, :EXACT], actions, dataset.parameters[rows]])
    targets = _parameter_targets(dataset)[rows]
    targets[:, 1] *= sides[scored]
    return Examples(features[scored], actions, targets, cases.astype(np.float32))


def _parameter_targets(dataset: Dataset) -> Array:
    step = dataset["next_bx"] - dataset["bx"] + 1j * (dataset["next_by"] - dataset["by"])
    step *= np.exp(-1j * np.radians(dataset["body"])) / STEP_UNIT
    kicked = (dataset.actions == KICK)[:, None]
    return np.where(
        kicked,
        np.column_stack([step.real, step.imag]),
        dataset.parameters / (POWER_UNIT, ANGLE_UNIT),
    )


def _join(parts: list[Examples]) -> Examples:
    return Examples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def raw_examples(dataset: Dataset, physics: Array) -> Examples:
    """The rows as they are."""
    return _describe(dataset_queries(dataset), np.arange(len(dataset)), dataset, physics, True)


def exact_examples(dataset: Dataset, physics: Array, rng: np.random.Generator) -> Examples:
    """Each row without its past and then with it; for a small dataset, displaced copies after."""
    copies = min(_MOST_COPIES, math.ceil(_ENOUGH_EXACT_ROWS / len(dataset)))
    parts = []
    for copy in range(copies):
        moved = displaced(dataset, rng) if copy else dataset
        for streamed in (False, True):
            queries = dataset_queries(moved, streamed=streamed)
            parts.append(_describe(queries, np.arange(len(dataset)), dataset, physics, False))
    return _join(parts)


def view_examples(
    dataset: Dataset, physics: Array, rng: np.random.Generator, effort: float
) -> Examples:
    """Simulated views of the rows, each pass by other observers."""
    wanted = _VIEW_ROWS * effort
    if len(dataset) > wanted:
        runs = np.cumsum(dataset.run_starts()) - 1
        chosen = rng.random(runs[-1] + 1) < wanted / len(dataset)
        chosen[0] = True
        dataset = dataset.take(chosen[runs])
    parts = []
    for number in range(max(1, round(min(_MOST_VIEW_PASSES * effort, wanted / len(dataset))))):
        views = simulate_views(displaced(dataset, rng) if number else dataset, rng)
        queries = view_queries(views)
        runs = np.cumsum(np.diff(views.cycles, prepend=0) != 1)
        for place, chance in _LEFT_OUT:
            queries[(rng.random(runs[-1] + 1) < chance)[runs], place] = np.nan
        parts.append(_describe(queries, views.rows, dataset, physics, False))
    return _join(parts)


def displaced(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """A copy with each run shifted and turned a little, so that no exact spot can be memorised."""
    starts = dataset.run_starts()
    runs, count = np.cumsum(starts) - 1, int(starts.sum())
    degrees = rng.normal(0, _ROTATION, count)[runs]
    turn, shift = (
        np.exp(1j * np.radians(degrees)),
        (rng.normal(0, _SHIFT, (count, 2)) @ (1, 1j))[runs],
    )
    pivot = (dataset["px"] + 1j * dataset["py"])[starts][runs]
    columns: dict[str, Any] = {**dataset.columns, "body": wrap(dataset["body"] + degrees)}
    names = (*STATE_NAMES[:-1], *DEFENDER_NAMES)
    for x, y in zip(names[::2], names[1::2], strict=True):
        vector = dataset[x] + 1j * dataset[y]
        moved = vector * turn if "v" in x else (vector - pivot) * turn + pivot + shift
        columns[x], columns[y] = moved.real, moved.imag
    return Dataset(columns, dataset.physics)
