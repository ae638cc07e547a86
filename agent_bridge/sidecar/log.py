"""Structured logging that never makes the server wait, even when nobody reads its output."""

import contextlib
import os
import queue
import threading
import time
from typing import Any

import structlog

_BACKLOG = 256


class Log:
    """Writes lines to standard error: at once until `detach`, then from a thread, or not at all."""

    def __init__(self, as_json: bool = False) -> None:
        self._lines: queue.Queue[str | None] = queue.Queue(_BACKLOG)
        self._writer = threading.Thread(target=self._drain, daemon=True)
        self._quiet_until: dict[str, float] = {}
        processors = structlog.processors
        plain = processors.LogfmtRenderer(
            key_order=["timestamp", "level", "event"], bool_as_flag=False
        )
        self.events: Any = structlog.wrap_logger(
            self,
            [
                processors.add_log_level,
                processors.TimeStamper("iso"),
                processors.format_exc_info,
                processors.JSONRenderer() if as_json else plain,
            ],
        ).bind()

    def info(self, line: str) -> None:
        """Called by structlog with a finished line."""
        if not self._writer.is_alive():
            _write(line)
            return
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(line)

    warning = error = exception = info

    def now_and_then(self, event: str, **fields: Any) -> None:
        """Warn of an event, but at most once a second."""
        if time.monotonic() >= self._quiet_until.get(event, 0):
            self._quiet_until[event] = time.monotonic() + 1
            self.events.warning(event, **fields)

    def detach(self) -> None:
        """From now on, write in the background."""
        self._writer.start()

    def close(self) -> None:
        """Give the last lines a moment to get out."""
        if self._writer.is_alive():
            with contextlib.suppress(queue.Full):
                self._lines.put_nowait(None)
            self._writer.join(0.2)

    def _drain(self) -> None:
        while (line := self._lines.get()) is not None:
            _write(line)


def _write(line: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"{line}\n".encode(errors="backslashreplace"))
