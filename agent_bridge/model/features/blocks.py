"""What the blocks of features share."""

import math
from typing import Any

import numpy as np

from agent_bridge.model.records import Record, record
from dribblecast_jit import helper
from logparse.physics.forward import reach
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, PY, polar

Frame = tuple[float, float, float]
"""The cosine and sine of the dribbler's body angle, and -1 if the pitch is mirrored, else 1."""


def block(names: str) -> np.dtype[Any]:
    """A record of features. Their order does not matter, for a model finds them by name."""
    return record(*((name, "f4") for name in names.split()))


def feature_set(**blocks: np.dtype[Any]) -> tuple[np.dtype[Any], tuple[str, ...]]:
    """A record of blocks, whose field `values` is all of them as one vector; and their names."""
    names = tuple(f"{title}.{name}" for title, kind in blocks.items() for name in kind.names or ())
    fields: Any = record(*blocks.items()).fields
    fields = {**fields, "values": (("f4", len(names)), 0)}
    return np.dtype(fields, align=True), names


@helper
def body_frame(track: Record) -> Frame:
    """His frame, mirrored so that he is on the +y half of the pitch."""
    cos, sin = polar(1.0, track.estimate[BODY])
    return cos, sin, -1.0 if track.query.state[PY] < 0.0 else 1.0


@helper
def local(x: float, y: float, frame: Frame) -> tuple[float, float]:
    """A vector of the pitch, in a body frame."""
    cos, sin, side = frame
    return x * cos + y * sin, (y * cos - x * sin) * side


@helper
def on_pitch(x: float, y: float, frame: Frame) -> tuple[float, float]:
    """The inverse of `local`."""
    cos, sin, side = frame
    return x * cos - y * side * sin, x * sin + y * side * cos


@helper
def reach_of(query: Record, physics: Physics) -> float:
    """His kickable distance, or that of the standard type if the client does not know it."""
    return float(query.reach if query.reach > 0.0 else reach(physics))


@helper
def soft_sign(value: float, width: float) -> float:
    """From -1 to 1, and half way there at `width`."""
    return value / (math.fabs(value) + width)


@helper
def squash(value: float) -> float:
    """Like a logarithm for what can be large, but cheaper."""
    return math.sqrt(value + 0.25)


@helper
def or_zero(value: float) -> float:
    """Zero for what is unknown."""
    return 0.0 if math.isnan(value) else value
