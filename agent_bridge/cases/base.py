"""The case base: situations in a k-d tree, its queries, and its file."""

import math
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agent_bridge.cases import matching
from agent_bridge.cases.matching import ABSENT, FLIPPED, SWAPPED, Found, Request
from agent_bridge.cases.roles import fit_template, new_scratch, role_orders
from agent_bridge.cases.situations import OBJECTS, Situations
from agent_bridge.errors import DribblecastError
from bg_core.kd_build import MAX_DEPTH
from bg_core.kd_search import Probe
from bg_core.kdtree import KDTree
from bg_core.search import NO_DEADLINE
from bg_core.simd import padded
from dribblecast_jit import Array, entry_point
from logparse.formats.archive import open_archive, write_archive
from logparse.formats.frames import TEAM_SIZE

FORMAT_VERSION = 1
MAX_COUNT = 1000
FURTHEST = 100.0
_NO_TEMPLATE = np.empty((0, TEAM_SIZE, 2))
_WIDTH = padded(2 * OBJECTS)
_RELAXATION = 1.4
_LEAST_RANGE, _MOST_RANGE = 0.5, 30.0


class Matches(NamedTuple):
    """The cases that were found, nearest first, and the range and radius that found them."""

    ids: Array
    distances: Array
    """Root mean square, in metres, over the objects that count."""
    mirrors: Array
    partners: Array
    range: float | None
    radius: float | None
    complete: bool


