"""Bytes of a plain or gzipped file, in bounded pieces."""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from logparse.errors import LogError

PIECE_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 20
MAX_FILE_BYTES = 4 << 30
MAX_BARREN_BYTES = 64 << 20
"""How much may be read without finding a frame or a command in it."""


def game_name(path: Path) -> str:
    """A log's file name without its suffixes."""
    return re.sub(r"(\.rcg|\.csv)?(\.gz)?$", "", path.name, flags=re.IGNORECASE)


class Source:
    """Iterates over a file's inflated bytes, and collects what a reader should tell its user."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cut_short = False
        self.padded = False
        self._read = 0
        self._fruitful_at = 0

    def found_content(self) -> None:
        """Tell the guard against endless streams that the last piece held something."""
        self._fruitful_at = self._read

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            while True:
                parts: list[bytes] = []
                size = 0
                try:
                    # read1, because read drops what it has inflated when the stream breaks off.
                    while size < PIECE_BYTES and (part := stream.read1(PIECE_BYTES)):
                        parts.append(part)
                        size += len(part)
                except EOFError:
                    self.cut_short = True
                except (gzip.BadGzipFile, zlib.error) as error:
                    raise LogError(f"the gzip stream is damaged ({error})") from error
                self._count(size)
                if size:
                    yield b"".join(parts)
                if size < PIECE_BYTES or self.cut_short:
                    return

    def _count(self, size: int) -> None:
        self._read += size
        if self._read > MAX_FILE_BYTES:
            raise LogError(f"larger than the limit of {MAX_FILE_BYTES >> 30} GiB, inflated")
        if self._read - self._fruitful_at > MAX_BARREN_BYTES:
            raise LogError(f"no usable record within the limit of {MAX_BARREN_BYTES >> 20} MiB")

    def whole_lines(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        """Regroup pieces so that each ends with a line feed. NUL padding ends a line too.

        A last line that lacks its line feed comes as a piece of its own, with one added.
        """
        rest = b""
        for piece in pieces:
            if b"\0" in piece:
                self.padded = True
                piece = piece.replace(b"\0", b"\n")
            end = piece.rfind(b"\n") + 1
            if len(rest) + (piece.find(b"\n") if end else len(piece)) > MAX_LINE_BYTES:
                raise LogError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
            if end:
                yield b"".join((rest, memoryview(piece)[:end]))
                rest = piece[end:]
            else:
                rest += piece
        if rest:
            yield rest + b"\n"
