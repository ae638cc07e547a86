"""One loader for every game-log format, told apart by content."""

import codecs
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from logparse.errors import LogError
from logparse.formats.binary_log import BinaryParser
from logparse.formats.containers import begins_tar
from logparse.formats.files import File
from logparse.formats.finding import one_file
from logparse.formats.frames import Frames, Header
from logparse.formats.json_log import JsonParser
from logparse.formats.parser import Parser
from logparse.formats.source import Source
from logparse.formats.text_log import TextParser
from logparse.formats.wide_table import WideTableParser, begins_wide_table

MAX_STOPPAGE = 20_000
"""How many frames may share one cycle."""


@dataclass
class Log:
    """A whole game log.

    >>> from importlib.resources import files
    >>> log = read_log(files("agent_bridge") / "data/demo-test.rcg.gz")
    >>> log.header.format, log.frames.ball.shape[1], int(log.frames.present[0].sum())
    ('text v6', 4, 1)
    """

    header: Header
    frames: Frames

    def to_pandas(self) -> Any:
        """`Frames.to_pandas`, with the teams' names."""
        return self.frames.to_pandas(self.header.teams)


def read_log(path: File) -> Log:
    """Read a game log or wide table of any format. Raises `LogError` if it is not one.

    It may be compressed, or lie in an archive: `finals.zip/final.rcg`, or just `finals.zip` if
    that holds one game.
    """
    header = Header()
    return Log(header, Frames.join(list(stream_log(path, header))))


def stream_log(path: File, header: Header) -> Iterator[Frames]:
    """Yield a log's frames in blocks of bounded size, filling in `header` on the way."""
    source = Source(one_file(path, header.notes))
    pieces = iter(source)
    try:
        start = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
        parser = _choose_parser(start, source, header)
        clock = (-1, 0)
        for block in parser.blocks(itertools.chain([start], pieces)):
            if len(block):
                _count_stoppage(block, *clock)
                clock = int(block.cycle[-1]), int(block.stoppage[-1])
                yield block
    except LogError as error:
        raise LogError(f"{source.file}: {error}") from error
    header.notes += parser.notes()


def _choose_parser(start: bytes, source: Source, header: Header) -> Parser:
    if re.match(rb"(?:(?:JSON|ULG6)\s+)?\[\s*(?:\{|$)", start):
        header.format = "JSON (server 19)" if start[:1] == b"[" else "JSON (servers 17-18)"
        return JsonParser(source, header)
    if match := re.match(rb"ULG([456])\s", start):
        header.format = f"text v{int(match[1])}"
        return TextParser(source, header)
    if match := re.match(rb"ULG([\x02\x03])|\x00[\x01-\x03]", start):
        version = match[1][0] if match[1] else 1
        header.format = f"binary v{version}"
        if not header.has_velocities:
            header.why_no_rows = f"{header.format} logs hold no velocities, so they give no rows"
        return BinaryParser(source, header, version)
    if begins_wide_table(start):
        header.format = "wide table"
        return WideTableParser(source, header)
    if not start:
        raise LogError("the file breaks off at once" if source.cut_short else "the file is empty")
    if start.startswith(b"PK\x03\x04") or begins_tar(start):
        raise LogError("this is an archive inside another file, or a dribblecast file; not a log")
    if re.match(rb"\d+(,\d+)?\t", start):
        raise LogError("this is a command log (rcl); give the game log (rcg) beside it")
    raise LogError(f"not a game log of a known format: it begins with {start[:12]!r}")


def _count_stoppage(block: Frames, last_cycle: int, last_stoppage: int) -> None:
    """Where the format does not store it, stoppage is the number of earlier shows of the cycle."""
    index = np.arange(len(block))
    changes = np.diff(block.cycle, prepend=last_cycle) != 0
    counted = index - np.maximum.accumulate(np.where(changes, index, -last_stoppage - 1))
    np.copyto(block.stoppage, counted, where=block.stoppage < 0, casting="unsafe")
    if counted.max() > MAX_STOPPAGE:
        raise LogError(f"the clock stands still for more than the limit of {MAX_STOPPAGE:,} frames")
