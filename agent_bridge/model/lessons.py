"""What a model has learned online, as the transitions themselves.

Lessons do not depend on the encoder, so they can be replayed into any model.
"""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from agent_bridge.model.observe import ACTION, LESSON_SIZE, MAX_ANGLE
from agent_bridge.model.query import EXACT, FIRST_AGE
from agent_bridge.model.track import ESTIMATE, STEPS
from dribblecast_jit import Array
from logparse.formats.archive import open_archive, write_archive
from logparse.physics.state import ACTIONS, NEVER

FORMAT_VERSION = 1


def as_lessons(journal: Sequence[bytes]) -> Array:
    """(lessons, LESSON_SIZE)"""
    return np.frombuffer(b"".join(journal)).reshape(-1, LESSON_SIZE)


def checked_lessons(lessons: Array) -> Array:
    """Raises `ValueError` for what no sidecar could have learned."""
    if not (
        lessons.dtype == np.float64
        and lessons.shape[1:] == (LESSON_SIZE,)
        and np.isin(lessons[:, ACTION], range(len(ACTIONS))).all()
        and np.isin(lessons[:, EXACT], (0, 1)).all()
        and (np.abs(lessons[:, :EXACT]) <= MAX_ANGLE).all()
        and (np.abs(lessons[:, FIRST_AGE:STEPS]) <= MAX_ANGLE + NEVER).all()
        and (lessons[:, FIRST_AGE:ESTIMATE] >= 0).all()
        and not np.isinf(lessons).any()
    ):
        raise ValueError("the lessons are not valid")
    return lessons


def merge_lessons(sources: Iterable[Array]) -> Array:
    """All sources' lessons, taken in turns so that a full memory forgets evenly.

    A lesson that several sources hold, as when players share a fullstate, counts once.
    """
    seen: set[bytes] = set()
    ranked = []
    for lessons in sources:
        rows = [lesson.tobytes() for lesson in lessons]
        ranked += [((at + 1) / len(rows), row) for at, row in enumerate(rows) if row not in seen]
        seen.update(rows)
    return as_lessons([row for _, row in sorted(ranked, key=lambda entry: entry[0])])


def save_lessons(path: str | os.PathLike[str], lessons: Array) -> None:
    """Write a profile, atomically."""
    write_archive(path, "profile", FORMAT_VERSION, {}, {"lessons": lessons})


def load_lessons(path: str | os.PathLike[str]) -> Array:
    """Read and check a profile."""
    with open_archive(path, "profile", FORMAT_VERSION) as (_, arrays):
        return checked_lessons(arrays["lessons"])
