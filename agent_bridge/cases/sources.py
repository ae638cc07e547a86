"""Reading recordings of any kind into situations."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agent_bridge.cases import tracking
from agent_bridge.cases.base import FURTHEST
from agent_bridge.cases.situations import Recording, Situations
from agent_bridge.errors import DribblecastError
from logparse.formats.batch import Progress, read_each
from logparse.formats.files import TABLE, InputFile, game_name
from logparse.formats.frames import PLAY_MODES, Header
from logparse.formats.reader import stream_log
from logparse.formats.wide_table import holds_wide_table

_CYCLES_A_SECOND = 10.0
_INTERRUPTIONS = np.array([re.sub(r"_[lr]$|^play_on$", "", mode) for mode in PLAY_MODES])


def read_recordings(path: InputFile, rate: float | None = None) -> list[Recording]:
    """A game log, or a wide table of tracking data with one recording for each period."""
    is_table = TABLE.search(path.name) or path.name.lower().endswith(".parquet")
    if is_table and not path.member and not holds_wide_table(path):
        return tracking.read_wide_table(path.path, rate)
    parts = []
    for block in stream_log(path, Header()):
        players = np.where(block.present[:, :, None], block.reals[:, :, :2], np.nan)
        parts.append((np.hstack([block.ball[:, None, :2], players]), block.cycle, block.play_mode))
    if not parts:
        return []
    frames, cycles, modes = map(np.concatenate, zip(*parts, strict=True))
    return [
        Recording(
            game_name(path),
            frames,
            cycles / _CYCLES_A_SECOND,
            _INTERRUPTIONS[modes],
            _CYCLES_A_SECOND,
        )
    ]


def read_situations(
    inputs: Sequence[Path],
    interval_s: float,
    notes: list[str],
    *,
    provider: str | None = None,
    rate: float | None = None,
    progress: Progress | None = None,
) -> Situations:
    """Sample all inputs, each match once.

    With a `provider`, the inputs are the files of one match.
    """

    def sample(recordings: list[Recording]) -> list[Situations]:
        for recording in recordings:
            recording.frames[(np.abs(recording.frames) > FURTHEST).any(axis=2)] = np.nan
        return [recording.sample(interval_s) for recording in recordings if len(recording.frames)]

    if provider:
        matches = [sample(tracking.read_with_kloppy(provider, inputs))]
    else:
        matches = [
            parts
            for _, parts in read_each(
                inputs, lambda p: sample(read_recordings(p, rate)), notes, progress
            )
        ]
    kept: dict[int, Situations] = {}
    for match in map(Situations.join, filter(None, matches)):
        if not len(match.frames):
            continue
        name, content = str(match.sources[0]), hash(match.frames.tobytes())
        if content in kept:
            notes.append(f"{name}: repeats a game already read, which is counted once")
        elif any(other.sources[0] == name for other in kept.values()):
            kept[content] = match._replace(
                sources=np.full(len(match.frames), f"{name}~{len(kept) + 1}")
            )
        else:
            kept[content] = match
    if not kept:
        raise DribblecastError("the input holds no frame that shows the ball")
    return Situations.join(list(kept.values()))
