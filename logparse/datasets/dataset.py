"""A table of dribbler transitions, and its npz and CSV files."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.archive import is_archive, open_archive, write_archive
from logparse.formats.frames import SIDES
from logparse.formats.table import read_table, write_table
from logparse.physics.parameters import STANDARD, make_physics
from logparse.physics.state import ACTIONS, STATE_NAMES, TURN

FORMAT_VERSION = 1
DEFENDERS = 5
NEXT_NAMES = tuple(f"next_{name}" for name in STATE_NAMES)
LEG_NAMES = ("left_power", "left_direction", "right_power", "right_direction")
DEFENDER_NAMES = tuple(f"d{rank + 1}{axis}" for rank in range(DEFENDERS) for axis in "xy")
COLUMNS: Mapping[str, str] = {
    "game": "U", "episode": "i4", "team": "U", "cycle": "i4", "side": "U", "unum": "i4",
    **dict.fromkeys(STATE_NAMES, "f4"), "action": "U",
    **dict.fromkeys(("power", "direction", "moment", *LEG_NAMES), "f4"),
    **dict.fromkeys((*NEXT_NAMES, *DEFENDER_NAMES), "f4"),
}  # fmt: skip
_REQUIRED = ("game", "episode", "team", "cycle", "side", "unum", *STATE_NAMES, "action")
_MAX_STATE_VALUE = 1e4


@dataclass
class Dataset:
    """One row for each cycle in which a dribbler kicked, dashed or turned, in order of play."""

    columns: dict[str, Array] = field(
        default_factory=lambda: {name: np.empty(0, kind) for name, kind in COLUMNS.items()}
    )
    physics: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each game, the parameters of a player of unknown type."""

    @classmethod
    def join(cls, parts: Sequence["Dataset"]) -> "Dataset":
        """All rows of `parts`, in order."""
        if len(parts) == 1:
            return parts[0]
        columns = {name: np.concatenate([p[name] for p in [cls(), *parts]]) for name in COLUMNS}
        return cls(columns, {game: values for p in parts for game, values in p.physics.items()})

    def __len__(self) -> int:
        return len(self.columns["cycle"])

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def take(self, rows: slice | Array) -> "Dataset":
        """The rows picked by a slice, mask or index array."""
        return Dataset({name: column[rows] for name, column in self.columns.items()}, self.physics)

    def stack(self, names: Sequence[str]) -> Array:
        """Numeric columns side by side, as float64."""
        return np.stack([self[name] for name in names], axis=1, dtype=np.float64)

    @property
    def states(self) -> Array:
        """(rows, 9)"""
        return self.stack(STATE_NAMES)

    @property
    def next_states(self) -> Array:
        """(rows, 9)"""
        return self.stack(NEXT_NAMES)

    @property
    def defenders(self) -> Array:
        """(rows, 5, 2): the opponents nearest the dribbler, NaN where there are fewer."""
        return self.stack(DEFENDER_NAMES).reshape(-1, DEFENDERS, 2)

    @property
    def actions(self) -> Array:
        """Indices into `ACTIONS`."""
        codes = np.zeros(len(self), np.int64)
        for code, name in enumerate(ACTIONS):
            codes[self["action"] == name] = code
        return codes

    @property
    def parameters(self) -> Array:
        """(rows, 2): power and angle, which is a direction or a moment. No power is negative."""
        power, direction, moment = self.stack(("power", "direction", "moment")).T
        direction = np.where(power < 0, direction - np.copysign(180.0, direction), direction)
        return np.column_stack([abs(power), np.where(self.actions == TURN, moment, direction)])

    def game_starts(self) -> Array:
        """The first row of each run of one game."""
        game = self["game"]
        return np.flatnonzero(np.append(True, game[1:] != game[:-1])[: len(self)])

    def run_starts(self) -> Array:
        """A mask of the rows that do not follow on from the row before them."""
        starts = np.ones(len(self), bool)
        starts[1:] = np.diff(self["cycle"]) != 1
        for name in ("game", "episode", "unum", "side"):
            starts[1:] |= self[name][1:] != self[name][:-1]
        return starts

    def games(self) -> list["Dataset"]:
        """One dataset for each run of one game."""
        bounds = [*self.game_starts(), len(self)]
        return [self.take(slice(start, end)) for start, end in itertools.pairwise(bounds)]

    def main_physics(self) -> Mapping[str, float]:
        """The physics of the game with the most rows, completed with the standard values."""
        longest = max(self.games(), key=len, default=None)
        own = self.physics.get(longest["game"][0], {}) if longest else {}
        return {**STANDARD, **own}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write atomically, as npz or CSV by the file's suffix."""
        starts = self.game_starts()
        physics = {
            game: self.physics[game] for game in self["game"][starts] if game in self.physics
        }
        if dataset_suffix(path) == ".npz":
            write_archive(path, "dataset", FORMAT_VERSION, {"physics": physics}, self.columns)
            return
        described = np.full(len(self), "", object)
        for row in starts:
            values = physics.get(self["game"][row], {})
            described[row] = " ".join(f"{name}={value!r}" for name, value in values.items())
        write_table(path, {**self.columns, "physics": described})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Dataset":
        """Read an npz or CSV dataset, told apart by content, and check it."""
        if is_archive(path):
            with open_archive(path, "dataset", FORMAT_VERSION) as (meta, arrays):
                return _checked(arrays, meta["physics"])
        columns = read_table(path, {**COLUMNS, "physics": "O"}, _REQUIRED)
        try:
            for name in ("action", "side"):
                columns[name] = np.strings.lower(columns[name])
            described = zip(columns["game"], columns.get("physics", ()), strict=False)
            return _checked(
                columns, {str(g): _parse_physics(text) for g, text in described if text}
            )
        except LogError as error:
            raise LogError(f"{path}: {error}") from error


def dataset_suffix(path: str | os.PathLike[str]) -> str:
    """ ".npz" or ".csv". Raises `LogError` for any other name."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npz", ".csv"):
        raise LogError(f"{path}: a dataset's name must end in .npz or .csv")
    return suffix


def _parse_physics(text: str) -> dict[str, float]:
    try:
        return {
            name: float(value.replace(",", "."))
            for name, value in (p.split("=") for p in text.lower().split())
        }
    except ValueError:
        raise LogError(f"physics is {text[:40]!r}, not a list of name=value") from None


def _checked(arrays: Mapping[str, Array], physics: dict[str, dict[str, float]]) -> Dataset:
    rows = len(arrays["cycle"])
    columns = {}
    for name, kind in COLUMNS.items():
        column = (
            arrays[name] if name in _REQUIRED or name in arrays else np.full(rows, np.nan, kind)
        )
        if column.shape != (rows,) or column.dtype.kind != np.dtype(kind).kind:
            raise LogError(f"the column {name} has the wrong length or type")
        columns[name] = column.astype(kind, copy=False)
    valid = {name: abs(columns[name]) < _MAX_STATE_VALUE for name in STATE_NAMES}
    valid["action"] = np.isin(columns["action"], ACTIONS)
    valid["side"] = np.isin(columns["side"], SIDES)
    for name, good in valid.items():
        if not good.all():
            row = int(good.argmin())
            raise LogError(f"row {row + 1}: {str(columns[name][row])!r} is not a valid {name}")
    for values in physics.values():
        make_physics(values)
    return Dataset(columns, physics)
