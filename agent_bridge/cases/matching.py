"""The kernels of a query: find candidates in the tree, then pair up their players and rank them."""

import math
from typing import NamedTuple

from agent_bridge.cases.jit import kernel
from agent_bridge.cases.roles import assign, order_by_role
from agent_bridge.cases.situations import OBJECTS
from bg_core.kd_build import Tree
from bg_core.kd_search import NO_BOUND, Probe, search
from dribblecast_jit import Array, helper
from logparse.formats.frames import TEAM_SIZE

ABSENT = 200.0
"""Where an absent player is taken to stand: out of any range, and far in any distance."""
FLIPPED, SWAPPED = 1, 2
"""The bits of a mirror image: y negated; the pitch turned round and the teams exchanged."""
_FORBIDDEN = 1e9


class Request(NamedTuple):
    """For each of the query's 23 objects: its place, its range, and whether it counts."""

    places: Array
    ranges: Array
    counted: Array
    relative: bool
    """Whether the tree's places are relative to the ball."""


class Quota(NamedTuple):
    """How many cases a search is to find, and how far it looks for them."""

    wanted: int
    kept: int
    """A few more, where pairing players anew can change their order."""
    candidates: int
    """How many the tree is asked for: most may be neighbours of one moment."""
    apart: float
    """Cases nearer in time than this are one moment."""
    deadline_ns: int


class Found(NamedTuple):
    """Candidates, with room for those of all mirror images."""

    gaps: Array
    ids: Array
    mirrors: Array
    partners: Array
    """(candidates, 23): the case's object that stands for each of the query's."""


@helper
def _mirror_source(slot: int, mirror: int) -> int:
    return (slot + TEAM_SIZE - 1) % (2 * TEAM_SIZE) + 1 if slot and mirror & SWAPPED else slot


@kernel
def pose(
    request: Request, mirror: int, template: Array, scratch: tuple[Array, Array, Array],
    frame: Array,
    order: Array, point: Array,
) -> None:  # fmt: skip
    """Write a mirror image of the query as the tree wants it, and which object took each place."""
    sx = -1.0 if mirror & SWAPPED else 1.0
    sy = -sx if mirror & FLIPPED else sx
    for slot in range(OBJECTS):
        source = _mirror_source(slot, mirror)
        frame[slot, 0], frame[slot, 1] = (
            sx * request.places[source, 0],
            sy * request.places[source, 1],
        )
        order[slot] = slot
    if len(template):
        order_by_role(frame, template, scratch, order)
    for slot in range(OBJECTS):
        for axis in range(2):
            value = frame[order[slot], axis] - request.relative * frame[0, axis]
            point[2 * slot + axis] = ABSENT if math.isnan(value) else value
        order[slot] = _mirror_source(order[slot], mirror)


@helper
def _gather(
    tree: Tree, request: Request, probe: Probe, orders: Array, points: Array, ranged: int,
    deadline_ns: int,
    stack: Array, found: Found, first: int, most: int,
) -> tuple[int, bool]:  # fmt: skip
    """Search for each mirror image, holding only the first `ranged` objects to their ranges."""
    count, bound, complete = first, NO_BOUND, True
    for mirror in range(len(orders)):
        limited = 0
        for slot in range(OBJECTS):
            own = orders[mirror, slot]
            probe.weights[2 * slot] = probe.weights[2 * slot + 1] = request.counted[own]
            if slot < ranged and request.ranges[own] < math.inf:
                probe.starts[limited], probe.limits[limited] = 2 * slot, request.ranges[own] ** 2
                limited += 1
        posed = Probe(
            points[mirror],
            probe.weights,
            probe.starts[:limited],
            probe.limits[:limited],
            probe.size,
        )
        gaps, ids = found.gaps[count : count + most], found.ids[count : count + most]
        hits, in_time = search(tree, posed, bound, deadline_ns, stack, gaps, ids)
        for hit in range(hits):
            found.mirrors[count + hit] = mirror
        if hits == most:  # the other images need only beat these
            bound = gaps[most - 1] ** 2 * (1.0 + 1e-12)
        count, complete = count + hits, complete and in_time
    return count, complete


