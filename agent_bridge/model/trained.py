"""All that training leaves. It never changes, so any number of models can share it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model.advice.adviser import Adviser
from agent_bridge.model.expert import Expert
from agent_bridge.model.forecast.forecaster import Forecaster
from dribblecast_jit import Array


class Trained(NamedTuple):
    """The parts of a model."""

    experts: tuple[Expert, ...]
    """For exact states and for views; with raw features, one for both."""
    physics: Array
    seed: int = 0
    about: Mapping[str, Any] = {}
    """What it was trained on."""
    seen: Array = np.empty(0, np.uint64)
    """The fingerprint of those rows, and of its base's."""
    forecaster: Forecaster | None = None
    adviser: Adviser | None = None


OPTIONAL_PARTS: dict[str, Callable[[Any, Mapping[str, Array], Array], Any]] = {
    "forecaster": Forecaster.restore,
    "adviser": lambda described, arrays, _: Adviser.restore(described, arrays),
}
"""The fields that may be None, and how each comes back from its `export` and the physics."""
