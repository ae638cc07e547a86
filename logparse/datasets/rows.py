"""From one game log to its dribbler transitions."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.columns import (
    COLUMNS,
    DEFENDER_NAMES,
    DEFENDERS,
    LEG_NAMES,
    NEAREST_NAMES,
    NEXT_NAMES,
)
from logparse.datasets.command_parameters import parameters_from_commands
from logparse.datasets.dataset import Dataset
from logparse.datasets.dribbler import NOBODY, follow_dribbler
from logparse.datasets.sequels import Timeline, scene_columns, sequel_columns
from logparse.errors import LogError
from logparse.formats import frames as f
from logparse.formats.files import File, game_name
from logparse.formats.frames import Frames, Header
from logparse.formats.reader import stream_log
from logparse.physics.forward import reach
from logparse.physics.inverse import ALONE, COLLIDED, RELOCATED, SECOND_KICKER, TACKLER, trace_rows
from logparse.physics.parameters import MAX_PLAYER_TYPES, physics_table, physics_values, type_rows
from logparse.physics.state import (
    ACTIONS,
    BODY,
    DASH,
    PITCH_HALF_LENGTH,
    PITCH_HALF_WIDTH,
    PVX,
    PVY,
    STATE_NAMES,
    TURN,
    UNKNOWN,
    states_of,
    to_defender_frame,
)

Labels = Literal["auto", "kinematics"]
Columns = dict[str, Array]

_BODY_COUNTERS = [f.INTEGERS.index(name) for name in (*ACTIONS, "catch", "move", "tackle")]
_OUT_OF_PLAY = np.add((PITCH_HALF_LENGTH, PITCH_HALF_WIDTH), 5.0)
"""Without a referee, play goes on beyond the lines."""
_COUNTER_RANGE = 1 << 16


@dataclass
class Extraction:
    """The rows of one input, and what a user should know about how they came about."""

    dataset: Dataset
    teams: list[str]
    dropped: Counter[str] = field(default_factory=Counter)
    """Cycles with a dribbler that gave no row, by reason."""
    notes: list[str] = field(default_factory=list)
    frames: int = 0
    """How many were read."""


def extract_rows(path: File, labels: Labels = "auto") -> Extraction:
    """Read one log block by block, keeping only its rows."""
    header = Header()
    extractor = None
    parts = []
    for block in stream_log(path, header):
        extractor = extractor or _Extractor(_physics(path, header), labels)
        parts.append(extractor.feed(block))
    teams = [team for team in header.teams if team]
    if extractor is None:
        return Extraction(Dataset(), teams, notes=[*header.notes, "the log holds no frames"])

    extractor.dropped["no next frame"] += extractor.dribbler != NOBODY
    rows = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    notes = header.notes
    if labels == "auto":
        notes += parameters_from_commands(path, header.teams, extractor.table, rows)
    name = game_name(path)
    physics = physics_values(extractor.table[-1])
    timeline, relocated = Timeline.join(extractor.timeline), np.concatenate(extractor.relocated)
    columns = {
        **_columns(name, header, rows),
        **scene_columns(timeline, rows["frame"], rows["slot"]),
        **sequel_columns(timeline, rows, relocated, physics["ball_decay"]),
    }
    typed = {key: np.ascontiguousarray(columns[key], kind.dtype) for key, kind in COLUMNS.items()}
    dataset = Dataset(typed, {name: physics})
    return Extraction(dataset, teams, +extractor.dropped, notes, extractor.frames_read)


def _physics(path: File, header: Header) -> Array:
    if header.why_no_rows:
        raise LogError(f"{path}: {header.why_no_rows}")
    try:
        return physics_table(header)
    except LogError as error:
        raise LogError(f"{path}: {error}") from error


class _Extractor:
    """Pairs each frame with the next, across the ends of blocks."""

    def __init__(self, table: Array, labels: Labels) -> None:
        self.table = table
        self.dropped: Counter[str] = Counter()
        self.dribbler = NOBODY
        self.timeline: list[Timeline] = []
        self.relocated: list[Array] = []
        self.frames_read = 0
        self._labels = labels
        self._reach = np.asarray(reach(table.view(np.recarray)))
        self._last = Frames.allocate(0)
        self._episode = 0
        self._unbroken = False

    def feed(self, block: Frames) -> Columns:
        """The rows whose second frame lies in `block`."""
        frames = Frames.join([self._last, block])
        present, kinds = frames.present, type_rows(self.table, frames.player("type"))
        slots = np.empty(len(frames), np.int64)
        follow_dribbler(
            frames.ball, frames.reals, present, self._reach[kinds], self.dribbler, slots
        )
        first = self.frames_read - len(self._last)
        self.frames_read += len(block)
        self.timeline.append(Timeline.of(block, self._reach[kinds[len(self._last) :]]))
        self._last, self.dribbler = frames[-1:], int(slots[-1])

        now = np.flatnonzero(slots[:-1] != NOBODY)
        slot, left = slots[now], slots[now] < f.TEAM_SIZE
        player = frames.reals[now, slot]
        rows = {
            "frame": first + now,
            "cycle": frames.cycle[now],
            "stoppage": frames.stoppage[now],
            "slot": slot,
            "physics": kinds[now, slot],
            "player_type": frames.integers[now, slot, f.TYPE].clip(-1, MAX_PLAYER_TYPES),
            "reach": self._reach[kinds[now, slot]],
            "stamina": player[:, f.STAMINA],
            "state": states_of(player, frames.ball[now], left),
            "next": states_of(frames.reals[now + 1, slot], frames.ball[now + 1], left),
            **_defenders(frames, present, now, slot),
        }
        traced = np.empty((len(now), 5))
        before, after = rows["state"].astype(np.float64), rows["next"].astype(np.float64)
        rival = _rivals(frames, present, self._reach[kinds[now]], now, slot)
        trace_rows(before, after, self.table, rows["physics"], rival, traced)

        breaks = _breaks(frames, now, slot, traced)
        self.relocated.append(rows["frame"][breaks["relocated"]])
        rows["action"], unlabelled = self._label(frames, now, slot, traced[:, 2].astype(np.int64))
        rows["parameters"] = self._parameters(rows, traced, player[:, f.EFFORT])
        keep = np.ones(len(now), bool)
        for reason, applies in (breaks | unlabelled).items():
            self.dropped[reason] += int((keep & applies).sum())
            keep &= ~applies
        rows["episode"] = self._episodes(slots, now, ~np.any(list(breaks.values()), axis=0))
        return {name: column[keep] for name, column in rows.items()}

    def _label(
        self, frames: Frames, now: Array, slot: Array, inferred: Array
    ) -> tuple[Array, Columns]:
        """Each pair's action, and the reasons for which a pair has none."""
        before, after = frames.integers[now, slot], frames.integers[now + 1, slot]
        if self._labels == "kinematics" or (before[:, f.FIRST_COUNTER] < 0).any():
            return inferred, {
                "tackle, catch or move": (after[:, f.STATE] & (f.TACKLING | f.CATCHING)) != 0,
                "no body command": (before[:, f.STATE] & after[:, f.STATE] & f.FOULED) != 0,
                "motion shows no action": inferred == UNKNOWN,
            }
        counts = (after[:, _BODY_COUNTERS] - before[:, _BODY_COUNTERS]) % _COUNTER_RANGE
        return counts.argmax(axis=1), {
            "no body command": ~counts.any(axis=1),
            "tackle, catch or move": counts[:, len(ACTIONS) :].any(axis=1),
            "several body commands": counts.sum(axis=1) > 1,
        }

    def _parameters(self, rows: Columns, traced: Array, effort: Array) -> Array:
        """Power, angle and the four values of the legs, as far as motion shows them."""
        values = np.full((len(traced), 2 + len(LEG_NAMES)), np.nan, np.float32)
        agrees, dash = traced[:, 2] == rows["action"], rows["action"] == DASH
        limit = self.table["max_dash_power"][rows["physics"]]
        power = np.where(
            dash,
            np.minimum(traced[:, 3] / np.nan_to_num(effort, nan=1.0).clip(0.01), limit),
            traced[:, 3],
        )
        values[agrees, :2] = np.round(np.column_stack([power, traced[:, 4]])[agrees], 3)
        values[
            ~agrees & (rows["action"] == TURN) & (rows["state"][:, -1] == rows["next"][:, -1]), 1
        ] = 0
        return values

    def _episodes(self, slots: Array, now: Array, unbroken: Array) -> Array:
        """Number the runs of frames in which one dribbler plays on undisturbed."""
        continues = np.zeros(len(slots), bool)
        continues[0] = self._unbroken
        continues[now + 1] = unbroken & (slots[now + 1] == slots[now])
        numbers = self._episode + np.cumsum(~continues[now])
        self._unbroken = bool(continues[-1])
        self._episode = int(numbers[-1]) if len(now) else self._episode
        return numbers


