"""Human tracking data in the providers' own formats, read through kloppy."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.cases.periods import UNSEEN_BELOW, Lineup, Tracked, split_periods
from agent_bridge.cases.recording import Recording
from agent_bridge.cases.situations import TEAMS
from agent_bridge.cases.tracking import DEFAULT_RATE
from agent_bridge.errors import DribblecastError, import_extra
from dribblecast_jit import Array
from logparse.formats.files import game_name
from logparse.formats.finding import walk
from logparse.formats.source import refuse_stand_in
from logparse.physics.state import PITCH_HALF_LENGTH, PITCH_HALF_WIDTH


class Provider(NamedTuple):
    """A loader of kloppy, and the files that it takes. One in brackets may be left out."""

    module: str
    function: str
    files: str


PROVIDERS = {
    "hawkeye": Provider("hawkeye", "load", "BALL... CENTROIDS... [METADATA]"),
    "metrica-csv": Provider("metrica", "load_tracking_csv", "HOME AWAY"),
    "metrica-epts": Provider("metrica", "load_tracking_epts", "METADATA FRAMES"),
    "pff": Provider("pff", "load_tracking", "METADATA ROSTERS FRAMES"),
    "secondspectrum": Provider("secondspectrum", "load", "METADATA FRAMES [MORE_METADATA]"),
    "signality": Provider("signality", "load", "METADATA PERIOD... VENUE"),
    "skillcorner": Provider("skillcorner", "load", "METADATA FRAMES"),
    "sportec": Provider("sportec", "load_tracking", "METADATA FRAMES"),
    "statsperform": Provider("statsperform", "load_tracking", "MA1 MA25"),
    "tracab": Provider("tracab", "load", "METADATA FRAMES"),
}
_PITCH = {"pitch_length": 2 * PITCH_HALF_LENGTH, "pitch_width": 2 * PITCH_HALF_WIDTH}
_AT_THE_BALL = 3.0


def read_with_kloppy(provider: str, files: Sequence[Path]) -> list[Recording]:
    """One match, from the files that `PROVIDERS` lists."""
    if provider not in PROVIDERS:
        raise DribblecastError(f"unknown provider {provider!r}; there are {', '.join(PROVIDERS)}")
    loads = _loads(provider, files)
    reader, parts = _FrameReader(), []
    for number, arguments in enumerate(loads):
        match = _load(provider, arguments)
        parts.append(reader.read(match))
        _put_right(provider, parts[-1], number)
    whole = Tracked(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    if not len(whole.frames):
        return []
    names = {team.ground.value: str(team.name) for team in match.metadata.teams}
    teams = [names.get(ground, ground) for ground in ("home", "away")]
    name = Path(game_name(loads[0][2 if provider == "pff" else 1])).stem
    return split_periods(name, whole, match.metadata.frame_rate or DEFAULT_RATE, teams)


def _put_right(provider: str, part: Tracked, feed: int) -> None:
    """Undo what kloppy says of a provider's data, and the data does not."""
    if provider == "signality":  # each feed is a period, and alone each is called the first
        part.periods[:] = feed
    elif provider == "metrica-csv":  # y is reversed, yet still declared to run from the top
        part.frames[:, :, 1] *= -1
    elif provider == "skillcorner":  # a ball that no team possesses, as in a pass, is called dead
        part.dead[:] = False


def _loads(provider: str, files: Sequence[Path]) -> list[list[Path]]:
    """The arguments of each call of the loader.

    Feeds are loaded one by one: together, kloppy takes no third period from Signality, and lets
    Hawk-Eye's second half overwrite the added time of the first.
    """
    for file in files:
        file.stat()
    roles = PROVIDERS[provider].files.split()
    loads = [list(files)]
    if provider == "signality" and len(files) >= len(roles):
        loads = [[files[0], feed, files[-1]] for feed in _feeds(files[1:-1])]
    elif provider == "hawkeye":
        loads = _hawkeye_loads(files) or loads
    least = sum("[" not in role for role in roles)
    if not loads or any(not least <= len(load) <= len(roles) for load in loads):
        raise DribblecastError(f"{provider} takes the files {' '.join(roles)}, in this order")
    return loads


