"""`serve --record`: writing requests and their answers beside the play, and reading them back.

A recording is a run of msgpack objects: a header, and then one `Exchange` after another as arrays.
So a file that a kill or a full disk has cut loses only its end.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgpack

from agent_bridge import __version__
from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.log import Log

SUFFIX = ".recording"
FORMAT_VERSION = 1
_MAGIC = msgpack.packb("dribblecast recording")
_WRITE_EVERY_S = 0.5
_WRITE_FROM_BYTES = 100_000
"""A burst is written sooner, or the heap would stay as large as its backlog was."""
_MAX_BACKLOG_BYTES = 8 << 20
_ENTRY_BYTES = 32
"""The most that an entry takes besides its client, request and reply."""
_MAX_ENTRY_BYTES = 1 << 20


class Exchange(NamedTuple):
    """One request and its reply, each as the msgpack that was on the wire."""

    received_ns: int
    client: bytes
    request: bytes
    reply: bytes
    late: bool
    """Whether the reply left after its deadline."""


class Recorder:
    """Makes a new file in a folder. `add` never waits: a thread writes, and may fall behind."""

    def __init__(self, folder: Path, limit_mb: float, log: Log) -> None:
        self.path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}{SUFFIX}"
        self.recorded = self.dropped = 0
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = self.path.open("xb", buffering=0)
        except OSError as error:
            raise DribblecastError(
                f"cannot record in {folder} ({error.strerror}); give --record a writable folder"
            ) from error
        self._header = _MAGIC + msgpack.packb({"version": FORMAT_VERSION, "release": __version__})
        self._log, self._limit_mb = log, limit_mb
        self._room = int(limit_mb * 1e6) - len(self._header)
        self._backlog: deque[tuple[int, bytes, bytes, bytes, bool]] = deque()
        self._added_bytes = self._taken_bytes = 0
        self._closing, self._due = False, threading.Event()
        self._writer = threading.Thread(target=self._write_on, daemon=True)
        self._writer.start()

    def add(
        self, received_ns: int, client: bytes, request: bytes, reply: bytes, late: bool
    ) -> None:
        """Record an exchange, if there is room in the file and in memory."""
        size = len(client) + len(request) + len(reply) + _ENTRY_BYTES
        if size > self._room:
            if self._room >= 0:
                self._log.events.warning("recording is full", record_mb=self._limit_mb)
            self._room, self.dropped = -1, self.dropped + 1
        elif self._added_bytes + size > self._taken_bytes + _MAX_BACKLOG_BYTES:
            self.dropped += 1
        else:
            self._room -= size
            self._added_bytes += size
            self.recorded += 1
            self._backlog.append((received_ns, client, request, reply, late))
            if self._added_bytes > self._taken_bytes + _WRITE_FROM_BYTES:
                self._due.set()

    def _write_on(self) -> None:
        pack, closing = msgpack.Packer().pack, False
        while not closing:
            self._due.wait(_WRITE_EVERY_S)
            self._due.clear()
            closing, added = self._closing, self._added_bytes
            entries = [pack(self._backlog.popleft()) for _ in range(len(self._backlog))]
            content, self._header = memoryview(self._header + b"".join(entries)), b""
            try:
                while content:
                    content = content[self._file.write(content) :]
            except OSError as error:
                self._room = -1
                self._log.events.warning("recording stopped", message=error.strerror)
                return
            self._taken_bytes = added

    def close(self) -> None:
        """Write the rest. A file without any exchange is removed."""
        self._closing = True
        self._due.set()
        self._writer.join()
        self._file.close()
        if not self.recorded:
            self.path.unlink(missing_ok=True)


def is_sidecar_recording(path: str | os.PathLike[str]) -> bool:
    """Whether a file begins as those of `serve --record` do."""
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_exchanges(path: str | os.PathLike[str]) -> Iterator[Exchange]:
    """A recording's exchanges, up to where it was cut."""
    with open(path, "rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise DribblecastError(f"{path}: not a recording from `dribblecast serve --record`")
        objects = msgpack.Unpacker(file, max_buffer_size=_MAX_ENTRY_BYTES, max_array_len=64)
        try:
            version = int(next(objects, {"version": FORMAT_VERSION})["version"])
            for entry in objects if version <= FORMAT_VERSION else ():
                if tuple(map(type, entry)) != (int, bytes, bytes, bytes, bool):
                    raise ValueError("an entry is not an exchange")
                yield Exchange(*entry)
        except (ValueError, TypeError, LookupError, msgpack.UnpackException) as error:
            raise DribblecastError(f"{path}: a damaged recording ({error!r:.80})") from error
    if version > FORMAT_VERSION:
        raise DribblecastError(
            f"{path}: recording format {version} is newer than this release reads "
            f"({FORMAT_VERSION}); upgrade dribblecast"
        )