def _breaks(frames: Frames, now: Array, slot: Array, traced: Array) -> Columns:
    """The reasons for which two frames are not one undisturbed step of play."""
    states = frames.integers[now + 1, :, f.STATE]
    own = states[np.arange(len(now)), slot]
    # Motion alone cannot tell a collision from a short relocation, but the state bits can.
    player_hit = (own & (f.HIT_BALL | f.HIT_PLAYER | f.HIT_POST)) != 0
    ball_hit = (states & f.HIT_BALL).any(axis=1)
    moved = (traced[:, :2] == RELOCATED).any(axis=1) | ((own & f.ON_PITCH) == 0)
    moved |= ((traced[:, 0] == COLLIDED) & ~player_hit) | ((traced[:, 1] == COLLIDED) & ~ball_hit)
    return {
        "not play_on": frames.play_mode[now] != f.PLAY_ON,
        "no next frame": frames.cycle[now + 1] != frames.cycle[now] + 1,
        "relocated": moved,
        "far off the pitch": (np.abs(frames.ball[now, :2]) > _OUT_OF_PLAY).any(axis=1),
    }


def _rivals(frames: Frames, present: Array, reaches: Array, now: Array, slot: Array) -> Array:
    """Who else could have pushed the ball."""
    gaps = np.linalg.norm(frames.reals[now, :, :2] - frames.ball[now, None, :2], axis=2)
    before, after = (frames.integers[at, :, f.STATE] & f.TACKLING for at in (now, now + 1))
    rivals = np.select([(before == 0) & (after != 0), gaps <= reaches], [TACKLER, SECOND_KICKER])
    rivals[np.arange(len(now)), slot] = ALONE
    return np.asarray((rivals * present[now]).max(axis=1))