def _feeds(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        yield from walk(path) if path.is_dir() else [path]


def _hawkeye_loads(paths: Sequence[Path]) -> list[list[Path]]:
    """A ball feed and a centroid feed for each minute, told by their names."""
    minutes: dict[str, dict[str, Path]] = {}
    feed = re.compile(r"(?i)(.*)\.(ball|centroids)(\.json)?(\.gz|\.xz|\.bz2)?")
    for file in _feeds(paths):
        if found := feed.fullmatch(file.name):
            minutes.setdefault(found[1], {})[found[2].lower()] = file
    metadata = [path for path in paths if path.is_file() and not feed.fullmatch(path.name)]
    for pair in minutes.values():
        if len(pair) == 1:
            lacking = "centroids" if "ball" in pair else "ball"
            raise DribblecastError(
                f"{next(iter(pair.values()))} has no .{lacking} feed of its name"
            )
    return [[pair["ball"], pair["centroids"], *metadata] for _, pair in sorted(minutes.items())]


def _load(provider: str, files: Sequence[Path]) -> Any:
    """In the provider's own coordinates: in any others, kloppy moves PFF's extra time off the
    pitch.
    """
    module, function, _ = PROVIDERS[provider]
    load = getattr(import_extra(f"kloppy.{module}", "tracking"), function)
    options: dict[str, Any] = {"coordinates": module}
    if provider == "statsperform":  # its files do not give the size of the pitch
        options = {"coordinates": "sportvu", **_PITCH}
    for file in files:
        refuse_stand_in(file)
    try:
        with warnings.catch_warnings(action="ignore"):  # about a direction of play that is not used
            return load(*(file.resolve() for file in files), **options)
    except Exception as error:  # kloppy passes on whatever its parsers raise
        raise DribblecastError(
            f"kloppy cannot read {', '.join(map(str, files))} as the "
            f"{PROVIDERS[provider].files} of {provider}: {error!r}"
        ) from error


class _FrameReader:
    """Turns kloppy's frames into arrays. Players keep their places from one feed to the next."""

    def __init__(self) -> None:
        self._lineups = {"home": (Lineup(), TEAMS[0].start), "away": (Lineup(), TEAMS[1].start)}
        self._numbers: dict[tuple[str, str], int] = {}

    def read(self, match: Any) -> Tracked:
        """All frames of a `TrackingDataset`, in metres from the centre spot."""
        tracked = Tracked.blank(len(match))
        heights = np.full(len(match), np.nan)
        for row, frame in enumerate(match):
            tracked.periods[row] = frame.period.id
            tracked.seconds[row] = frame.timestamp.total_seconds()
            tracked.dead[row] = frame.ball_state is not None and frame.ball_state.value == "dead"
            if ball := frame.ball_coordinates:
                tracked.frames[row, 0], heights[row] = (ball.x, ball.y), getattr(ball, "z", None)
            self._place_players(frame, tracked.frames[row], tracked.players[row])
        at_origin = (tracked.frames[:, 0] == 0).all(axis=1) & (heights == 0)
        metres = _to_metres(tracked.frames, match.metadata.coordinate_system)
        # Sportec's ball, when it was not seen, comes as (0, 0, 0): a kick-off without a taker.
        alone = ~(np.linalg.norm(metres[:, 1:] - metres[:, :1], axis=2) < _AT_THE_BALL).any(axis=1)
        under_ground = (heights < UNSEEN_BELOW) & (tracked.frames[:, 0] == 0).all(axis=1)
        metres[under_ground | (at_origin & alone), 0] = np.nan
        return tracked._replace(frames=metres)

    def _place_players(self, frame: Any, places: Array, players: Array) -> None:
        seen: dict[str, dict[int, Any]] = {ground: {} for ground in self._lineups}
        by_shirt = sorted(frame.players_data.items(), key=lambda item: item[0].jersey_no or 1000)
        for player, data in by_shirt:
            ground, point = player.team.ground.value, data.coordinates
            if ground in seen and point and point.x is not None and not math.isnan(point.x):
                number = self._numbers.setdefault((ground, player.player_id), len(self._numbers))
                seen[ground][number] = point.x, point.y
        for ground, (lineup, first) in self._lineups.items():
            for number, place in lineup.places(seen[ground]).items():
                places[first + place], players[first + place] = seen[ground][number], number


def _to_metres(frames: Array, system: Any) -> Array:
    """From the centre spot, with y to the left of x."""
    pitch = system.pitch_dimensions
    low, high = np.array(
        [[float(axis.min), float(axis.max)] for axis in (pitch.x_dim, pitch.y_dim)]
    ).T
    size = np.array([float(getattr(pitch, name) or usual) for name, usual in _PITCH.items()])
    scale = size / (high - low)
    if system.vertical_orientation.value == "top-to-bottom":
        scale[1] *= -1
    return np.asarray((frames - (low + high) / 2) * scale, np.float32)
