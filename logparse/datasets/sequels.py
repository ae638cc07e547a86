"""Each row's scene, and what followed it: the paths, the releasing kick and the spell's end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.columns import ENDINGS, PATH_CYCLES
from logparse.formats import frames as f
from logparse.physics.kicks import KEEP, KINDS, kind_of_release
from logparse.physics.state import BVX, BVY, BX, BY, KICK, to_defender_frame

RELEASE_WITHIN = 2
"""`release` covers this cycle and so many more."""

_LONGEST_BALL_STEP = 4.0
_LONGEST_SPELL = 2048
"""Half floats count exactly up to here."""
_PASSED, _LOST, _GOAL, _CAUGHT, _OUT, _STOPPED = range(len(ENDINGS))
_GOALS = [f.PLAY_MODES.index(f"goal_{side}") for side in f.SIDES]
_RESTARTS_AFTER_OUT = [
    mode
    for mode, name in enumerate(f.PLAY_MODES)
    if name[:-2] in ("kick_in", "corner_kick", "goal_kick")
]


class Timeline(NamedTuple):
    """The little of each frame that sequels are made from."""

    cycle: Array
    play_mode: Array
    catching: Array
    ball: Array
    places: Array
    """(frames, 22, 2), NaN for who is not on the pitch."""
    in_reach: Array
    """(frames, 22): who could kick the ball."""

    @classmethod
    def of(cls, frames: f.Frames, reaches: Array) -> "Timeline":
        """From frames, and each player's reach in them."""
        places = np.where(frames.present[:, :, None], frames.reals[:, :, :2], np.nan)
        ball = frames.ball[:, :2].copy()
        gaps = np.square(places[..., 0] - ball[:, :1]) + np.square(places[..., 1] - ball[:, 1:])
        catching = np.asarray((frames.player("state") & f.CATCHING).any(axis=1))
        cycle, mode = frames.cycle.copy(), frames.play_mode.copy()
        return cls(cycle, mode, catching, ball, places, gaps <= reaches**2)

    @classmethod
    def join(cls, parts: Sequence["Timeline"]) -> "Timeline":
        """All of `parts`, in order."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def scene_columns(timeline: Timeline, frame: Array, slot: Array) -> dict[str, Array]:
    """`teammates` and `opponents` of the rows that stand at `frame`, with `slot` on the ball."""
    rows, own = np.arange(len(slot)), slot // f.TEAM_SIZE
    places = to_defender_frame(timeline.places[frame], own == 0)
    places[rows, slot] = np.nan
    sides = _in_centimetres(places).reshape(-1, 2, f.TEAM_SIZE, 2)
    return {"teammates": sides[rows, 1 - own], "opponents": sides[rows, own]}


def sequel_columns(
    timeline: Timeline, rows: dict[str, Array], relocated: Array, ball_decay: float
) -> dict[str, Array]:
    """The sequel columns of `rows`. After each frame in `relocated`, somebody moved things."""
    frame, slot = rows["frame"], rows["slot"]
    stopped = np.append(timeline.play_mode != f.PLAY_ON, False)
    cut = np.ones(len(stopped), bool)
    steps = np.linalg.norm(np.diff(timeline.ball, axis=0), axis=1)
    cut[1:-1] = (np.diff(timeline.cycle) != 1) | ~(steps < _LONGEST_BALL_STEP)
    cut[relocated + 1] = True
    cut &= ~stopped

    ahead = frame[:, None] + np.arange(1, PATH_CYCLES + 1)
    unknown = ahead >= _next(stopped | cut, frame)[:, None]
    ahead = np.minimum(ahead, len(timeline.cycle) - 1)
    paths = {}
    for name, places, now, later in (
        ("ball_path", timeline.ball, frame, ahead),
        ("player_path", timeline.places, frame * f.SLOTS + slot, ahead * f.SLOTS + slot[:, None]),
    ):
        points = places.reshape(-1, 2)
        offsets = points.take(later, axis=0) - points[now, None]
        offsets[unknown] = np.nan
        paths[name] = _in_centimetres(to_defender_frame(offsets, slot < f.TEAM_SIZE))
    return paths | _outcomes(timeline, rows, stopped, cut, ball_decay)


def _outcomes(
    timeline: Timeline, rows: dict[str, Array], stopped: Array, cut: Array, ball_decay: float
) -> dict[str, Array]:
    frame, slot, side = rows["frame"], rows["slot"], rows["slot"] // f.TEAM_SIZE
    in_reach = np.vstack([timeline.in_reach, np.zeros(f.SLOTS, bool)])
    anybody = in_reach.any(axis=1)
    end, last_touch = np.empty_like(frame), np.empty_like(frame)
    for player in np.unique(slot):
        his = slot == player
        end[his] = _next(stopped | cut | (anybody & ~in_reach[:, player]), frame[his])
        touches = np.append(-1, np.flatnonzero(in_reach[:, player]))
        last_touch[his] = touches[np.searchsorted(touches, end[his]) - 1]

    ends, of_row = np.unique(np.minimum(end, len(timeline.cycle) - 1), return_inverse=True)
    gaps = np.linalg.norm(timeline.places[ends] - timeline.ball[ends, None], axis=2)
    taker = np.where(in_reach[ends], gaps, np.inf).argmin(axis=1)[of_row]
    mode = timeline.play_mode[ends][of_row]
    causes = {
        -1: cut[end],
        _GOAL: mode == np.take(_GOALS, side),
        _OUT: np.isin(mode, _RESTARTS_AFTER_OUT),
        _CAUGHT: stopped[end] & timeline.catching[ends][of_row],
        _STOPPED: stopped[end],
        _PASSED: taker // f.TEAM_SIZE == side,
    }
    ending = np.select(list(causes.values()), list(causes), _LOST)
    # The referee has moved the ball by the first frame of a stoppage.
    place = to_defender_frame(timeline.ball[end - (stopped | cut)[end]], side == 0)
    place[ending < 0] = np.nan

    kind, release_in = np.full(len(frame), KEEP), np.full(len(frame), np.nan)
    kicks = np.flatnonzero((rows["action"] == KICK) & (frame == last_touch) & (ending >= 0))
    spell = end * f.SLOTS + slot
    order = np.argsort(spell, kind="stable")
    firsts, lasts = (np.searchsorted(spell[order], spell[kicks] + more) for more in (0, 1))
    for kick, first, last in zip(kicks, firsts, lasts, strict=True):
        members = order[first:last]
        x, y, vx, vy = rows["next"][kick, [BX, BY, BVX, BVY]].tolist()
        kind[members] = kind_of_release(x, y, vx, vy, ball_decay, ending[kick] == _PASSED)
        release_in[members] = frame[kick] - frame[members]
    moment = frame * f.SLOTS + slot
    release = np.isin(moment, moment[kicks, None] - f.SLOTS * np.arange(RELEASE_WITHIN + 1))
    undecided = (ending < 0) & (frame + RELEASE_WITHIN >= last_touch)
    return {
        "kind": np.array(KINDS, object)[kind],
        "release": np.where(undecided, np.nan, release),
        "release_in": np.clip(release_in, -_LONGEST_SPELL, _LONGEST_SPELL),
        "receiver": np.where(ending == _PASSED, taker % f.TEAM_SIZE + 1, -1),
        "ending": np.array([*ENDINGS, ""], object)[ending],
        "ends_in": np.where(ending < 0, np.nan, np.minimum(end - frame, _LONGEST_SPELL)),
        "end_x": _in_centimetres(place[:, 0]),
        "end_y": _in_centimetres(place[:, 1]),
    }


def _next(events: Array, frame: Array) -> Array:
    """The first frame after each of `frame` in which an event happens."""
    happening = np.flatnonzero(events)
    return happening[np.searchsorted(happening, frame, side="right")]


def _in_centimetres(metres: Array) -> Array:
    """Half floats that two decimals spell exactly."""
    return np.round(metres, 2).astype(np.float16)