def _defenders(frames: Frames, present: Array, now: Array, slot: Array) -> Columns:
    left = slot < f.TEAM_SIZE
    others = np.arange(f.TEAM_SIZE) + np.where(left, f.TEAM_SIZE, 0)[:, None]
    places = frames.reals[now[:, None], others, :2]
    places[~present[now[:, None], others]] = np.nan
    gaps = np.square(places - frames.reals[now, slot, None, :2]).sum(axis=2)
    nearest = np.argsort(gaps, axis=1)[:, :DEFENDERS, None]
    places = to_defender_frame(np.take_along_axis(places, nearest, axis=1), left)
    first = frames.reals[now, others[np.arange(len(now)), nearest[:, 0, 0]]]
    motion = states_of(first, frames.ball[now], left)[:, [PVX, PVY, BODY]]
    motion[np.isnan(places[:, 0, 0])] = np.nan
    return {"defenders": places, "nearest_motion": motion}


def _columns(game: str, header: Header, rows: Columns) -> Columns:
    side, turn = rows["slot"] // f.TEAM_SIZE, rows["action"] == TURN
    power, angle, *legs = rows["parameters"].T
    named = {
        "game": np.repeat(np.array([game], object), len(side)),
        "episode": np.unique(rows["episode"], return_inverse=True)[1],
        "team": np.array([(team or "")[:255] for team in header.teams], object)[side],
        "cycle": rows["cycle"],
        "side": np.array(f.SIDES)[side],
        "unum": rows["slot"] % f.TEAM_SIZE + 1,
        "action": np.array(ACTIONS)[rows["action"]],
        "player_type": rows["player_type"],
        "reach": rows["reach"],
        "power": power,
        "direction": np.where(turn, np.nan, angle),
        "moment": np.where(turn, angle, np.nan),
    }
    defenders = rows["defenders"].reshape(-1, len(DEFENDER_NAMES))
    values = (*rows["state"].T, *rows["next"].T, *legs, *defenders.T)
    named.update(zip(STATE_NAMES + NEXT_NAMES + LEG_NAMES + DEFENDER_NAMES, values, strict=True))
    named.update(zip(NEAREST_NAMES[2:], rows["nearest_motion"].T, strict=True))
    return named
