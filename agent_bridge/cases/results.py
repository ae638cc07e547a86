"""What a query found: one case for each moment, turned back into the query's frame."""

from typing import Any, NamedTuple

import numpy as np

from agent_bridge.cases.matching import FLIPPED, SWAPPED, Found
from agent_bridge.cases.moments import whereabouts
from agent_bridge.cases.situations import UNKNOWN, Situations
from dribblecast_jit import Array
from logparse.formats.frames import SIDES


class Matches(NamedTuple):
    """The cases that were found, nearest first, and the range and radius that found them.

    >>> from agent_bridge.cases.base import CaseBase
    >>> frames = np.random.default_rng(0).uniform(-30, 30, (50, 23, 2))
    >>> matches = CaseBase(Situations.of(frames, "final")).query(frames[7], range=1)
    >>> matches.ids.tolist(), matches.range, matches.complete
    ([7], 1, True)
    """

    ids: Array
    distances: Array
    """Root mean square, in metres, over the objects that count."""
    mirrors: Array
    partners: Array
    range: float | None
    radius: float | None
    complete: bool


def best_of_each_moment(found: Found, cases: Situations, count: int, apart_s: float) -> list[int]:
    """Up to `count` entries of `found`, nearest first: each case once, and none that is less than
    `apart_s` from a nearer one of its match.
    """
    order = np.lexsort((found.ids, found.gaps))
    ids = found.ids[order]
    best: dict[int, int] = {}
    taken: dict[str, list[float]] = {}
    columns = (order, ids, cases.sources[ids], cases.times[ids])
    for entry, number, source, time in zip(*(column.tolist() for column in columns), strict=True):
        times = taken.setdefault(source, [])
        if (
            number not in best
            and len(best) < count
            and all(abs(time - t) >= apart_s for t in times)
        ):
            times.append(time)
            best[number] = entry
    return list(best.values())


def as_asked(cases: Situations, matches: Matches) -> tuple[Array, Array]:
    """Frames and later frames of the matches, mirrored back, each player in his partner's place."""
    across = np.where(matches.mirrors & SWAPPED, -1, 1)
    signs = np.column_stack([across, np.where(matches.mirrors & FLIPPED, -across, across)])[:, None]
    picks = matches.ids[:, None], matches.partners
    return cases.frames[picks] * signs, cases.later[picks] * signs


def describe(cases: Situations, matches: Matches) -> dict[str, Any]:
    """The matches as plain data. Teams and sides are those of the query's frame."""
    frames, later = (_places(part) for part in as_asked(cases, matches))
    described = []
    for k, (number, mirror) in enumerate(zip(matches.ids, matches.mirrors.tolist(), strict=True)):
        swapped, side = bool(mirror & SWAPPED), int(cases.event_sides[number])
        whose = None if side == UNKNOWN else side ^ swapped
        moment = whereabouts(cases, number, swapped)
        described.append({
            **moment,
            "distance": float(matches.distances[k]), "event": str(cases.events[number]),
            "event_team": None if whose is None else moment["teams"][whose],
            "event_side": None if whose is None else SIDES[whose],
            "flipped": bool(mirror & FLIPPED), "swapped": swapped,
            "frame": frames[k], "later": later[k],
        })  # fmt: skip
    terms = {name: getattr(matches, name) for name in ("range", "radius", "complete")}
    return {"cases": described, **terms}


def _places(frames: Array) -> list[list[list[float] | None]]:
    places = np.round(frames, 3).tolist()
    for case, slot in np.argwhere(np.isnan(frames).any(axis=2)).tolist():
        places[case][slot] = None
    return places
