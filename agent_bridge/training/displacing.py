"""Copies of rows that are shifted and turned a little, so that no exact spot can be memorised."""

from typing import Any

import numpy as np

from logparse.datasets.columns import DEFENDER_NAMES
from logparse.datasets.dataset import Dataset
from logparse.physics.state import STATE_NAMES, wrap

_SHIFT = 2.0
_ROTATION = 5.0


def displaced(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Move each run's states and scene. What followed them is left as it was."""
    starts = dataset.run_starts()
    runs, count = np.cumsum(starts) - 1, int(starts.sum())
    degrees = rng.normal(0, _ROTATION, count)[runs]
    turn = np.exp(1j * np.radians(degrees))
    pivot = (dataset["px"] + 1j * dataset["py"])[starts][runs]
    shift = (rng.normal(0, _SHIFT, (count, 2)) @ (1, 1j))[runs] + pivot - pivot * turn
    columns: dict[str, Any] = {**dataset.columns, "body": wrap(dataset["body"] + degrees)}
    names = (*STATE_NAMES[:-1], *DEFENDER_NAMES)
    for x, y in zip(names[::2], names[1::2], strict=True):
        moved = (dataset[x] + 1j * dataset[y]) * turn + (0 if "v" in x else shift)
        columns[x], columns[y] = moved.real, moved.imag
    for side in ("teammates", "opponents"):
        moved = dataset[side].astype(np.float32) @ (1, 1j) * turn[:, None] + shift[:, None]
        columns[side] = np.stack([moved.real, moved.imag], axis=-1).astype(dataset[side].dtype)
    return Dataset(columns, dataset.physics)
