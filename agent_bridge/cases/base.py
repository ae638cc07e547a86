"""The case base: situations in a k-d tree, and its queries."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agent_bridge.cases import results
from agent_bridge.cases.index import Index, Search
from agent_bridge.cases.matching import FLIPPED, SWAPPED, Found, Request
from agent_bridge.cases.results import Matches
from agent_bridge.cases.roles import fit_template, role_orders
from agent_bridge.cases.situations import FURTHEST, LOOK_AHEAD_S, OBJECTS, Situations
from agent_bridge.cases.store import load_cases, save_cases
from agent_bridge.errors import DribblecastError
from bg_core.search import NO_DEADLINE
from dribblecast_jit import Array
from logparse.formats.files import PathLike
from logparse.formats.frames import TEAM_SIZE

MAX_COUNT = 1000
_CLOCK_JITTER_S = 0.05
_NO_TEMPLATE = np.empty((0, TEAM_SIZE, 2))
_RELAXATION = 1.4
_LEAST_RANGE, _MOST_RANGE = 0.5, 30.0

_Part = tuple[Index, list[int]]
"""Cases, and the mirror images to try on them."""


class CaseBase:
    """Situations, ordered by role unless `align` is false, and indexed for queries.

    With a `template` of roles, the situations are taken to be in its order already.

    >>> frames = np.random.default_rng(0).uniform(-30, 30, (50, 23, 2))
    >>> base = CaseBase(Situations.of(frames, "final", times=3.0 * np.arange(50)))
    >>> best = base.describe(base.query(frames[7] + 0.1, range=1))["cases"][0]
    >>> best["source"], best["time_s"], round(best["distance"], 2)
    ('final', 21.0, 0.14)
    """

    def __init__(
        self, situations: Situations, *, align: bool = True, template: Array | None = None
    ) -> None:
        if not len(situations.frames):
            raise DribblecastError("there are no situations to make cases of")
        if template is None:
            self.template = fit_template(situations.frames) if align else _NO_TEMPLATE
            self.situations = self._ordered(situations)
        else:
            self.template, self.situations = template, situations
        self._indexes: dict[bool, Index] = {}
        self._last_teams: tuple[object, list[_Part]] = (None, [])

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
        self.situations, self._last_teams = Situations.join([self.situations, ordered]), (None, [])
        for index in self._indexes.values():
            index.add(ordered)

    def index(self, relative: bool) -> Index:
        """All cases in a tree, built on first use."""
        if relative not in self._indexes:
            self._indexes[relative] = Index(self.situations, relative)
        return self._indexes[relative]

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
        apart: float = LOOK_AHEAD_S,
        team: str | Collection[str] | None = None,
        playing: Sequence[str] = ("", ""),
        deadline_ns: int = NO_DEADLINE,
    ) -> Matches:
        """The nearest cases in which each object that counts is within `range` of its partner.

        radius: count only the players this near the ball.
        growth: add this much to a player's range for each metre that he is from the ball.
        within: hold the players outside `radius` to this wider range, without counting them.
        relative: compare places relative to the ball, wherever it is.
        relax: widen the ranges and shrink the radius until something is found.
        mirror: also try the mirror image, and both with the sides exchanged.
        apart: of a match's cases less than this many seconds apart, give only the nearest.
        team: search only the matches of this team, or of these.
        playing: the frame's own two teams. A `team` among them is paired only with itself.
        """
        places = np.array(frame, np.float64, order="C")
        _check(places, count, (range, radius, growth, within, apart))
        from_ball, relative = np.hypot(*(places - places[0]).T), bool(relative)
        posed = Request(places, from_ball, from_ball, relative)
        searches = [
            Search(*part, posed, self.template)
            for part in self._parts(relative, mirror, team, playing)
        ]
        while True:
            counted = from_ball <= (math.inf if radius is None else radius)
            inner = math.inf if range is None else range + growth * from_ball
            outer = np.where(np.isnan(from_ball), math.inf, math.inf if within is None else within)
            request = Request(places, np.where(counted, inner, outer), counted * 1.0, relative)
            found, complete = self._moments(searches, request, count, apart, deadline_ns)
            if len(found.ids) or not (relax and complete) or (range is None and within is None):
                distances = np.sqrt(found.gaps / counted.sum())
                return Matches(found.ids, distances, *found[2:], range, radius, complete)
            range, within = _widened(range), _widened(within)  # noqa: A001
            radius = radius and radius / math.sqrt(_RELAXATION)

    def _parts(
        self,
        relative: bool,
        mirror: bool,
        team: str | Collection[str] | None,
        playing: Sequence[str],
    ) -> list[_Part]:
        turns = [[0, FLIPPED], [SWAPPED, SWAPPED | FLIPPED]] if mirror else [[0]]
        names = [team] if isinstance(team, str) else list(team or ())
        if not names:
            return [(self.index(relative), [image for turn in turns for image in turn])]
        key = (relative, mirror, names, list(playing))
        if self._last_teams[0] != key:
            parts: list[_Part] = []
            for images, sides in zip(turns, (playing, playing[::-1]), strict=False):
                # On each side, a named team must meet itself, unless the frame lacks it.
                fits = [
                    [name for name in names if name == own or name not in playing] for own in sides
                ]
                teams = self.situations.teams
                ids = np.flatnonzero(np.isin(teams[:, 0], fits[0]) | np.isin(teams[:, 1], fits[1]))
                if len(ids):
                    parts.append((Index(self.situations, relative, ids), images))
            self._last_teams = key, parts
        return self._last_teams[1]

    def _moments(
        self, searches: list[Search], request: Request, count: int, apart: float, deadline_ns: int
    ) -> tuple[Found, bool]:
        if not searches:
            none = np.empty(0, np.int64)
            return Found(np.empty(0), none, none, none.reshape(0, OBJECTS)), True
        margin = apart - _CLOCK_JITTER_S
        parts, in_time = zip(
            *(search.nearest(request, count, margin, deadline_ns) for search in searches),
            strict=True,
        )
        found = Found(*map(np.concatenate, zip(*parts, strict=True)))
        kept = results.best_of_each_moment(found, self.situations, count, margin)
        return Found(*(column[kept] for column in found)), all(in_time)

    def as_asked(self, matches: Matches) -> tuple[Array, Array]:
        """The matches' frames and later frames, in the query's frame and order of players."""
        return results.as_asked(self.situations, matches)

    def describe(self, matches: Matches) -> dict[str, Any]:
        """The matches as plain data, as the sidecar replies them."""
        return results.describe(self.situations, matches)

    def save(self, path: PathLike) -> None:
        """Write a case file, atomically."""
        save_cases(path, self.situations, self.template)

    @classmethod
    def load(cls, path: PathLike) -> "CaseBase":
        """Read and check a case file."""
        situations, template = load_cases(path)
        return cls(situations, template=template)


def _check(places: Array, count: int, sizes: Sequence[float | None]) -> None:
    if (
        places.shape != (OBJECTS, 2)
        or (np.abs(places) > FURTHEST).any()
        or np.isnan(places[0]).any()
    ):
        raise DribblecastError(
            f"a frame is the ball and 22 players, within {FURTHEST:g} m of the centre"
        )
    if not 1 <= count <= MAX_COUNT or not all(size is None or size >= 0 for size in sizes):
        raise DribblecastError(f"count is from 1 to {MAX_COUNT}, and no distance is negative")


def _widened(distance: float | None) -> float | None:
    if distance is None or distance > _MOST_RANGE:
        return None
    return max(distance * _RELAXATION, _LEAST_RANGE)
