"""Filling an empty compile cache on several cores. Only `serve` does this, never the library.

The workers are forks, so that they need not import numba again, and the compiler's memory ends with
them. They hand over their work through the cache alone. Whatever they fail to leave there, the
sidecar compiles itself.
"""

import contextlib
import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence

from numba.core import event

from dribblecast_jit import cache_root

Step = Callable[[], object]
_MAX_WORKERS = 4
_WATCH_EVERY_S = 0.1


class _NotCached(Exception):
    pass


class _Refusal(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        raise _NotCached

    def on_end(self, _: object) -> None:
        pass


def uncached(steps: Sequence[Step]) -> list[Step]:
    """Run the steps whose kernels are all in the cache, and return the others."""
    left = []
    for step in steps:
        try:
            with event.install_listener("numba:compile", _Refusal()):
                step()
        except _NotCached:
            left.append(step)
    return left


def start_workers(steps: Sequence[Step]) -> Callable[[], None]:
    """Have workers take the steps in order. Returns a function that waits until they are done.

    No other thread may be running.
    """
    # Several models have steps of the same code, and one of each is enough to fill the cache.
    steps = list({getattr(step, "__code__", step): step for step in steps}.values())
    if not steps or cache_root() is None:
        return lambda: None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    queue, writer = os.pipe()
    os.write(writer, bytes(range(len(steps))))
    os.close(writer)
    workers, sidecar = [], os.getpid()
    with contextlib.suppress(OSError):  # no memory or no process is left for another
        for _ in range(min(len(steps), cores or 1, _MAX_WORKERS)):
            workers.append(os.fork() or _work(steps, queue, sidecar))
    os.close(queue)

    def wait() -> None:
        for worker in workers:
            with contextlib.suppress(ChildProcessError):  # where SIGCHLD is ignored
                os.waitpid(worker, 0)

    return wait


def _work(steps: Sequence[Step], queue: int, sidecar: int) -> int:
    """Never returns. It holds none of the sidecar's locks, and ends when the sidecar does."""

    def end_with_sidecar() -> None:
        while os.getppid() == sidecar:
            time.sleep(_WATCH_EVERY_S)
        os._exit(0)

    try:
        gc.disable()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(queue, 0)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        threading.Thread(target=end_with_sidecar, daemon=True).start()
        while taken := os.read(0, 1):
            steps[taken[0]]()
    finally:
        os._exit(0)
