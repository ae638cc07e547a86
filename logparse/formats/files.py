"""A file to read, on disk or inside an archive, and what its name says."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]

_PACKING = r"(?:\.(?:gz|xz|bz2|lzma|zst|zip|tar|tgz|txz|tbz2?|7z|rar))*$"
GAME_LOG = re.compile(rf"(?i)\.rcg{_PACKING}")
COMMAND_LOG = re.compile(rf"(?i)\.rcl{_PACKING}")
TABLE = re.compile(rf"(?i)\.[ct]sv{_PACKING}")
CONTAINER = re.compile(rf"(?i)\.(?:zip|tar|tgz|txz|tbz2?|7z|rar){_PACKING}")
_SUFFIXES = re.compile(rf"(?i)(?:\.rc[gl]|(?:\.tracking)?\.[ct]sv|\.parquet)?{_PACKING}")
_MAX_NAME_CHARACTERS = 240


@dataclass
class InputFile:
    """A file on disk, or a member of an archive, which is named as if that were a folder.

    >>> member = InputFile(Path("finals.zip"), "day1/final.rcg.gz")
    >>> str(member), member.name, game_name(member)
    ('finals.zip/day1/final.rcg.gz', 'final.rcg.gz', 'final')
    """

    path: Path
    """What lies on disk: the file itself, or its archive."""
    member: str = ""
    opener: Callable[[], Any] | None = None
    in_turn: bool = False
    """Its archive is one compressed stream: read the members in order, and each only once."""
    commands: "InputFile | None" = None
    """The command log of this game."""

    @classmethod
    def of(cls, file: "File") -> "InputFile":
        """`file` itself, or the file on disk that it names."""
        return file if isinstance(file, InputFile) else cls(Path(file))

    @property
    def name(self) -> str:
        """The last part of its path."""
        return self.member.rpartition("/")[2] or self.path.name

    def open(self) -> Any:
        """For a `with` statement: a binary stream of the bytes as they are stored."""
        return self.opener() if self.opener else self.path.open("rb")

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)


File = PathLike | InputFile


def game_name(file: File) -> str:
    """A file's name without its suffixes. A byte that is not UTF-8 is spelled out, as in \\xfc."""
    stem = _SUFFIXES.sub("", InputFile.of(file).name, count=1)
    text = stem.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return text[:_MAX_NAME_CHARACTERS]


def is_resource_fork(name: str) -> bool:
    """Whether this is one of the files that macOS puts beside each file that it packs or copies."""
    return name.startswith("._")
