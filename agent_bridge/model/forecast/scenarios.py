"""The forecast kernel: each group of paths becomes a scenario that the simulator would allow."""

from agent_bridge.model.features.blocks import reach_of
from agent_bridge.model.forecast import paths as p
from agent_bridge.model.forecast.jit import kernel
from agent_bridge.model.forecast.lanes import mirror_of
from agent_bridge.model.forecast.reading import Reader, chance
from agent_bridge.model.forecast.recall import Candidates, Recall, gather_candidates
from agent_bridge.model.forecast.reduction import MAX_SCENARIOS, Groups, group_candidates
from agent_bridge.model.records import TEAM_SIZE, Record, X, Y, record
from dribblecast_jit import Array, helper
from logparse.physics.kicks import KEEP, PASS, kind_of_release
from logparse.physics.parameters import Physics
from logparse.physics.state import (
    BALL_POS_AGE,
    BVX,
    BVY,
    BX,
    BY,
    MAX_DRIBBLE_DISTANCE,
    POS_AGE,
    PVX,
    PVY,
    PX,
    PY,
    length,
)

OUTLOOK = record(
    ("chances", "f8", MAX_SCENARIOS),
    ("kinds", "i8", MAX_SCENARIOS),
    ("places", "f8", (MAX_SCENARIOS, 2, p.MAX_HORIZON, 2)),  # of the ball, and of him
    ("release", "f8"),
    ("restarts", "i8"),
)
_BALL, _PLAYER = range(2)
_REACH_SLACK = 0.3
_TACKLE_RANGE = 2.4
_AWAY_KNOT = 5


@helper
def _within(x: float, y: float, limit: float) -> tuple[float, float]:
    size = length(x, y)
    return (x * limit / size, y * limit / size) if size > limit else (x, y)


@helper
def _undisturbed_cycles(track: Record, horizon: int, physics: Physics) -> int:
    """For how long no other player could touch the rolling ball. A view is never that sure."""
    query, state = track.query, track.estimate
    for cycle in range(horizon if query.exact else 0):
        rolled = p.roll(cycle, physics.ball_decay)
        x, y = state[BX] + state[BVX] * rolled, state[BY] + state[BVY] * rolled
        run = (_TACKLE_RANGE + cycle * physics.player_speed_max) ** 2
        near = (query.observer[X] - x) ** 2 + (query.observer[Y] - y) ** 2 < run
        for k in range(TEAM_SIZE):
            near |= (query.teammates[k, X] - x) ** 2 + (query.teammates[k, Y] - y) ** 2 < run
            near |= (query.opponents[k, X] - x) ** 2 + (query.opponents[k, Y] - y) ** 2 < run
        if near:
            return cycle
    return horizon if query.exact else 0


@helper
def _play_out(
    path: Array, track: Record, horizon: int, undisturbed: int, physics: Physics, out: Array
) -> None:
    """Follow a path cycle by cycle, as closely as speeds, his dashes and his reach allow.

    What was last seen some cycles ago may be that many steps further on after the first.
    """
    state, mirror, ages = track.estimate, mirror_of(track), track.query.ages
    reach = reach_of(track.query, physics) + _REACH_SLACK
    bx, by, px, py = state[BX], state[BY], state[PX], state[PY]
    bvx, bvy, pvx, pvy = state[BVX], state[BVY], state[PVX], state[PVY]
    ball_steps, player_steps = 1.0 + ages[BALL_POS_AGE], 1.0 + ages[POS_AGE]
    knot, touched = 0, False
    for cycle in range(1, horizon + 1):
        knot += cycle > p.KNOTS[knot]
        late = (p.KNOTS[knot] - cycle) / (p.KNOTS[knot] - p.KNOTS[knot - 1]) if knot else 0.0
        touched |= cycle > undisturbed or length(bx - px, by - py) <= reach
        if touched:
            x, y = _between(path, 4 * knot + p.BALL_X, late)
            x, y = state[BX] + x - bx, state[BY] + y * mirror - by
            bvx, bvy = _within(x, y, ball_steps * physics.ball_speed_max)
        x, y = _between(path, 4 * knot + p.PLAYER_X, late)
        x, y = state[PX] + x - px - pvx, state[PY] + y * mirror - py - pvy
        x, y = _within(x, y, player_steps * physics.player_accel_max)
        pvx, pvy = _within(pvx + x, pvy + y, player_steps * physics.player_speed_max)
        bx, by, px, py = bx + bvx, by + bvy, px + pvx, py + pvy
        out[_BALL, cycle - 1, X], out[_BALL, cycle - 1, Y] = bx, by
        out[_PLAYER, cycle - 1, X], out[_PLAYER, cycle - 1, Y] = px, py
        bvx, bvy = bvx * physics.ball_decay, bvy * physics.ball_decay
        pvx, pvy = _within(pvx, pvy, physics.player_speed_max)
        pvx, pvy = pvx * physics.player_decay, pvy * physics.player_decay
        ball_steps = player_steps = 1.0


@helper
def _between(path: Array, at: int, late: float) -> tuple[float, float]:
    """A point of a path, moved by the share `late` towards that of the knot before."""
    return (
        path[at] + late * (path[at - 4] - path[at]),
        path[at + 1] + late * (path[at - 3] - path[at + 1]),
    )


@helper
def _kind_alone(path: Array, track: Record, physics: Physics) -> int:
    """The kind of a path that leads to no known team-mate, by the ball's fastest stretch."""
    state, at = track.estimate, 4 * _AWAY_KNOT
    x, y = state[BX], state[BY] * mirror_of(track)
    away_x = x + path[at + p.BALL_X] - state[PX] - path[at + p.PLAYER_X]
    away_y = y + path[at + p.BALL_Y] - state[PY] * mirror_of(track) - path[at + p.PLAYER_Y]
    if length(away_x, away_y) < MAX_DRIBBLE_DISTANCE:
        return KEEP
    fastest, kind = 0.0, KEEP
    for knot in range(1, _AWAY_KNOT + 1):
        at, cycles = 4 * knot, p.KNOTS[knot] - p.KNOTS[knot - 1]
        vx, vy = (path[at] - path[at - 4]) / cycles, (path[at + 1] - path[at - 3]) / cycles
        if length(vx, vy) > fastest:
            fastest = length(vx, vy)
            kind = kind_of_release(
                x + path[at - 4], y + path[at - 3], vx, vy, physics.ball_decay, False
            )
    return kind


@kernel
def look_ahead(
    reader: Reader, recall: Recall, candidates: Candidates, groups: Groups, track: Array,
    scene: Array, horizon: int, wanted: int, restarts: int, deadline_ns: int, outlook: Array,
) -> int:  # fmt: skip
    """Write an `OUTLOOK` for one track and its scene. Returns the number of scenarios."""
    out, physics, weights = outlook[0], reader.physics[0], groups.weights
    count, out.restarts = gather_candidates(
        reader, recall, scene[0], restarts, deadline_ns, candidates
    )
    out.release = chance(reader.release[0])
    used = group_candidates(candidates, count, horizon, wanted, groups)
    undisturbed = _undisturbed_cycles(track[0], horizon, physics)
    for rank in range(used):
        best = 0
        for group in range(used):
            best = group if weights[group] > weights[best] else best
        path, passing = groups.paths[best], groups.options[best] != p.OWN
        out.chances[rank], weights[best] = weights[best], -1.0
        out.kinds[rank] = PASS if passing else _kind_alone(path, track[0], physics)
        _play_out(path, track[0], horizon, undisturbed, physics, out.places[rank])
    return used