class CaseBase:
    """Situations, ordered by role unless `align` is false, and indexed as they are and around
    the ball.
    """

    def __init__(
        self, situations: Situations, *, align: bool = True, template: Array | None = None
    ) -> None:
        """With a `template`, the situations are taken to be in its order already."""
        if not len(situations.frames):
            raise DribblecastError("there are no situations to make cases of")
        self.template = (
            template
            if template is not None
            else fit_template(situations.frames)
            if align
            else _NO_TEMPLATE
        )
        self.situations = situations if template is not None else self._ordered(situations)
        self._kernels: dict[Any, Any] = {}
        self._trees: dict[bool, KDTree] = {}

    def __len__(self) -> int:
        return len(self.situations.frames)

    def _ordered(self, situations: Situations) -> Situations:
        if not len(self.template):
            return situations
        orders = role_orders(situations.frames, self.template)
        frames, later = (np.take_along_axis(part, orders, axis=1) for part in situations[:2])
        return situations._replace(frames=frames, later=later)

    def add(self, situations: Situations) -> None:
        """Add cases without building the trees anew."""
        ordered = self._ordered(situations)
        self.situations = Situations.join([self.situations, ordered])
        for relative, tree in self._trees.items():
            tree.insert(case_points(ordered.frames, relative))

    def tree(self, relative: bool) -> KDTree:
        """The index, built on first use."""
        if relative not in self._trees:
            self._trees[relative] = KDTree(
                case_points(self.situations.frames, relative), object_size=2
            )
        return self._trees[relative]

    def warm_up(self) -> None:
        """Build both trees and compile the kernels."""
        for relative in (False, True):
            self.query(self.situations.frames[0], relative=relative)

    def query(
        self,
        frame: ArrayLike,
        count: int = 10,
        *,
        range: float | None = None,  # noqa: A002 - the paper's word
        radius: float | None = None,
        growth: float = 0.0,
        within: float | None = None,
        relative: bool = False,
        relax: bool = False,
        mirror: bool = True,
        deadline_ns: int = NO_DEADLINE,
    ) -> Matches:
        """The nearest cases in which each object that counts is within `range` of its partner.

        radius: count only the players this near the ball.
        growth: add this much to a player's range for each metre that he is from the ball.
        within: hold the players outside `radius` to this wider range, without counting them.
        relative: compare places relative to the ball, wherever it is.
        relax: widen the ranges and shrink the radius until something is found.
        mirror: also try the mirror image, and both with the sides exchanged.
        """
        places = np.array(frame, np.float64, order="C")
        if (
            places.shape != (OBJECTS, 2)
            or (np.abs(places) > FURTHEST).any()
            or np.isnan(places[0]).any()
        ):
            raise DribblecastError(
                f"a frame is the ball and 22 players, within {FURTHEST:g} m of the centre"
            )
        sizes = [size for size in (range, radius, growth, within) if size is not None]
        if not 1 <= count <= MAX_COUNT or not all(size >= 0 for size in sizes):
            raise DribblecastError(f"count is from 1 to {MAX_COUNT}, and no distance is negative")
        from_ball = np.hypot(*(places - places[0]).T)
        orders, points = self._poses(Request(places, from_ball, from_ball, bool(relative)), mirror)
        while True:
            counted = from_ball <= (math.inf if radius is None else radius)
            inner = math.inf if range is None else range + growth * from_ball
            outer = np.where(np.isnan(from_ball), math.inf, math.inf if within is None else within)
            request = Request(
                places, np.where(counted, inner, outer), counted * 1.0, bool(relative)
            )
            matches = Matches(
                *self._match(request, orders, points, count, deadline_ns, range, radius)
            )
            if (
                len(matches.ids)
                or not relax
                or not matches.complete
                or (range is None and within is None)
            ):
                return matches
            range, within = _widened(range), _widened(within)  # noqa: A001
            radius = radius and radius / math.sqrt(_RELAXATION)

    def _run(self, kernel: Any, *arguments: Any) -> Any:
        """Working out the types of these arguments anew would take as long as a small search."""
        if kernel not in self._kernels:
            self._kernels[kernel] = entry_point(kernel, *arguments)
        return self._kernels[kernel](*arguments)

    def _poses(self, request: Request, mirror: bool) -> tuple[Array, Array]:
        images = 4 if mirror else 1
        orders, points = np.empty((images, OBJECTS), np.int64), np.zeros((images, _WIDTH))
        scratch, frame = new_scratch(), np.empty((OBJECTS, 2))
        for image in range(images):
            self._run(
                matching.pose,
                request,
                image,
                self.template,
                scratch,
                frame,
                orders[image],
                points[image],
            )
        return orders, points

    def _match(
        self,
        request: Request,
        orders: Array,
        points: Array,
        count: int,
        deadline_ns: int,
        *asked: float | None,
    ) -> tuple[Any, ...]:
        free = len(self.template) > 0
        most = count + 6 * free
        room = 2 * len(orders) * most
        integers = np.empty((2, room), np.int64)
        found = Found(np.empty(room), integers[0], integers[1], np.empty((room, OBJECTS), np.int64))
        probe = Probe(
            points[0], np.zeros(_WIDTH), np.empty(OBJECTS, np.int64), np.empty(OBJECTS), 2
        )
        entries, complete = self._run(
            matching.match, self.tree(request.relative).arrays, request, probe, orders, points,
            free, count, most,
            deadline_ns, np.empty((MAX_DEPTH, 2)), new_scratch(), found,
        )  # fmt: skip
        best: dict[int, int] = {}
        gaps, ids = found.gaps[:entries].tolist(), found.ids[:entries].tolist()
        for gap, number, entry in sorted(zip(gaps, ids, range(entries), strict=True)):
            if gap < math.inf and len(best) < count:
                best.setdefault(number, entry)
        kept = list(best.values())
        distances = np.sqrt(found.gaps[kept] / request.counted.sum())
        return (
            found.ids[kept],
            distances,
            found.mirrors[kept],
            found.partners[kept],
            *asked,
            complete,
        )

    def as_asked(self, matches: Matches) -> tuple[Array, Array]:
        """Frames and later frames of the matches, mirrored back, each player in his partner's
        place.
        """
        across = np.where(matches.mirrors & SWAPPED, -1, 1)
        signs = np.column_stack([across, np.where(matches.mirrors & FLIPPED, -across, across)])[
            :, None
        ]
        frames, later = (
            part[matches.ids[:, None], matches.partners] * signs for part in self.situations[:2]
        )
        return frames, later

    def describe(self, matches: Matches) -> dict[str, Any]:
        """The matches as plain data, as the sidecar replies them."""
        found = self.situations.take(matches.ids)
        frames, later = (_places(part) for part in self.as_asked(matches))
        cases = [
            {
                "source": str(found.sources[k]), "time_s": float(found.times[k]),
                "distance": float(matches.distances[k]), "event": str(found.events[k]),
                "flipped": bool(mirror & FLIPPED), "swapped": bool(mirror & SWAPPED),
                "frame": frames[k], "later": later[k],
            }
            for k, mirror in enumerate(matches.mirrors.tolist())
        ]  # fmt: skip
        return {
            "cases": cases,
            "range": matches.range,
            "radius": matches.radius,
            "complete": matches.complete,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write atomically.

        The trees are not stored: building them is about as quick as reading.
        """
        write_archive(
            path,
            "cases",
            FORMAT_VERSION,
            {},
            {"template": self.template, **self.situations._asdict()},
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "CaseBase":
        """Read and check a case file."""
        with open_archive(path, "cases", FORMAT_VERSION) as (_, arrays):
            situations = Situations(*(arrays[name] for name in Situations._fields))
            count, template = (
                len(situations.times),
                np.array(arrays["template"], np.float64, order="C"),
            )
            if not (
                [part.shape for part in situations] == [(count, OBJECTS, 2)] * 2 + [(count,)] * 3
                and "".join(part.dtype.kind for part in situations) == "ffUfU"
                and template.shape in (_NO_TEMPLATE.shape, (3, TEAM_SIZE, 2))
                and (np.abs(template) < 1e9).all()
                and np.isfinite(situations.frames[:, 0]).all()
                and not (np.abs(situations.frames) > FURTHEST).any()
            ):
                raise ValueError("the arrays do not fit together")
            return cls(situations, template=template)


def case_points(frames: Array, relative: bool) -> Array:
    """Frames as the 46 numbers that the tree holds."""
    places = frames.astype(np.float64)
    places -= relative * places[:, :1]
    return np.nan_to_num(places, nan=ABSENT).reshape(len(frames), 2 * OBJECTS)


def _widened(distance: float | None) -> float | None:
    return (
        None
        if distance is None or distance > _MOST_RANGE
        else max(distance * _RELAXATION, _LEAST_RANGE)
    )


def _places(frames: Array) -> list[list[list[float] | None]]:
    places = np.round(frames, 3).tolist()
    for case, slot in np.argwhere(np.isnan(frames).any(axis=2)).tolist():
        places[case][slot] = None
    return places
