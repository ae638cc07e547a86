"""Bytes of a plain or compressed file, in bounded pieces."""

import contextlib
import importlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from logparse.errors import LogError
from logparse.formats.files import File, InputFile, PathLike

PIECE_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 20
MAX_FILE_BYTES = 4 << 30
MAX_BARREN_BYTES = 64 << 20
"""How much may be read without finding a frame or a command in it."""

LFS_POINTER = b"version https://git-lfs."
_MEMBER_STEP_BYTES = 1 << 16
"""Where a tar archive breaks off, the whole last read is lost."""
_COMPRESSIONS = {
    rb"\x1f\x8b": ("gzip", "gzip"),
    rb"BZh[1-9]": ("bzip2", "bz2"),
    rb"\xfd7zXZ\0|\x5d\0\0": ("xz", "lzma"),
}
_UNREADABLE = {
    re.escape(LFS_POINTER): "a Git LFS pointer, not the file itself; get that with `git lfs pull`",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive; unpack it first",
    rb"Rar!\x1a\x07": "a rar archive; unpack it first",
    "|".join(map(bytes.decode, _COMPRESSIONS)).encode(): "compressed twice; unpack it once",
    rb"\xb5dribblecast recording": "a sidecar's recording, not a game log",
    rb"(?i)\s*<(?:!doctype )?html": "a web page; download the file itself",
}


def compression_of(start: bytes) -> tuple[str, str] | None:
    """The name of the compression that a file begins with, and the module that reads it."""
    return next((found for magic, found in _COMPRESSIONS.items() if re.match(magic, start)), None)


def refuse_unreadable(start: bytes) -> None:
    """Raise a `LogError` that names the stand-in or foreign packing that `start` begins."""
    for magic, what in _UNREADABLE.items():
        if re.match(magic, start):
            raise LogError(f"this is {what}")


def inflate(file: Any, module: str) -> Any:
    """Open a stream or path with a module that is imported only now: a Python may lack it."""
    return importlib.import_module(module).open(file)


def breaks_off(error: Exception) -> bool:
    """Whether a decompressor or `tarfile` has met the end too early."""
    return isinstance(error, EOFError) or str(error) == "unexpected end of data"


@contextlib.contextmanager
def damage_of(what: str) -> Iterator[None]:
    """Report what the standard library raises for bad content, which is many things, as damage."""
    try:
        yield
    except (LogError, ImportError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise
        raise LogError(f"the {what} is damaged ({error})") from error


def first_bytes(file: File, count: int) -> bytes:
    """Up to `count` inflated bytes; none of a file that cannot be inflated."""
    with contextlib.suppress(LogError):
        return next(Source(file).pieces(count), b"")
    return b""


def refuse_stand_in(path: PathLike) -> None:
    """For a file that another library reads: raise `LogError` if it is only a Git LFS pointer."""
    if first_bytes(path, len(LFS_POINTER)).startswith(LFS_POINTER):
        raise LogError(f"{path}: this is {_UNREADABLE[re.escape(LFS_POINTER)]}")


class Source:
    """Iterates over a file's inflated bytes, and collects what a reader should tell its user."""

    def __init__(self, file: File) -> None:
        self.file = InputFile.of(file)
        self.cut_short = False
        self.padded = False
        self._read = 0
        self._fruitful_at = 0

    def found_content(self) -> None:
        """Tell the guard against endless streams that the last piece held something."""
        self._fruitful_at = self._read

    def __iter__(self) -> Iterator[bytes]:
        for number, piece in enumerate(self.pieces(PIECE_BYTES)):
            if not number:
                refuse_unreadable(piece)
            yield piece

    def pieces(self, wanted: int) -> Iterator[bytes]:
        """The inflated bytes, whatever they are, in pieces of at least `wanted` but the last."""
        with damage_of("archive" if self.file.member else "file"), self.file.open() as file:
            name, module = compression_of(file.peek(8)) or ("", "")
            stream = inflate(file, module) if module else file
            with damage_of(f"{name} stream") if module else contextlib.nullcontext():
                while piece := self._next_piece(stream, wanted):
                    yield piece

    def _next_piece(self, stream: Any, wanted: int) -> bytes:
        parts: list[bytes] = []
        size = 0
        step = min(wanted, _MEMBER_STEP_BYTES) if self.file.member else wanted
        try:
            # read1, because read drops what it has inflated when the stream breaks off.
            while size < wanted and not self.cut_short and (part := stream.read1(step)):
                parts.append(part)
                size += len(part)
        except Exception as error:
            if not breaks_off(error):
                raise
            self.cut_short = True
        self._count(size)
        return b"".join(parts)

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
