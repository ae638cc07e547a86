"""Zip and tar archives of logs, read in place."""

import contextlib
import functools
import gzip
import io
import tarfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from logparse.errors import LogError
from logparse.formats import files as names
from logparse.formats import source
from logparse.formats.files import InputFile
from logparse.formats.source import Source, breaks_off, damage_of, first_bytes
from logparse.formats.wide_table import holds_wide_table

MAX_MEMBERS = 200_000
FREE_BYTES = 1 << 30
MAX_INFLATION = 500
"""Beyond `FREE_BYTES`, an archive may hold this many times its own size. Logs reach about 20."""

_MAX_TAR_HEADER_BYTES = 16 << 20
_ENCRYPTED = 0x1


def begins_tar(start: bytes) -> bool:
    """Whether a file's first inflated bytes are the header of a tar archive's member."""
    try:
        tarfile.TarInfo.frombuf(start[: tarfile.BLOCKSIZE], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


def is_container(path: Path) -> bool:
    """Whether a file is a tar archive, or a zip archive other than an npz."""
    if not path.is_file():  # looking into a pipe would use up its start
        return False
    if not _is_zip(path):
        return begins_tar(first_bytes(path, tarfile.BLOCKSIZE))
    try:
        with damage_of("zip archive"), zipfile.ZipFile(path) as archive:
            return not any(name.endswith(".npy") for name in archive.namelist()[:1])
    except LogError:
        return bool(names.CONTAINER.search(path.name))


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def list_members(path: Path, notes: list[str]) -> list[InputFile]:
    """An archive's game logs, wide tables and command logs, in the order of storage."""
    listing = _Listing(path, notes)
    try:
        (_list_zip if _is_zip(path) else _list_tar)(listing)
    except LogError as error:
        raise LogError(f"{path}: {error}") from error
    return listing.members


class _Listing:
    """Picks the members worth reading, and holds an archive to its limits."""

    def __init__(self, path: Path, notes: list[str]) -> None:
        self.path = path
        self.notes = notes
        self.members: list[InputFile] = []
        self._entries = 0
        self._room = FREE_BYTES + MAX_INFLATION * path.stat().st_size

    def count(self, size: int) -> None:
        """Note one more entry, before it is inflated."""
        self._entries += 1
        self._room -= size
        if self._entries > MAX_MEMBERS:
            raise LogError(f"more than the limit of {MAX_MEMBERS:,} files in one archive")
        if self._room < 0:
            raise LogError(f"it inflates to more than the limit of {MAX_INFLATION} times its size")

    def offer(
        self, name: str, opener: Callable[[], Any], obstacle: str, in_turn: bool = False
    ) -> InputFile | None:
        """Keep a member if it is a log. `obstacle` says why it cannot be read, if it cannot."""
        inside = name.replace("\\", "/").removeprefix("./").lstrip("/")
        file = InputFile(self.path, inside, opener, in_turn)
        is_log = names.GAME_LOG.search(inside) or names.COMMAND_LOG.search(inside)
        if names.CONTAINER.search(inside):
            obstacle = "an archive inside an archive; unpack the outer one"
        elif inside.lower().endswith(".recording"):
            obstacle = "a sidecar's recording; unpack it, and give it beside the log"
        elif not (is_log or names.TABLE.search(inside)):
            return None
        if names.is_resource_fork(file.name):
            return None
        if obstacle:
            self.notes.append(f"skipped {file}: this is {obstacle}")
        elif is_log or holds_wide_table(file):
            self.members.append(file)
            return file
        return None


def _list_zip(listing: _Listing) -> None:
    with damage_of("zip archive"):
        archive = zipfile.ZipFile(listing.path)  # it closes when its last member is let go
    if "xl/workbook.xml" in archive.namelist():
        raise LogError("this is an Excel workbook; save it as CSV UTF-8")
    readable = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
    for entry in archive.infolist():
        listing.count(entry.file_size)
        obstacle = ""
        if entry.flag_bits & _ENCRYPTED:
            obstacle = "encrypted; unpack it first"
        elif entry.compress_type not in readable:
            obstacle = f"packed with zip method {entry.compress_type}; unpack it first"
        listing.offer(entry.filename, functools.partial(archive.open, entry), obstacle)


class _TarStream(io.BufferedReader):
    """`tarfile` reads an extended header whole, however long it claims to be."""

    def read(self, size: int | None = -1) -> bytes:
        if size and size > _MAX_TAR_HEADER_BYTES:
            raise LogError(f"a header is over the limit of {_MAX_TAR_HEADER_BYTES >> 20} MiB")
        return super().read(size)


def _list_tar(listing: _Listing) -> None:
    path = listing.path
    with path.open("rb") as file:
        compression = source.compression_of(file.read(8))
    with damage_of("tar archive"):
        stream = _TarStream(
            source.inflate(path, compression[1]) if compression else io.FileIO(path)
        )
        archive = tarfile.TarFile(fileobj=stream)
        weakref.finalize(archive, stream.close)  # when its last member is let go
        try:
            for entry in archive:
                listing.count(entry.size)
                if not entry.isdir():
                    _offer_tar_member(listing, archive, entry, bool(compression))
            # Reading on checks the compression's checksum. `tarfile` stops at a bad header without
            # a word, while a whole archive has only NUL bytes left.
            rest = stream.read(_MAX_TAR_HEADER_BYTES)
            whole = bool(rest) and not rest.strip(b"\0")
        except (EOFError, tarfile.ReadError) as error:
            if not breaks_off(error):
                raise
            whole = False
    if not whole:
        last = f"at or after {listing.members[-1].member}" if listing.members else "before any log"
        listing.notes.append(f"{path}: the archive breaks off {last}")


def _offer_tar_member(
    listing: _Listing, archive: tarfile.TarFile, entry: tarfile.TarInfo, compressed: bool
) -> None:
    def opener() -> Any:
        # A plain archive is opened anew, so that several threads can read it at once.
        return archive.extractfile(entry) if compressed else _own_member(listing.path, entry)

    obstacle = "" if entry.isfile() else f"a link to {entry.linkname or 'a device'}"
    file = listing.offer(entry.name, opener, obstacle, in_turn=compressed)
    if file and compressed and names.COMMAND_LOG.search(file.name):
        _keep_in_memory(file)


@contextlib.contextmanager
def _own_member(path: Path, entry: tarfile.TarInfo) -> Iterator[Any]:
    with tarfile.TarFile(path) as archive:
        yield archive.extractfile(entry)


def _keep_in_memory(file: InputFile) -> None:
    """Going back in a compressed stream means inflating it again from its start, and an rcl may lie
    anywhere. So each is kept as it passes, at about a sixth of its size.
    """
    kept, reader = io.BytesIO(), Source(file)
    try:
        with gzip.GzipFile(fileobj=kept, mode="wb", compresslevel=1) as packer:
            for piece in reader.pieces(source.PIECE_BYTES):
                if b"\tRecv " in piece:
                    reader.found_content()
                packer.write(piece)
    except LogError as error:
        file.opener = functools.partial(_refuse, str(error))
    else:
        file.opener = lambda: io.BufferedReader(io.BytesIO(kept.getvalue()))
    file.in_turn = False


def _refuse(cause: str) -> None:
    raise LogError(cause)
