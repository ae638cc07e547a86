"""What a model has learned online, as the transitions themselves.

Lessons do not depend on the encoder, so they can be replayed into any model.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable

import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.model.forecast.sequels import checked_sequels
from agent_bridge.model.queries import MAX_ANGLE
from agent_bridge.model.records import AS_SEQUEL, LESSON, columns_of, join
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS, BODY

NO_LESSONS = np.empty(0, LESSON)
_UNITS = np.array([0.01] * BODY + [1.0])
"""Two exact states are one if they agree to these, as those of a coach and a player do."""
_LARGEST = 2.0**32


def is_exact(lessons: Array) -> Array:
    """A mask of the lessons from exact states."""
    return lessons["track"]["query"]["exact"]


def is_sequel(lessons: Array) -> Array:
    """A mask of the lessons that teach paths, not an action."""
    return lessons["action"] == AS_SEQUEL


def identities(lessons: Array) -> list[bytes]:
    """What tells each lesson from others. That of an exact one does not depend on who sent it."""
    query = lessons["track"]["query"]
    exact = query["exact"][:, None]
    rounded = np.rint(query["state"] / _UNITS) + 0.0
    rounded[:, BODY] %= 360
    state, cycle = np.where(exact, rounded, query["state"]), query["cycle"][:, None]
    cycle = np.where(exact | np.isnan(cycle), -1, cycle)
    return [row.tobytes() for row in np.hstack([state, cycle, exact, lessons["action"][:, None]])]


def checked_lessons(lessons: Array) -> Array:
    """Raises `DribblecastError` for what no sidecar could have learned."""
    track = lessons["track"]
    if not (
        np.isin(lessons["action"], range(AS_SEQUEL, len(ACTIONS))).all()
        and (np.abs([track["query"]["state"], track["estimate"]]) <= MAX_ANGLE).all()
        and (track["query"]["ages"] >= 0).all()
        and (track["steps"] >= 0).all()
        and not any((np.abs(column) > _LARGEST).any() for column in columns_of(lessons).values())
    ):
        raise DribblecastError("the lessons are not valid")
    checked_sequels(lessons[is_sequel(lessons)])
    return lessons


def without(lessons: Array, known: Collection[bytes]) -> Array:
    """The lessons whose identity is not `known`, and each exact one only once."""
    kept, seen = np.zeros(len(lessons), bool), set()
    exact = is_exact(lessons)
    for row, identity in enumerate(identities(lessons)):
        kept[row] = identity not in known and identity not in seen
        if exact[row]:
            seen.add(identity)
    return lessons[kept]


def merge_lessons(sources: Iterable[Array]) -> Array:
    """All sources' lessons. One that several of them hold counts once."""
    known: set[bytes] = set()
    parts = []
    for lessons in sources:
        parts.append(new := without(lessons, known))
        known.update(identities(new))
    return join(LESSON, parts)


def _kinds(lessons: Array) -> Array:
    """(lessons, 4): which of the kinds each is, exact or viewed, and action or sequel."""
    return (is_exact(lessons) + 2 * is_sequel(lessons))[:, None] == np.arange(4)


def latest(lessons: Array, most: int | Array) -> Array:
    """The last so many lessons of each kind."""
    kinds = _kinds(lessons)
    return lessons[(kinds & (kinds[::-1].cumsum(axis=0)[::-1] <= most)).any(axis=1)]


def kept_in_profile(stored: Array, new: Array, capacity: int) -> Array:
    """What a profile that held `stored` holds next. Of no kind does it ever hold fewer."""
    both = join(LESSON, [stored, without(new, set(identities(stored)))])
    return latest(both, np.maximum(capacity, _kinds(stored).sum(axis=0)))


class Journal:
    """The latest lessons, up to `capacity` of each kind."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._kinds: defaultdict[object, deque[tuple[int, bytes, bytes]]] = defaultdict(deque)
        self._held: Counter[bytes] = Counter()
        self._added = 0

    def __len__(self) -> int:
        return sum(map(len, self._kinds.values()))

    def __contains__(self, identity: object) -> bool:
        return identity in self._held

    def add(self, lesson: Array, identity: bytes, kind: object) -> None:
        """Keep an array of one lesson."""
        entries, self._added = self._kinds[kind], self._added + 1
        entries.append((self._added, identity, lesson.tobytes()))
        self._held[identity] += 1
        if len(entries) > self._capacity:
            oldest = entries.popleft()[1]
            self._held[oldest] -= 1
            if not self._held[oldest]:
                del self._held[oldest]

    def snapshot(self) -> list[tuple[int, bytes, bytes]]:
        """What `lessons_in` turns into lessons, later or on another thread."""
        return [entry for entries in self._kinds.values() for entry in entries]

    def lessons(self) -> Array:
        """In the order in which they came."""
        return lessons_in(self.snapshot())


def lessons_in(snapshot: list[tuple[int, bytes, bytes]]) -> Array:
    """The lessons of a journal's snapshot."""
    return join(LESSON, (content for *_, content in sorted(snapshot)))
