"""What a game log holds: frames as plain arrays, and the header that goes with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from dribblecast_jit import Array
from logparse.optional import import_pandas

TEAM_SIZE = 11
SLOTS = 2 * TEAM_SIZE
SIDES = ("l", "r")

REALS = (
    "x", "y", "vx", "vy", "body", "neck", "arm_x", "arm_y", "view_width", "focus_dist",
    "focus_dir", "stamina", "effort", "recovery", "capacity",
)  # fmt: skip
COUNTERS = (
    "kick", "dash", "turn", "catch", "move", "turn_neck", "change_view", "say", "tackle",
    "pointto", "attentionto", "change_focus",
)  # fmt: skip
INTEGERS = ("type", "state", "view_high", "attention", *COUNTERS)
X, Y, VX, VY, BODY, NECK, ARM_X, ARM_Y, VIEW_WIDTH, FOCUS_DIST, FOCUS_DIR = range(11)
STAMINA, EFFORT, RECOVERY, CAPACITY = range(11, 15)
TYPE, STATE, VIEW_HIGH, ATTENTION, FIRST_COUNTER = range(5)

ON_PITCH, GOALIE, HIT_BALL, HIT_PLAYER, HIT_POST = 0x1, 0x8, 0x400, 0x800, 0x10000
CATCHING, TACKLING, FOULED = 0x10, 0x3000, 0x20000


def _both(*modes: str) -> list[str]:
    return [f"{mode}_{side}" for mode in modes for side in SIDES]


PLAY_MODES = (
    "unknown", "before_kick_off", "time_over", "play_on",
    *_both("kick_off", "kick_in", "free_kick", "corner_kick", "goal_kick", "goal"),
    "drop_ball", *_both("offside", "penalty_kick"), "first_half_over", "pause", "human_judge",
    *_both("foul_charge", "foul_push", "foul_multiple_attack", "foul_ballout", "back_pass"),
    *_both("free_kick_fault", "catch_fault", "indirect_free_kick", "penalty_setup"),
    *_both("penalty_ready", "penalty_taken", "penalty_miss", "penalty_score", "illegal_defense"),
    *_both("penalty_onfield", "penalty_foul", "goalie_catch"), "time_up_without_a_team",
    "time_up", "time_extended",
)  # fmt: skip
PLAY_ON = PLAY_MODES.index("play_on")


def play_mode_id(name: str) -> int:
    """The index of a play mode in `PLAY_MODES`; 0 for a name that no server uses."""
    return PLAY_MODES.index(name) if name in PLAY_MODES else 0


@dataclass
class Frames:
    """Consecutive frames. Slots 0 to 10 are the left team's numbers 1 to 11, then the right's.

    What a format does not record is NaN, or -1 for integers.

    >>> frames = Frames.blank(3)
    >>> frames.player("x")[:, 9] = [1.0, 1.5, 2.0]
    >>> len(frames[1:]), frames[1:].player("x")[:, 9].tolist()
    (2, [1.5, 2.0])
    """

    cycle: Array
    stoppage: Array
    play_mode: Array
    ball: Array
    """(frames, 4): x, y, vx, vy."""
    reals: Array
    """(frames, 22, len(REALS))"""
    integers: Array
    """(frames, 22, len(INTEGERS))"""

    @classmethod
    def allocate(cls, count: int) -> "Frames":
        """Frames with undefined content."""
        return cls(
            np.empty(count, np.int32),
            np.empty(count, np.int32),
            np.empty(count, np.int32),
            np.empty((count, 4), np.float32),
            np.empty((count, SLOTS, len(REALS)), np.float32),
            np.empty((count, SLOTS, len(INTEGERS)), np.int32),
        )

    @classmethod
    def blank(cls, count: int) -> "Frames":
        """Frames in which nothing is recorded yet."""
        frames = cls.allocate(count)
        for array in frames.arrays():
            array.fill(np.nan if array.dtype.kind == "f" else -1)
        return frames

    @classmethod
    def join(cls, parts: Sequence["Frames"]) -> "Frames":
        """All of `parts`, in order."""
        columns = zip(*(part.arrays() for part in [cls.allocate(0), *parts]), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def arrays(self) -> list[Array]:
        """The six arrays, in the order of the constructor."""
        return [getattr(self, item.name) for item in fields(self)]

    def __len__(self) -> int:
        return len(self.cycle)

    def __getitem__(self, index: slice | Array) -> "Frames":
        return Frames(*(array[index] for array in self.arrays()))

    def player(self, name: str) -> Array:
        """One of `REALS` or `INTEGERS` for every frame and slot, as a (frames, 22) view."""
        if name in REALS:
            return self.reals[:, :, REALS.index(name)]
        if name in INTEGERS:
            return self.integers[:, :, INTEGERS.index(name)]
        raise KeyError(f"no player field {name!r}; there are {', '.join(REALS + INTEGERS)}")

    @property
    def present(self) -> Array:
        """(frames, 22): who is on the pitch."""
        return (self.integers[:, :, STATE] & ON_PITCH) != 0

    def to_pandas(self, teams: Sequence[str | None] = (None, None)) -> Any:
        """A `pandas.DataFrame` with a row for each player on the pitch in each frame.

        Its columns are `frame`, `cycle`, `stoppage`, `play_mode`, `ball_x` to `ball_vy`, `team`,
        `side`, `unum`, and what `player` takes. `teams` are the left and the right team's names.
        """
        pandas = import_pandas()
        frame, slot = np.nonzero(self.present)
        side = slot // TEAM_SIZE
        return pandas.DataFrame({
            "frame": frame, "cycle": self.cycle[frame], "stoppage": self.stoppage[frame],
            "play_mode": pandas.Categorical.from_codes(self.play_mode[frame], PLAY_MODES),
            **{f"ball_{name}": self.ball[frame, axis] for axis, name in enumerate(REALS[:4])},
            "team": pandas.Categorical(teams)[side], "side": pandas.Categorical(SIDES)[side],
            "unum": slot % TEAM_SIZE + 1,
            **{name: self.player(name)[frame, slot] for name in (*REALS, *INTEGERS)},
        })  # fmt: skip


Parameters = dict[str, float | str]


@dataclass
class Header:
    """Everything in a log that is not a frame. It fills up as the log is read.

    >>> header = Header()
    >>> header.set_team(0, "HELIOS", 2)
    >>> header.teams, header.score
    (['HELIOS', None], [2, 0])
    """

    format: str = ""
    teams: list[str | None] = field(default_factory=lambda: [None, None])
    score: list[int] = field(default_factory=lambda: [0, 0])
    penalty_score: list[int] = field(default_factory=lambda: [0, 0])
    server_param: Parameters = field(default_factory=dict)
    player_param: Parameters = field(default_factory=dict)
    player_types: dict[int, Parameters] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was wrong with the file, and where."""
    why_no_rows: str = ""
    """What keeps the frames from showing the players' actions, if anything does."""

    @property
    def has_velocities(self) -> bool:
        """The two oldest formats hold positions only."""
        return self.format not in ("binary v1", "binary v2")

    def set_team(self, side: int, name: str | None, score: int, penalties: int = 0) -> None:
        """Record a team line. A team keeps its name after it has disconnected."""
        if name and name != "null":
            self.teams[side] = name
        self.score[side] = score
        self.penalty_score[side] = penalties
