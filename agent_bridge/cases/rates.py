"""The paper's experiment: how often a situation from one match is found among the others."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from agent_bridge.cases.base import CaseBase
from agent_bridge.cases.situations import Situations
from agent_bridge.errors import DribblecastError
from dribblecast_jit import Array

LOCAL_RANGES, LOCAL_RADII = (1, 2, 3, 4), (4, 5, 6, 7, 8, 9)
GLOBAL_RANGES = (8, 10, 12, 16, 20)
VARIANTS = {
    "shirt numbers": (False, False, False),
    "shirt numbers, ball-relative": (False, True, False),
    "roles": (True, False, False),
    "roles, ball-relative": (True, True, False),
    "roles, mirrored": (True, False, True),
    "roles, ball-relative, mirrored": (True, True, True),
}
"""Whether each aligns roles, matches relative to the ball, and tries mirror images."""
_PARTS_OF_ONE_MATCH = 5


def folds(situations: Situations) -> Iterator[Array]:
    """A mask for each match; for a single match, one for each fifth of it."""
    names = np.unique(situations.sources)
    count = len(situations.sources)
    if count < _PARTS_OF_ONE_MATCH:
        raise DribblecastError(f"{count} situations are too few to evaluate; lower --interval")
    if len(names) > 1:
        return (situations.sources == name for name in names)
    return (
        np.arange(count) * _PARTS_OF_ONE_MATCH // count == part
        for part in range(_PARTS_OF_ONE_MATCH)
    )


def match_rates(
    situations: Situations, tick: Callable[[], object] = lambda: None
) -> dict[str, Any]:
    """For each variant, the % of queries with a match: `local[range][radius]` and
    `global[range]`.
    """
    local = np.zeros((len(VARIANTS), len(LOCAL_RANGES), len(LOCAL_RADII)))
    whole = np.zeros((len(VARIANTS), len(GLOBAL_RANGES)))
    for left_out in folds(situations):
        bases = {
            align: CaseBase(situations.take(~left_out), align=align) for align in (False, True)
        }
        for frame in situations.frames[left_out]:
            for k, (align, relative, mirror) in enumerate(VARIANTS.values()):
                options = {"relative": relative, "mirror": mirror}
                whole[k] += _found(bases[align], frame, GLOBAL_RANGES, None, options)
                for column, radius in enumerate(LOCAL_RADII):
                    local[k, :, column] += _found(
                        bases[align], frame, LOCAL_RANGES, radius, options
                    )
            tick()
    percent = 100 / len(situations.frames)
    return {
        name: {
            "local": {
                size: dict(zip(LOCAL_RADII, row, strict=True))
                for size, row in zip(LOCAL_RANGES, (local[k] * percent).tolist(), strict=True)
            },
            "global": dict(zip(GLOBAL_RANGES, (whole[k] * percent).tolist(), strict=True)),
        }
        for k, name in enumerate(VARIANTS)
    }


def _found(
    base: CaseBase,
    frame: Array,
    ranges: tuple[int, ...],
    radius: int | None,
    options: dict[str, Any],
) -> Array:
    """For each range, whether there is a match. One within a range is within all wider ones."""
    for size in ranges:
        if len(base.query(frame, 1, range=size, radius=radius, **options).ids):
            return np.array(ranges) >= size
    return np.zeros(len(ranges), bool)