@helper
def _pair_up(
    case: Array, point: Array, order: Array, request: Request, free: bool,
    scratch: tuple[Array, Array, Array], partners: Array,
) -> float:  # fmt: skip
    """The squared distance, with players paired at the least cost if `free`; infinite if out of
    range.
    """
    costs, reals, integers = scratch
    total = (case[0] - point[0]) ** 2 + (case[1] - point[1]) ** 2
    partners[0] = 0
    for first in range(1, OBJECTS, TEAM_SIZE):
        for player in range(TEAM_SIZE):
            own, at = order[first + player], 2 * (first + player)
            cheapest = _FORBIDDEN
            for other in range(TEAM_SIZE):
                to = 2 * (first + other)
                square = (case[to] - point[at]) ** 2 + (case[to + 1] - point[at + 1]) ** 2
                # Those who do not count are still paired sensibly, for the picture.
                cost = square * (1.0 if request.counted[own] else 1e-9)
                costs[player, other] = _FORBIDDEN if square > request.ranges[own] ** 2 else cost
                cheapest = min(cheapest, costs[player, other])
            if cheapest == _FORBIDDEN:
                return math.inf
        if free:
            assign(costs, TEAM_SIZE, reals, integers)
        for other in range(TEAM_SIZE):
            player = integers[0, other] if free else other
            partners[order[first + player]] = first + other
            if costs[player, other] >= _FORBIDDEN:
                return math.inf
            total += costs[player, other] * request.counted[order[first + player]]
    return total


@helper
def _before(found: Found, low: int, high: int, mirror: int, gap: float, entry: int) -> int:
    """Bisect the entries from `low` to `high`, which are sorted by mirror image and distance."""
    while low < high:
        middle = (low + high) // 2
        if (found.mirrors[middle], found.gaps[middle], middle) < (mirror, gap, entry):
            low = middle + 1
        else:
            high = middle
    return low


@helper
def _rank(found: Found, first: int, count: int, images: int, entry: int) -> int:
    """How many of the entries from `first` to `count` are nearer than `entry`."""
    nearer = 0
    for mirror in range(images):
        nearer += _before(found, first, count, mirror, found.gaps[entry], entry)
        nearer -= _before(found, first, count, mirror, -1.0, entry)
    return nearer


@helper
def _is_new_moment(found: Found, taken: Array, clock: Array, entry: int, apart: float) -> bool:
    for other in taken:  # noqa: SIM110 - numba has no `all`
        if abs(clock[found.ids[other]] - clock[found.ids[entry]]) < apart:
            return False
    return True


@kernel
def match(
    tree: Tree, clock: Array, request: Request, probe: Probe, orders: Array, points: Array,
    free: bool, quota: Quota, stack: Array, scratch: tuple[Array, Array, Array], found: Found,
    by_rank: Array, taken: Array,
) -> tuple[int, bool, bool]:  # fmt: skip
    """List in `taken` the entries of `found` that match, with their squared distances.

    `clock` gives each case's time, with different matches far apart. Returns how many were taken,
    whether more candidates would be worth asking for, and whether all was done in time.
    """
    count, takes, complete = 0, 0, True
    for ranged, most in ((OBJECTS, quota.candidates), (1, quota.kept)):
        first, limit = count, takes + quota.kept
        count, in_time = _gather(
            tree,
            request,
            probe,
            orders,
            points,
            ranged,
            quota.deadline_ns,
            stack,
            found,
            first,
            most,
        )
        complete &= in_time
        for entry in range(first, count):
            by_rank[_rank(found, first, count, len(orders), entry)] = entry
        for entry in by_rank[: min(count - first, most)]:
            if takes < limit and _is_new_moment(found, taken[:takes], clock, entry, quota.apart):
                case, mirror = tree.points[found.ids[entry]], found.mirrors[entry]
                found.gaps[entry] = _pair_up(
                    case, points[mirror], orders[mirror], request, free, scratch,
                    found.partners[entry],
                )  # fmt: skip
                taken[takes] = entry
                takes += found.gaps[entry] < math.inf
        if ranged == OBJECTS and count >= most:
            return takes, True, complete
        # Two players may have exchanged roles, so a near case that is out of range may yet pair up.
        if not free or takes >= quota.wanted or not complete:
            break
    return takes, False, complete
