"""Finding the logs that paths stand for, in folders and archives, each with its command log."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from logparse.errors import LogError
from logparse.formats import files as names
from logparse.formats.containers import is_container, list_members
from logparse.formats.files import File, InputFile, PathLike, game_name
from logparse.formats.wide_table import holds_wide_table

_KINDS = "game log (.rcg) or wide table"


def find_inputs(inputs: Iterable[PathLike]) -> list[Path]:
    """Every path to read, once. A folder gives its logs, wide tables and archives, at any depth."""
    paths: list[Path] = []
    for path in map(Path, inputs):
        if path.is_dir():
            if not (found := [file for file in walk(path) if is_recording(file)]):
                raise LogError(f"{path}: no {_KINDS} in this folder, and no archive")
            paths += sorted(found, key=_tables_last)
        elif path.exists() or (path != (archive := on_disk(path)) and is_container(archive)):
            paths.append(path)
        else:
            raise LogError(f"{path}: no such file or folder")
    # A shell pattern such as logs/* also names each game's rcl, which is read with its rcg anyway.
    games = {_game_key(path) for path in paths if not names.COMMAND_LOG.search(path.name)}
    return [
        path
        for path in dict.fromkeys(paths)
        if not (names.COMMAND_LOG.search(path.name) and _game_key(path) in games)
    ]


def walk(folder: Path) -> list[Path]:
    """All files under a folder, sorted, and the folders in it that cannot be read.

    Links are followed, into each folder once.
    """
    found: list[Path] = []
    visited = set()
    errors: list[OSError] = []
    for parent, subfolders, files in os.walk(folder, onerror=errors.append, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders.sort()
        found += [Path(parent, name) for name in files if not names.is_resource_fork(name)]
    return sorted(found + [Path(error.filename) for error in errors])


def is_recording(path: Path) -> bool:
    """Whether a path that `walk` found is to be read as input, or at least to be named."""
    if names.COMMAND_LOG.search(path.name):
        return False
    if names.GAME_LOG.search(path.name) or names.CONTAINER.search(path.name):
        return True
    try:
        return path.is_dir() or (bool(names.TABLE.search(path.name)) and holds_wide_table(path))
    except OSError:
        return True


def _tables_last(file: File) -> bool:
    """Where a game comes both ways, its log has the better labels."""
    return bool(names.TABLE.search(InputFile.of(file).name))


def _game_key(file: File) -> tuple[str, str]:
    return os.path.dirname(str(file)), game_name(file).casefold()


def on_disk(path: Path) -> Path:
    """The file that `path` leads into, as finals.zip/final.rcg does; else `path` itself."""
    return next((parent for parent in path.parents if parent.is_file()), path)


class _CommandLogs:
    """Command logs by their game. Of several, one whose name has the same letter case wins."""

    def __init__(self, files: Iterable[InputFile]) -> None:
        self._by_game: dict[tuple[str, str], list[InputFile]] = {}
        for file in files:
            if names.COMMAND_LOG.search(file.name):
                self._by_game.setdefault(_game_key(file), []).append(file)

    def of(self, game: File) -> InputFile | None:
        """The command log that lies beside `game`."""
        found = self._by_game.get(_game_key(game), [])
        return min(found, key=lambda file: game_name(file) != game_name(game), default=None)


def _command_logs_in(folder: Path) -> _CommandLogs:
    try:
        paths = [folder / name for name in os.listdir(folder) if names.COMMAND_LOG.search(name)]
    except OSError:
        paths = []
    return _CommandLogs(InputFile(path) for path in sorted(paths) if path.is_file())


def expander(notes: list[str]) -> Callable[[Path], list[InputFile]]:
    """A function from a path of `find_inputs` to its files, each with its command log.

    It lists each folder once, however many logs lie there. What it leaves out becomes a note.
    """
    beside = functools.cache(_command_logs_in)

    def expand(path: Path) -> list[InputFile]:
        packed = _members(path, notes)
        files = [InputFile(path)] if packed is None else _pick(path, packed, commands=False)
        inside = _CommandLogs(packed or [])
        for file in files:
            folder = file.path.parent
            file.commands = inside.of(file) or beside(folder).of(folder / file.name)
        return files

    return expand


def _members(path: Path, notes: list[str]) -> list[InputFile] | None:
    archive = on_disk(path)
    return list_members(archive, notes) if is_container(archive) else None


def _pick(path: Path, members: list[InputFile], *, commands: bool) -> list[InputFile]:
    """The game logs, or else the command logs, at or under `path`."""
    picked = [
        file
        for file in members
        if bool(names.COMMAND_LOG.search(file.name)) == commands
        and Path(str(file)).is_relative_to(path)
    ]
    if not picked:
        where = "in this archive" if path.exists() else "of this name in the archive"
        raise LogError(f"{path}: no {'command log (.rcl)' if commands else _KINDS} {where}")
    return sorted(picked, key=_tables_last)


def one_file(file: File, notes: list[str], *, commands: bool = False) -> InputFile:
    """The file that a path names, or the only game log (or command log) of the archive it names."""
    given = InputFile.of(file)
    packed = None if given.member else _members(given.path, notes)
    if packed is None:
        return given
    first, *others = _pick(given.path, packed, commands=commands)
    if others:
        raise LogError(f"{given}: this holds {len(others) + 1:,} games; name one, as in {first}")
    return first


def find_command_log(game_log: File) -> InputFile | None:
    """The rcl beside a game log: the same name up to the suffixes, in any letter case."""
    if isinstance(game_log, InputFile):
        return game_log.commands
    return expander([])(Path(game_log))[0].commands
