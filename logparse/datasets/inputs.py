"""From any mix of logs, folders and datasets to one dataset."""

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.fingerprints import row_keys
from logparse.datasets.rows import Extraction, Labels, extract_rows
from logparse.errors import LogError
from logparse.formats.archive import is_archive

_LOG_SUFFIX = re.compile(r"(?i)\.rcg(\.gz)?$")

T = TypeVar("T")
PathLike = str | os.PathLike[str]
Progress = Callable[[int, int], None]
"""Called with the number of files done and the number of all."""


@dataclass
class Collected:
    """A dataset, and an account of what did not go into it."""

    dataset: Dataset = field(default_factory=Dataset)
    files: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def find_inputs(inputs: Iterable[PathLike]) -> list[Path]:
    """Every file to read, once. Folders give their rcg files."""
    files: list[Path] = []
    for path in map(Path, inputs):
        if path.is_dir():
            logs = [p for p in sorted(path.rglob("*")) if _LOG_SUFFIX.search(p.name)]
            if not logs:
                raise LogError(f"{path}: no .rcg or .rcg.gz file in this folder")
            files += [log for log in logs if not log.is_dir()]
        elif path.exists():
            files.append(path)
        else:
            raise LogError(f"{path}: no such file or folder")
    # A shell pattern such as logs/* also names each game's rcl, which is read with its rcg anyway.
    games = {_LOG_SUFFIX.sub("", str(path)) for path in files}
    return [
        path
        for path in dict.fromkeys(files)
        if not ((match := re.fullmatch(r"(?i)(.*)\.rcl(\.gz)?", str(path))) and match[1] in games)
    ]


def read_each(
    inputs: Iterable[PathLike],
    read: Callable[[Path], T],
    notes: list[str],
    progress: Progress | None = None,
) -> Iterator[tuple[Path, T]]:
    """Read all inputs on all cores, in order. One that fails among several becomes a note."""
    files = find_inputs(inputs)
    workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    failures: list[str] = []
    with ThreadPoolExecutor(workers) as pool:
        ahead = iter(files)
        pending: deque[Future[T]] = deque()
        for done, path in enumerate(files, 1):
            while len(pending) <= (workers or 1) and (upcoming := next(ahead, None)):
                pending.append(pool.submit(read, upcoming))
            try:
                result = pending.popleft().result()
            except (LogError, OSError) as error:
                failures.append(str(error))
                notes.append(f"skipped {error}")
            else:
                yield path, result
            if progress:
                progress(done, len(files))
    if len(failures) == len(files):
        raise LogError("\n".join(failures) or "no input was given")


def collect(
    inputs: Iterable[PathLike],
    *,
    team: str | None = None,
    side: str | None = None,
    unums: Collection[int] = (),
    labels: Labels = "auto",
    limit: int | None = None,
    progress: Progress | None = None,
) -> Collected:
    """The rows of all inputs that pass the filters, each game once; at most the first `limit`."""
    result = Collected()
    teams: set[str] = set()
    games = _Games()
    for path, part in read_each(inputs, lambda p: _read(p, labels), result.notes, progress):
        result.files += 1
        result.dropped += part.dropped
        result.notes += [f"{path}: {note}" for note in part.notes]
        teams.update(part.teams)
        for game in part.dataset.games():
            wanted = np.ones(len(game), bool)
            if team is not None:
                wanted &= game["team"] == team
            if side is not None:
                wanted &= game["side"] == side
            if unums:
                wanted &= np.isin(game["unum"], list(unums))
            result.dropped["other team, side or number"] += int((~wanted).sum())
            if repeated := games.add(game, wanted):
                result.dropped["game given twice"] += repeated
                result.notes.append(f"{path}: repeats a game already read, which is counted once")
        if limit is not None and games.rows >= limit:
            break
    if team is not None and team not in teams:
        raise LogError(
            f"no team {team!r} in the input; found: {', '.join(sorted(teams)) or 'none'}"
        )
    result.dataset = Dataset.join(games.parts, consume=True).take(slice(limit))
    result.dropped = +result.dropped
    return result


def is_dataset(path: Path) -> bool:
    """Whether an input is a dataset rather than a log."""
    return is_archive(path) or bool(re.search(r"(?i)\.(csv|tsv|npz)(\.gz)?$", path.name))


def _read(path: Path, labels: Labels) -> Extraction:
    if not is_dataset(path):
        return extract_rows(path, labels)
    if labels == "kinematics":
        raise LogError(f"{path}: a dataset is labelled already; kinematics needs the logs")
    dataset = Dataset.load(path)
    return Extraction(dataset, sorted(set(dataset["team"].tolist())))


class _Games:
    """Gathers games by content, so that a copy counts once and two of one name stay apart."""

    def __init__(self) -> None:
        self.parts: list[Dataset] = []
        self.rows = 0
        self._seen: set[int] = set()
        self._names: Counter[str] = Counter()

    def add(self, game: Dataset, wanted: Array) -> int:
        """Keep the wanted rows that are new. Returns how many were not."""
        keys = row_keys(game)[wanted].tolist()
        known = np.fromiter(map(self._seen.__contains__, keys), bool, len(keys))
        # Two games can share a few rows by chance: those of a kick-off.
        repeated = int(known.sum()) if known.all() or known.sum() > 10 else 0
        if repeated:
            wanted[wanted] = ~known
        if wanted.any():
            self._seen.update(keys)
            self._keep(game if wanted.all() else game.take(wanted))
        return repeated

    def _keep(self, game: Dataset) -> None:
        name = unique = str(game["game"][0])
        while self._names[unique]:
            self._names[name] += 1
            unique = f"{name}~{self._names[name]}"
        self._names[unique] = 1
        physics = {unique: game.physics[name]} if name in game.physics else {}
        self.parts.append(Dataset({**game.columns, "game": np.full(len(game), unique)}, physics))
        self.rows += len(game)
