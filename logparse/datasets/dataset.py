"""A table of dribbler transitions, and its npz and CSV files."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.columns import (
    COLUMNS,
    DEFENDER_NAMES,
    DEFENDERS,
    ENDINGS,
    NEAREST_NAMES,
    NEXT_NAMES,
    REQUIRED,
    flat_names,
    flattened,
    shared_text,
)
from logparse.errors import LogError
from logparse.formats.archive import is_archive, open_archive, write_archive
from logparse.formats.frames import SIDES
from logparse.formats.table import read_table, write_table
from logparse.optional import import_pandas
from logparse.physics.kicks import KINDS
from logparse.physics.parameters import STANDARD, make_physics
from logparse.physics.state import ACTIONS, STATE_NAMES, TURN

if TYPE_CHECKING:
    import pandas  # type: ignore[import-untyped]

FORMAT_VERSION = 2
_MAX_STATE_VALUE = 1e4
_CHOICES = {"action": ACTIONS, "side": SIDES, "kind": (*KINDS, ""), "ending": (*ENDINGS, "")}


@dataclass
class Dataset:
    """One row for each cycle in which a dribbler kicked, dashed or turned, in order of play.

    A column that is not given is unknown: NaN, -1 or empty text.

    >>> rows = Dataset({"cycle": np.array([7, 8]), "action": np.array(["dash", "kick"])})
    >>> rows.actions.tolist(), rows["ball_path"].shape
    ([1, 0], (2, 20, 2))
    """

    columns: dict[str, Array] = field(default_factory=dict)
    physics: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each game, the parameters of a player of unknown type."""

    def __post_init__(self) -> None:
        given, rows = self.columns, len(self.columns.get("cycle", ()))
        self.columns = dict(given)
        for name, column in COLUMNS.items():
            if name not in given:
                self.columns[name] = column.unknown(rows)
            elif column.dtype == "O":
                self.columns[name] = shared_text(given[name])

    @classmethod
    def join(cls, parts: Sequence["Dataset"]) -> "Dataset":
        """All rows of `parts`, in order."""
        if len(parts) <= 1:
            return parts[0] if parts else cls()
        columns = {name: np.concatenate([part[name] for part in parts]) for name in COLUMNS}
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
    def nearest_defender(self) -> Array:
        """(rows, 5): x, y, vx, vy and body of the first of `defenders`."""
        return self.stack(NEAREST_NAMES)

    @property
    def actions(self) -> Array:
        """Indices into `ACTIONS`."""
        return self._codes("action", ACTIONS)

    @property
    def kinds(self) -> Array:
        """Indices into `KINDS`: how he parts with the ball in this spell. -1 where unknown."""
        return self._codes("kind", KINDS)

    def _codes(self, column: str, names: Sequence[str]) -> Array:
        codes = np.full(len(self), -1)
        for code, name in enumerate(names):
            codes[self[column] == name] = code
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

    def to_pandas(self) -> "pandas.DataFrame":
        """The columns of the CSV file, as a data frame. Needs pandas."""
        return import_pandas().DataFrame(
            {
                name: column.astype(np.float32).round(2) if column.dtype == np.float16 else column
                for name, column in flattened(self.columns).items()
            }
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write atomically, as npz or CSV by the file's suffix."""
        starts = self.game_starts()
        physics = {
            game: self.physics[game] for game in self["game"][starts] if game in self.physics
        }
        if dataset_suffix(path) == ".npz":
            arrays = {name: _storable(self[name]) for name in COLUMNS}
            write_archive(path, "dataset", FORMAT_VERSION, {"physics": physics}, arrays)
            return
        described = np.full(len(self), "", object)
        for row in starts:
            values = physics.get(self["game"][row], {})
            described[row] = " ".join(f"{name}={value!r}" for name, value in values.items())
        write_table(path, {**flattened(self.columns), "physics": described})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Dataset":
        """Read an npz or CSV dataset, told apart by content, check it, and put it in order."""
        if is_archive(path):
            with open_archive(path, "dataset", FORMAT_VERSION) as (meta, arrays):
                return _checked(arrays, meta["physics"])
        cells = {"O": "U", "f2": "f4", "i2": "i4"}
        kinds = {
            flat: cells.get(column.dtype, column.dtype)
            for name, column in COLUMNS.items()
            for flat in flat_names(name)
        }
        columns = read_table(path, {**kinds, "physics": "O"}, REQUIRED)
        try:
            for name in _CHOICES.keys() & columns.keys():
                columns[name] = np.strings.lower(columns[name])
            _gather_points(columns)
            described = zip(columns["game"], columns.get("physics", ()), strict=False)
            physics = {str(game): _parse_physics(text) for game, text in described if text}
            return _checked(columns, physics)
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


def _storable(column: Array) -> Array:
    return column.astype(str) if column.dtype == object else column


def _gather_points(table: dict[str, Array]) -> None:
    """Replace the flat columns of paths and players by whole ones."""
    unknown = np.full(len(table["cycle"]), np.nan, np.float32)
    for name, column in COLUMNS.items():
        if column.points and table.keys() & flat_names(name):
            flat = [table.pop(part, unknown) for part in flat_names(name)]
            table[name] = np.stack(flat, axis=1).reshape(-1, *column.shape)


def _checked(arrays: dict[str, Array], physics: dict[str, dict[str, float]]) -> Dataset:
    rows = len(arrays["cycle"])
    columns = {}
    for name, column in COLUMNS.items():
        if name not in arrays and name not in REQUIRED:
            continue
        values = arrays.pop(name)
        text = column.dtype == "O"
        kind = "U" if text else np.dtype(column.dtype).kind
        if values.shape != (rows, *column.shape) or values.dtype.kind != kind:
            raise LogError(f"the column {name} has the wrong length or type")
        if not (good := _valid(name, values)).all():
            place = np.unravel_index(good.argmin(), good.shape)
            raise LogError(f"row {place[0] + 1}: {str(values[place])!r} is not a valid {name}")
        columns[name] = shared_text(values) if text else values.astype(column.dtype, copy=False)
    for parameters in physics.values():
        make_physics(parameters)
    return _in_order_of_play(Dataset(columns, physics))


def _valid(name: str, values: Array) -> Array:
    if name in _CHOICES:
        return np.isin(values, _CHOICES[name])
    if name in STATE_NAMES:
        return np.asarray(abs(values) < _MAX_STATE_VALUE)
    if COLUMNS[name].dtype in ("f2", "i2"):
        return np.asarray(~(abs(values) > _MAX_STATE_VALUE))
    return np.ones(1, bool)


def _in_order_of_play(dataset: Dataset) -> Dataset:
    """Each game's rows together and in order. Games that were mixed up go by their names."""
    starts = dataset.game_starts()
    names = dataset["game"][starts]
    distinct, ranks = np.unique(names, return_inverse=True)
    if len(distinct) == len(names):
        ranks = np.arange(len(names))
    games = np.repeat(ranks, np.diff(starts, append=len(dataset)))
    order = np.lexsort((dataset["cycle"], dataset["episode"], games))
    return dataset if (np.diff(order) == 1).all() else dataset.take(order)
