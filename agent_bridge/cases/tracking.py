"""Human tracking data: wide tables, and the providers that kloppy reads."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agent_bridge.cases.situations import Recording
from agent_bridge.errors import DribblecastError, import_extra
from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.files import game_name
from logparse.formats.frames import TEAM_SIZE
from logparse.formats.table import read_table
from logparse.physics.state import PITCH_HALF_LENGTH

PROVIDERS = {
    "hawkeye": ("hawkeye", "load"), "metrica-csv": ("metrica", "load_tracking_csv"),
    "metrica-epts": ("metrica", "load_tracking_epts"), "pff": ("pff", "load_tracking"),
    "secondspectrum": ("secondspectrum", "load"), "signality": ("signality", "load"),
    "skillcorner": ("skillcorner", "load"), "sportec": ("sportec", "load_tracking"),
    "statsperform": ("statsperform", "load_tracking"), "tracab": ("tracab", "load"),
}  # fmt: skip
DEFAULT_RATE = 25.0

_PLAYER_COLUMN = re.compile(r"(home|away)_(\d{1,3})_x")
_COLUMNS = {
    "ball_x": "f4", "ball_y": "f4", "ball_status": "U", "period_id": "f4",
    **{f"{who}_{n}_{axis}": "f4" for who in ("home", "away") for n in range(1000) for axis in "xy"},
}  # fmt: skip


def read_wide_table(path: Path, rate: float | None) -> list[Recording]:
    """Columns ball_x, ball_y, home_7_x and so on, in metres from the centre spot."""
    if path.suffix.lower() != ".parquet":
        columns = read_table(path, _COLUMNS, ("ball_x", "ball_y"))
    else:
        parquet = import_extra("pyarrow.parquet", "tracking")
        try:
            table = parquet.read_table(path)
            named = {
                name.lower(): table[name] for name in table.column_names if name.lower() in _COLUMNS
            }
            columns = {
                name: np.asarray(column).astype(_COLUMNS[name]) for name, column in named.items()
            }
        except (ValueError, TypeError) as error:
            raise LogError(f"{path}: not a parquet table of numbers ({error})") from error
    try:
        return _recordings(game_name(path).removesuffix(".parquet"), columns, rate or DEFAULT_RATE)
    except KeyError as error:
        raise LogError(f"{path}: no column {error.args[0]}") from error


def read_with_kloppy(provider: str, files: Sequence[Path]) -> list[Recording]:
    """One match. The files come in the order that kloppy's loader takes them: metadata first."""
    if provider not in PROVIDERS:
        raise DribblecastError(f"unknown provider {provider!r}; there are {', '.join(PROVIDERS)}")
    module, function = PROVIDERS[provider]
    load = getattr(import_extra(f"kloppy.{module}", "tracking"), function)
    try:
        match = load(*(str(file.resolve(strict=True)) for file in files))
        match = match.transform(to_coordinate_system="secondspectrum")  # metres from the centre
    except Exception as error:  # kloppy passes on whatever its parsers raise
        raise DribblecastError(
            f"kloppy cannot read {', '.join(map(str, files))} as {provider}: {error!r}"
        ) from error

    columns: dict[str, Any] = {
        "period_id": np.array([frame.period.id for frame in match]),
        "ball_status": np.array(
            [frame.ball_state.value if frame.ball_state else "" for frame in match]
        ),
    }
    numbers: dict[Any, int] = {}
    for row, frame in enumerate(match):
        places = {"ball": frame.ball_coordinates}
        for player, place in frame.players_coordinates.items():
            places[f"{player.team.ground.value}_{numbers.setdefault(player, len(numbers))}"] = place
        for name, place in places.items():
            for axis in "xy":
                if f"{name}_{axis}" not in columns:
                    columns[f"{name}_{axis}"] = np.full(len(match), np.nan, np.float32)
                columns[f"{name}_{axis}"][row] = getattr(place, axis, None)
    return (
        _recordings(files[-1].stem, columns, match.metadata.frame_rate or DEFAULT_RATE)
        if len(match)
        else []
    )


def _recordings(name: str, columns: Mapping[str, Array], rate: float) -> list[Recording]:
    ball = np.column_stack([columns["ball_x"], columns["ball_y"]])[:, None]
    home, away = (_on_pitch(name, columns, team) for team in ("home", "away"))
    frames = np.hstack([ball, home, away], dtype=np.float32)
    along = np.abs(frames[:, 1:, 0][np.isfinite(frames[:, 1:, 0])])
    if not len(along) or not 2 < np.percentile(along, 99) < PITCH_HALF_LENGTH + 10:
        raise LogError(f"{name}: the players' places are not in metres from the centre spot")
    dead = np.strings.lower(columns.get("ball_status", np.full(len(ball), ""))) == "dead"
    periods = np.nan_to_num(columns.get("period_id", np.zeros(len(ball))))
    recordings = []
    for rows in np.split(np.arange(len(ball)), np.flatnonzero(np.diff(periods)) + 1):
        # Teams change ends, and over a period each stands nearer its own goal than the other does.
        sums = [
            (np.nansum(team[rows, :, 0]), np.isfinite(team[rows, :, 0]).sum())
            for team in (home, away)
        ]
        sign = -1 if sums[0][0] * sums[1][1] > sums[1][0] * sums[0][1] else 1
        recordings.append(
            Recording(
                name, sign * frames[rows], rows / rate, np.where(dead[rows], "dead_ball", ""), rate
            )
        )
    return recordings


def _on_pitch(name: str, columns: Mapping[str, Array], team: str) -> Array:
    """(frames, 11, 2). A player keeps his place for as long as nobody needs it."""
    found = (_PLAYER_COLUMN.fullmatch(column) for column in columns)
    numbers = sorted((match[2] for match in found if match and match[1] == team), key=int)
    if not numbers:
        raise LogError(f"{name}: no columns such as {team}_7_x and {team}_7_y")
    players = np.stack(
        [np.column_stack([columns[f"{team}_{n}_{axis}"] for axis in "xy"]) for n in numbers], axis=1
    )
    there = np.isfinite(players).all(axis=2)
    places = np.full((len(players), TEAM_SIZE, 2), np.nan, np.float32)
    holders = np.full(TEAM_SIZE, -1)
    changes = np.flatnonzero((there[1:] != there[:-1]).any(axis=1)) + 1
    for start, end in zip([0, *changes], [*changes, len(players)], strict=True):
        present = there[start:end].all(axis=0) & (end > start)
        held = (holders >= 0) & present[holders]
        newcomers = np.setdiff1d(np.flatnonzero(present), holders)
        vacant = sorted(np.flatnonzero(~held), key=lambda place: holders[place] >= 0)
        for place, player in zip(vacant, newcomers, strict=False):
            holders[place], held[place] = player, True
        places[start:end, held] = players[start:end][:, holders[held]]
    return places
