"""From any mix of logs, tables, archives, folders and datasets to one dataset."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.fingerprints import row_keys
from logparse.datasets.gathering import Gatherer
from logparse.datasets.rows import Extraction, Labels, extract_rows
from logparse.errors import LogError
from logparse.formats.archive import is_archive
from logparse.formats.batch import Progress, read_each
from logparse.formats.files import TABLE, InputFile, PathLike
from logparse.formats.wide_table import ASSUMED_PHYSICS, holds_wide_table


@dataclass
class Collected:
    """A dataset, and an account of what did not go into it.

    >>> from importlib.resources import files
    >>> found = collect([files("agent_bridge") / "data/demo-test.rcg.gz"], limit=100)
    >>> len(found.dataset), found.files, found.notes
    (100, 1, [])
    """

    dataset: Dataset = field(default_factory=Dataset)
    files: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """Cycles with a dribbler that gave no row, by reason."""
    notes: list[str] = field(default_factory=list)
    frames: int = 0
    """How many the logs held."""


def collect(
    inputs: Iterable[PathLike],
    *,
    team: str | Collection[str] | None = None,
    side: str | None = None,
    unums: Collection[int] = (),
    labels: Labels = "auto",
    limit: int | None = None,
    progress: Progress | None = None,
) -> Collected:
    """The rows of all inputs that pass the filters, each game once; at most the first `limit`.

    An input is a log, a wide table, an archive or folder of those, or a dataset. `team` is one
    name or several, and each must occur.
    """
    result = Collected()
    named = [team] if isinstance(team, str) else list(team or ())
    teams: set[str] = set()
    assumed: dict[str, list[InputFile]] = {}
    games = _Games()
    for path, part in read_each(inputs, lambda p: _read(p, labels), result.notes, progress):
        result.files += 1
        result.dropped += part.dropped
        result.frames += part.frames
        for note in part.notes:
            if note.startswith(ASSUMED_PHYSICS):  # said once, however many tables there are
                assumed.setdefault(note, []).append(path)
            else:
                result.notes.append(f"{path}: {note}")
        teams.update(part.teams)
        rows = part.dataset
        wanted = np.ones(len(rows), bool)
        if named:
            wanted &= np.isin(rows["team"], named)
        if side is not None:
            wanted &= rows["side"] == side
        if unums:
            wanted &= np.isin(rows["unum"], list(unums))
        result.dropped["other team, side or number"] += int((~wanted).sum())
        for repeated in games.add(rows, wanted):
            result.dropped["game given twice"] += repeated
            result.notes.append(f"{path}: repeats a game already read, which is counted once")
        if limit is not None and games.kept.rows >= limit and teams.issuperset(named):
            break
    check_teams(named, teams)
    for note, (first, *others) in assumed.items():
        result.notes.append(f"{first}{f' and {len(others):,} more' if others else ''}: {note}")
    result.dataset = games.kept.dataset().take(slice(limit))
    result.dropped = +result.dropped
    return result


def check_teams(named: Iterable[str], found: Collection[str]) -> None:
    """Raise `LogError` unless each team that was asked for is among those found."""
    for name in named:
        if name not in found:
            teams = ", ".join(sorted(filter(None, found))) or "none"
            raise LogError(f"no team {name!r} in the input; found: {teams}")


def is_dataset(file: InputFile) -> bool:
    """Whether an input is a dataset rather than a log or a wide table."""
    if file.member or not file.path.is_file():
        return False
    named = TABLE.search(file.name) or file.name.lower().endswith(".npz")
    return is_archive(file.path) or (bool(named) and not holds_wide_table(file))


def _read(path: InputFile, labels: Labels) -> Extraction:
    if not is_dataset(path):
        return extract_rows(path, labels)
    if labels == "kinematics":
        raise LogError(f"{path}: a dataset is labelled already; kinematics needs the logs")
    dataset = Dataset.load(path.path)
    return Extraction(dataset, sorted(set(dataset["team"].tolist())))


def _strays(game: Dataset, wanted: Array, known: Array) -> Array:
    """A game's log and its wide table differ in a few rows, which are no game of their own."""
    cycles, players = game["cycle"][wanted], (2 * game["unum"] + (game["side"] == "l"))[wanted]
    among = (cycles[known].min() <= cycles) & (cycles <= cycles[known].max())
    strays = ~known & among & np.isin(players, players[known])
    return np.asarray(strays & (strays.sum() < known.sum() / 10))


class _Games:
    """Gathers games by content, so that a copy counts once and two of one name stay apart."""

    def __init__(self) -> None:
        self.kept = Gatherer()
        self._seen: set[int] = set()
        self._names: Counter[str] = Counter()

    def add(self, rows: Dataset, wanted: Array) -> list[int]:
        """Take over the wanted rows that are new. Returns how many were not, for each such game."""
        repeats, names = [], rows["game"].copy()
        for start, end in itertools.pairwise([*rows.game_starts(), len(rows)]):
            game = slice(start, end)
            repeats.append(self._drop_repeats(rows.take(game), wanted[game]))
            if wanted[game].any():
                name = names[start]
                names[game].fill(unique := self._unique(name))
                if name in rows.physics:
                    self.kept.physics[unique] = rows.physics[name]
        rows.columns["game"] = names
        self.kept.take_from(rows, wanted)
        return [count for count in repeats if count]

    def _drop_repeats(self, game: Dataset, wanted: Array) -> int:
        keys = row_keys(game)[wanted].tolist()
        known = np.fromiter(map(self._seen.__contains__, keys), bool, len(keys))
        # Two games can share a few rows by chance: those of a kick-off.
        repeated = int(known.sum()) if known.all() or known.sum() > 10 else 0
        if repeated:
            wanted[wanted] = ~(known | _strays(game, wanted, known))
        if wanted.any():
            self._seen.update(keys)
        return repeated

    def _unique(self, name: str) -> str:
        unique = name
        while self._names[unique]:
            self._names[name] += 1
            unique = f"{name}~{self._names[name]}"
        self._names[unique] = 1
        return unique
