"""Writing a file so that a crash, a signal or a full disk leaves only the old one, whole."""

import contextlib
import os
import secrets
import signal
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replace_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once it is complete and on disk."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file")
    target.parent.mkdir(parents=True, exist_ok=True)
    # Fifty characters fit within any file system's longest name, with what is added here.
    partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    with _removed_afterwards(partial):
        try:
            with partial.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            if error.errno and error.filename in (None, str(partial)):
                raise OSError(error.errno, error.strerror, os.fspath(path)) from error
            raise
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextlib.contextmanager
def _removed_afterwards(partial: Path) -> Iterator[None]:
    """Also if TERM or HUP ends the process, which by default they do without any `finally`."""

    def remove_and_end(number: int, _frame: object) -> None:
        partial.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    unhandled = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if may_handle and signal.getsignal(number) == signal.SIG_DFL
    ]
    for number in unhandled:
        signal.signal(number, remove_and_end)
    try:
        yield
    finally:
        partial.unlink(missing_ok=True)
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
