"""Filling numba's cache on several cores, once for all sidecars that share it."""

import contextlib
import fcntl
import gc
import os
import signal
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

from numba.core.registry import cpu_target

from agent_bridge.model.jit import kernel
from agent_bridge.model.observe import observe
from logparse.atomic import replace_atomically


def precompile(name: str, groups: Sequence[Callable[[], object]]) -> None:
    """Run each group in a child process, unless the cache already holds what they compile.

    Besides halving the wait, this keeps the compiler's 100 MB out of the sidecar. The caller
    must still run the groups itself, which then only loads them.
    """
    folder = kernel.cache_folder
    if folder is None or threading.active_count() > 1:  # forking is unsafe beside other threads
        return
    folder.mkdir(exist_ok=True)
    with (folder / f"{name}.lock").open("a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.seek(0)
        if kernel.cache_key() in lock.read().splitlines():
            return
        if (shipped := os.environ.get("DRIBBLECAST_KERNELS")) and os.path.isdir(shipped):
            _seed(Path(shipped))
        cpu_target.target_context.refresh()  # or each child would import all of numba for itself
        children = [_fork(group) for group in groups]
        try:
            while children:
                with contextlib.suppress(ChildProcessError):  # where SIGCHLD is ignored
                    os.waitpid(children[-1], 0)
                children.pop()
        finally:
            for child in children:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
        lock.write(kernel.cache_key() + "\n")


def _seed(shipped: Path) -> None:
    """Take a bundle's kernels. numba names its cache folder after the source's path, which has
    moved.
    """
    cache = Path(cast(Any, observe).stats.cache_path)
    for file in shipped.iterdir():
        if not (cache / file.name).exists():
            with replace_atomically(cache / file.name) as copy:
                copy.write(file.read_bytes())


def _fork(group: Callable[[], object]) -> int:
    child = os.fork()
    if child == 0:
        try:
            gc.disable()
            group()
        finally:
            os._exit(0)
    return child
