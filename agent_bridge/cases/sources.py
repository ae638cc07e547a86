"""Reading recordings of any kind into situations."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from agent_bridge.cases.providers import read_with_kloppy
from agent_bridge.cases.recording import Recording
from agent_bridge.cases.situations import Situations
from agent_bridge.cases.tracking import read_tracking_table
from agent_bridge.errors import DribblecastError
from logparse.datasets.inputs import check_teams
from logparse.formats.batch import Progress, read_each
from logparse.formats.files import TABLE, InputFile, PathLike, game_name
from logparse.formats.frames import PLAY_MODES, Header
from logparse.formats.reader import stream_log
from logparse.formats.wide_table import ASSUMED_PHYSICS, holds_wide_table

_CYCLES_A_SECOND = 10.0
_INTERRUPTIONS = np.array([mode.replace("play_on", "") for mode in PLAY_MODES])


def read_situations(
    inputs: Sequence[PathLike],
    interval_s: float,
    notes: list[str],
    *,
    teams: Collection[str] = (),
    provider: str | None = None,
    rate: float | None = None,
    progress: Progress | None = None,
) -> Situations:
    """Sample all inputs, each match once; with `teams`, only the matches of those.

    With a `provider`, the inputs are the files of one match.
    """

    def sample(recordings: list[Recording]) -> list[Situations]:
        return [recording.sample(interval_s) for recording in recordings]

    def read(file: InputFile) -> list[Situations]:
        return sample(_read_recordings(file, rate, notes))

    matches: Iterable[list[Situations]]
    if provider:
        matches = [sample(read_with_kloppy(provider, [Path(path) for path in inputs]))]
    else:
        matches = (parts for _, parts in read_each(inputs, read, notes, progress))
    kept: dict[int, Situations] = {}
    names: set[str] = set()
    found: set[str] = set()
    for match in map(Situations.join, filter(None, matches)):
        playing = set(match.teams[:1].ravel().tolist())
        found |= playing
        if not playing or (teams and playing.isdisjoint(teams)):
            continue
        name, content = str(match.sources[0]), hash(match.frames.tobytes())
        if content in kept:
            notes.append(f"{name}: repeats a game already read, which is counted once")
            continue
        while name in names:
            name += f"~{len(kept) + 1}"
        names.add(name)
        kept[content] = match._replace(sources=np.full(len(match.frames), name))
    if not found:
        raise DribblecastError("the input holds no frame that shows the ball")
    check_teams(teams, found)
    return Situations.join(list(kept.values()))


def _read_recordings(file: InputFile, rate: float | None, notes: list[str]) -> list[Recording]:
    """A game log as one recording, or a table of human tracking data as one for each period."""
    is_table = TABLE.search(file.name) or file.name.lower().endswith(".parquet")
    if is_table and not file.member and not holds_wide_table(file):
        return read_tracking_table(file.path, rate)
    header, parts = Header(), []
    for block in stream_log(file, header):
        players = np.where(block.present[:, :, None], block.reals[:, :, :2], np.nan)
        cycles = np.column_stack([block.cycle, block.stoppage])
        parts.append((np.hstack([block.ball[:, None, :2], players]), cycles, block.play_mode))
    notes += [f"{file}: {note}" for note in header.notes if not note.startswith(ASSUMED_PHYSICS)]
    if not parts:
        notes.append(f"{file}: the log holds no frames")
        return []
    frames, cycles, modes = map(np.concatenate, zip(*parts, strict=True))
    # Time passes in a stoppage too, and in the cycles that a log lacks.
    clock = np.cumsum(np.diff(cycles[:, 0], prepend=cycles[0, 0]).clip(1)) / _CYCLES_A_SECOND
    left, right = (team or "" for team in header.teams)
    return [
        Recording(
            game_name(file), frames, clock, _CYCLES_A_SECOND, _INTERRUPTIONS[modes], (left, right),
            cycles,
        )
    ]  # fmt: skip
