"""Cases in a k-d tree, and the calls of the kernels that search it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from agent_bridge.cases import matching
from agent_bridge.cases.matching import ABSENT, Found, Quota, Request
from agent_bridge.cases.roles import new_scratch
from agent_bridge.cases.situations import OBJECTS, Situations
from bg_core.kd_build import MAX_DEPTH
from bg_core.kd_search import Probe
from bg_core.kdtree import KDTree
from bg_core.simd import padded
from dribblecast_jit import Array, entry_point

MAX_CANDIDATES = 20_000
"""How many cases a query looks through for its moments."""

_USUAL_CROWD = 12.0
"""How many of the nearest frames of a log show each moment, for most queries."""
_BETWEEN_MATCHES_S = 1e7
_WIDTH = padded(2 * OBJECTS)
_SPARE_CANDIDATES = 6
"""Pairing players anew changes the order a little, so the tree is asked for some more."""
_compiled: dict[Any, Any] = {}


def case_points(frames: Array, relative: bool) -> Array:
    """Frames as the 46 numbers that the tree holds."""
    places = frames.astype(np.float64)
    places -= relative * places[:, :1]
    return np.nan_to_num(places, nan=ABSENT).reshape(len(frames), 2 * OBJECTS)


class Index:
    """The cases `ids`, or all, in a tree: as they are, or `relative` to the ball."""

    def __init__(self, cases: Situations, relative: bool, ids: Array | None = None) -> None:
        self.ids, self._relative = ids, relative
        held = cases if ids is None else cases.take(ids)
        self.tree = KDTree(case_points(held.frames, relative), object_size=2)
        self._matches: dict[str, int] = {}
        self.clock = self._clock(held)
        self.spacing_s = float(np.median(np.abs(np.diff(self.clock, append=np.inf))))

    def add(self, cases: Situations) -> None:
        """Hold these too."""
        self.clock = np.append(self.clock, self._clock(cases))
        self.tree.insert(case_points(cases.frames, self._relative))

    def _clock(self, cases: Situations) -> Array:
        """All matches' times on one axis."""
        names, which = np.unique(cases.sources, return_inverse=True)
        numbers = [self._matches.setdefault(name, len(self._matches)) for name in names.tolist()]
        return np.asarray(_BETWEEN_MATCHES_S * np.array(numbers)[which] + cases.times, np.float64)


def _run(kernel: Any, *arguments: Any) -> Any:
    """Working out the types of these arguments anew would take as long as a small search."""
    if kernel not in _compiled:
        _compiled[kernel] = entry_point(kernel, *arguments)
    return _compiled[kernel](*arguments)


class Search:
    """Some mirror images of one frame, posed for one index."""

    def __init__(
        self, index: Index, mirrors: Sequence[int], frame: Request, template: Array
    ) -> None:
        self._index, self._mirrors, self._free = index, np.array(mirrors), len(template) > 0
        self._orders = np.empty((len(mirrors), OBJECTS), np.int64)
        self._points = np.zeros((len(mirrors), _WIDTH))
        self._scratch, image = new_scratch(), np.empty((OBJECTS, 2))
        for mirror, order, point in zip(mirrors, self._orders, self._points, strict=True):
            _run(matching.pose, frame, mirror, template, self._scratch, image, order, point)

    def nearest(
        self, request: Request, count: int, apart_s: float, deadline_ns: int
    ) -> tuple[Found, bool]:
        """About `count` cases of separate moments, with their squared distances, and whether the
        search ended in time.
        """
        kept = count + _SPARE_CANDIDATES * self._free
        crowd = min(max(1.0, apart_s / max(self._index.spacing_s, 1e-3)), _USUAL_CROWD)
        quota = Quota(count, kept, max(kept, round(count * crowd)), apart_s, deadline_ns)
        best, more, complete = self._match(request, quota)
        while more and complete and len(best.ids) < count and quota.candidates < MAX_CANDIDATES:
            needed = 1.5 * quota.candidates * count / max(len(best.ids), 1)
            quota = quota._replace(candidates=min(round(needed), MAX_CANDIDATES))
            found, more, complete = self._match(request, quota)
            best = found if complete else best
        return best, complete

    def _match(self, request: Request, quota: Quota) -> tuple[Found, bool, bool]:
        index, room = self._index, len(self._orders) * (quota.candidates + quota.kept)
        ids, images, by_rank, taken = np.empty((4, room), np.int64)
        found = Found(np.empty(room), ids, images, np.empty((room, OBJECTS), np.int64))
        probe = Probe(
            self._points[0], np.zeros(_WIDTH), np.empty(OBJECTS, np.int64), np.empty(OBJECTS), 2
        )
        takes, more, complete = _run(
            matching.match, index.tree.arrays, index.clock, request, probe, self._orders,
            self._points, self._free, quota, np.empty((MAX_DEPTH, 2)), self._scratch, found,
            by_rank, taken,
        )  # fmt: skip
        gaps, ids, images, partners = (column[taken[:takes]] for column in found)
        ids = ids if index.ids is None else index.ids[ids]
        return Found(gaps, ids, self._mirrors[images], partners), more, complete
