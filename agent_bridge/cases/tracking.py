"""Human tracking data as a wide CSV or parquet table."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from agent_bridge.cases.periods import UNSEEN_BELOW, Lineup, Tracked, split_periods
from agent_bridge.cases.recording import Recording
from agent_bridge.cases.situations import TEAMS
from agent_bridge.errors import import_extra
from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.files import game_name
from logparse.formats.source import refuse_stand_in
from logparse.formats.table import read_table

DEFAULT_RATE = 25.0

_GROUNDS = ("home", "away")
_PLAYER_COLUMN = re.compile(r"(home|away)_(\d{1,3})_x")
_COLUMNS = {
    "ball_x": "f4", "ball_y": "f4", "ball_z": "f4", "ball_status": "U", "period_id": "f4",
    "frame": "f8", "frame_id": "f8",
    **{f"{who}_{n}_{axis}": "f4" for who in _GROUNDS for n in range(1000) for axis in "xy"},
}  # fmt: skip

Columns = Mapping[str, Array]


def read_tracking_table(path: Path, rate: float | None) -> list[Recording]:
    """Columns ball_x, ball_y, home_7_x and so on, in metres from the centre spot."""
    is_parquet, rate = path.suffix.lower() == ".parquet", rate or DEFAULT_RATE
    columns = (
        _read_parquet(path) if is_parquet else read_table(path, _COLUMNS, ("ball_x", "ball_y"))
    )
    try:
        match = _tracked(path, columns, rate)
    except KeyError as error:
        raise LogError(f"{path}: no column {error.args[0]}") from error
    return split_periods(game_name(path), match, rate, _GROUNDS) if len(match.frames) else []


def _read_parquet(path: Path) -> Columns:
    refuse_stand_in(path)
    parquet = import_extra("pyarrow.parquet", "tracking")
    try:
        with path.open("rb") as file:  # pyarrow cannot open a name that is not UTF-8
            table = parquet.read_table(file)
        return {
            name.lower(): np.asarray(table[name]).astype(_COLUMNS[name.lower()])
            for name in table.column_names
            if name.lower() in _COLUMNS
        }
    except (ValueError, TypeError) as error:
        raise LogError(f"{path}: not a parquet table of numbers ({error})") from error


def _tracked(path: Path, columns: Columns, rate: float) -> Tracked:
    match = Tracked.blank(len(columns["ball_x"]))
    if not len(match.frames):
        return match
    order, match.periods[:], ticks = _order_of_play(columns)
    columns = {name: column[order] for name, column in columns.items()}
    match.seconds[:] = ticks / rate
    match.frames[:, 0] = np.column_stack([columns["ball_x"], columns["ball_y"]])
    if "ball_z" in columns:
        match.frames[columns["ball_z"] < UNSEEN_BELOW, 0] = np.nan
    match.dead[:] = np.strings.lower(columns.get("ball_status", np.array(""))) == "dead"
    for ground, team in zip(_GROUNDS, TEAMS, strict=True):
        found = (_PLAYER_COLUMN.fullmatch(column) for column in columns)
        numbers = sorted(int(name[2]) for name in found if name and name[1] == ground)
        if not numbers:
            raise LogError(f"{path}: no columns such as {ground}_7_x and {ground}_7_y")
        squad = np.array([[columns[f"{ground}_{n}_{axis}"] for axis in "xy"] for n in numbers])
        _line_up(squad.transpose(2, 0, 1), match.frames[:, team], match.players[:, team])
    return match


def _order_of_play(columns: Columns) -> tuple[Array, Array, Array]:
    """The rows by time; and for each of those its period, and the steps since that began."""
    count = len(columns["ball_x"])
    periods = np.nan_to_num(columns.get("period_id", np.zeros(count)))
    numbers = columns.get("frame", columns.get("frame_id", np.full(count, np.nan)))
    if not np.isfinite(numbers).all():
        numbers = np.arange(count)
    # Frame numbers run on through a match, or else start again with each period.
    runs_on = len(np.unique(numbers)) == count
    order = np.argsort(numbers) if runs_on else np.lexsort((numbers, periods))
    numbers, begins = numbers[order], np.append(True, np.diff(periods[order]) != 0)
    steps = np.diff(numbers)
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 1
    run = np.cumsum(begins) - 1
    return order, run, (numbers - numbers[begins][run]) / step


def _line_up(squad: Array, places: Array, players: Array) -> None:
    """Fill a team's `places` and `players` from the (frames, players, 2) of its whole squad."""
    there, lineup = np.asarray(np.isfinite(squad).all(axis=2)), Lineup()
    changes = np.flatnonzero((there[1:] != there[:-1]).any(axis=1)) + 1
    for start, end in itertools.pairwise([0, *changes, len(squad)]):
        for player, place in lineup.places(np.flatnonzero(there[start]).tolist()).items():
            places[start:end, place], players[start:end, place] = squad[start:end, player], player
