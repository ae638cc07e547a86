"""Claims on a path that end with the process, however it ends. Nothing heavy is imported here."""

import contextlib
import fcntl
import os
import re
from pathlib import Path

from agent_bridge.errors import DribblecastError

_SIGNATURE = re.compile(rb"dribblecast (\d+) (\d+)\n")
_SIGNATURE_BYTES = 64


class Lock:
    """An exclusive lock on a file, which a forked process holds too.

    The file names its holder and the player whom he serves. One with any other content is
    somebody else's: it serves as a lock, but is never written to or removed.
    """

    def __init__(self, path: Path, descriptor: int) -> None:
        self.path, self.descriptor = path, descriptor
        content = os.pread(descriptor, _SIGNATURE_BYTES, 0)
        self._ours = not content or bool(_SIGNATURE.fullmatch(content))

    @classmethod
    def try_for(cls, path: Path, player: int | None = None) -> "Lock | None":
        """Take the lock, unless a living process holds it."""
        while True:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                return None
            if os.fstat(descriptor).st_nlink:  # else its last holder removed it meanwhile
                lock = cls(path, descriptor)
                lock.sign(player)
                return lock
            os.close(descriptor)

    def sign(self, player: int | None = None) -> None:
        """Name this process as the holder, if the disk has room."""
        if self._ours:
            with contextlib.suppress(OSError):
                line = f"dribblecast {os.getpid()} {player or 0}\n".encode()
                os.ftruncate(self.descriptor, os.pwrite(self.descriptor, line, 0))

    def release(self) -> None:
        """Give the lock up, and remove its file."""
        with contextlib.suppress(FileNotFoundError):
            if self._ours and os.path.samestat(self.path.lstat(), os.fstat(self.descriptor)):
                self.path.unlink()
        os.close(self.descriptor)


def is_abandoned(path: Path) -> bool:
    """Whether the holder of a lock serves a player who has ended, and so is about to let go."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        signature = _SIGNATURE.fullmatch(file.read(_SIGNATURE_BYTES))
        return signature is not None and not is_running(int(signature[2]) or None)
    return not path.exists()


def lock_path(socket: Path) -> Path:
    """The file whose lock gives the right to listen at `socket`."""
    return socket.with_name(f"{socket.name}.dribblecast-lock")


def lock_socket(socket: Path, player: int | None = None) -> Lock | None:
    """Take the right to listen at `socket`, in a folder that no other user controls."""
    socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    private = Path(f"/tmp/dribblecast-{os.getuid()}")
    for folder in {socket.parent, private} & set(socket.parents):
        if folder.lstat().st_uid not in (0, os.getuid()):
            raise DribblecastError(f"{folder} belongs to another user; choose another --bind")
    return Lock.try_for(lock_path(socket), player)


def is_running(process: int | None) -> bool:
    """Whether a process has not ended. None stands for one that never does."""
    if process is None:
        return True
    try:
        os.kill(process, 0)
    except PermissionError:
        pass
    except (ProcessLookupError, OverflowError):
        return False
    return _status(process)[:1] != [b"Z"]  # it has ended, but its parent has not noticed yet


def start_order(process: int) -> tuple[int, int]:
    """Sorts processes by when they were started. Ids alone wrap round."""
    status = _status(process)
    return int(status[19]) if status else 0, process


def _status(process: int) -> list[bytes]:
    """The fields of /proc/PID/stat from the state on; none where there is no /proc."""
    try:
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return []
