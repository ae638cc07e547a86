"""The warm parent: it loads and compiles once, and forks a keeper for each player.

A keeper holds its player's endpoint and profile, forks the sidecar, and forks it anew if it dies.
Neither the parent nor a keeper ever sees a request, so sidecars share only what was loaded.

`launcher` runs this module with the listening socket, its lock and the options as arguments.
"""

import contextlib
import gc
import json
import os
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from agent_bridge.cli.main import exit_code
from agent_bridge.sidecar import process
from agent_bridge.sidecar.launcher import FAILED, READY, WARM
from agent_bridge.sidecar.locks import Lock, is_running, lock_path
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.options import Options

_CRASHED = 70
_FALSE_STARTS = 3
_TICK_S = 0.2


def be_parent(listener: socket.socket, lock_descriptor: int, options: Options) -> None:
    """Serve launchers until no keeper is left."""
    path = Path(listener.getsockname())
    lock = Lock(lock_path(path), lock_descriptor)
    lock.sign()
    _call_me("dribble-parent")
    process.on_stop(lambda: sys.exit(0))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        loaded = process.load(options)
        loaded.library.make_spares()
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)  # it was the first player's
        gc.collect()
        gc.freeze()  # a collection would write to every object, and so copy every page
        if os.fork():  # a fork leaves the libraries' pages that only loading used unmapped
            os._exit(0)
        lock.sign()
        listener.settimeout(_TICK_S)
        keepers: set[int] = set()
        while True:
            try:
                connection = listener.accept()[0]
            except TimeoutError:
                keepers = {keeper for keeper in keepers if not os.waitpid(keeper, os.WNOHANG)[0]}
                if not keepers:
                    return
                continue
            with connection:
                keepers.add(_fork(_be_keeper, connection, loaded, listener, lock))
    finally:
        path.unlink(missing_ok=True)
        lock.release()


def _be_keeper(
    launcher: socket.socket, loaded: process.Loaded, listener: socket.socket, lock: Lock
) -> None:
    listener.close()
    os.close(lock.descriptor)
    os.setsid()
    _call_me("dribble-keeper")
    with contextlib.suppress(ConnectionError), contextlib.ExitStack() as stack:
        launcher.sendall(WARM)
        first, descriptors, *_ = socket.recv_fds(launcher, 1, 1)
        if not first:
            return
        os.dup2(descriptors[0], 2)
        os.close(descriptors[0])
        with launcher.makefile("rb") as rest:
            request = json.loads(first + rest.readline())
        if request["cpus"]:
            os.sched_setaffinity(0, request["cpus"])
        options = Options(*request["options"])

        def keep() -> None:
            _keep(options, stack.enter_context(process.claimed(options)), loaded, launcher, stack)

        exit_code(keep, "serve")
        _tell(launcher, FAILED)


def _keep(
    options: Options,
    claims: process.Claims,
    loaded: process.Loaded,
    launcher: socket.socket,
    cleanup: contextlib.ExitStack,
) -> None:
    """Fork the sidecar until it ends by choice, is no longer wanted, or cannot start."""
    keeper, stops, false_starts, sidecar = os.getpid(), [], 0, 0

    def be_sidecar(keepers_ear: int) -> None:
        launcher.close()
        _call_me("dribblecast")
        try:
            process.rehearse(loaded.library)
            process.run(options, claims, loaded, started, lambda: os.write(keepers_ear, READY))
        finally:
            if os.getppid() != keeper:
                cleanup.close()

    def pass_on() -> None:
        stops.append(True)
        with contextlib.suppress(ProcessLookupError):
            if sidecar:
                os.kill(sidecar, signal.SIGTERM)

    process.on_stop(pass_on)
    while not stops and false_starts < _FALSE_STARTS and is_running(options.follow):
        started, (reader, writer) = time.monotonic(), os.pipe()
        sidecar = _fork(be_sidecar, writer)
        if stops:
            pass_on()
        os.close(writer)
        false_starts += 1
        if os.read(reader, 1) == READY:
            false_starts = 0
            _tell(launcher, READY)
        os.close(reader)
        code, sidecar = os.waitstatus_to_exitcode(os.waitpid(sidecar, 0)[1]), 0
        if code >= 0 and code != _CRASHED:
            return
        with contextlib.closing(Log(options.log_json)) as log:
            log.detach()
            log.events.warning("sidecar died", endpoint=options.bind, code=code)


def _call_me(name: str) -> None:
    """Forks have one command line, so this is how `ps` and `top` tell them apart."""
    with contextlib.suppress(OSError):
        Path("/proc/self/comm").write_text(name)


def _tell(launcher: socket.socket, outcome: bytes) -> None:
    """The launcher hears the first outcome only."""
    with contextlib.suppress(OSError), launcher:
        launcher.sendall(outcome)


def _fork(work: Callable[..., None], *arguments: object) -> int:
    """The child does `work`, and exits without running the cleanup of those before it."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, process.STOP_SIGNALS)
    if child := os.fork():
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return child
    code = _CRASHED
    try:
        process.on_stop(lambda: sys.exit(0))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        code = exit_code(lambda: work(*arguments), "serve")
    except SystemExit:
        code = 0
    except Exception:  # noqa: BLE001 - the keeper starts another
        traceback.print_exc()
    finally:
        os._exit(code)


def _main() -> None:
    listener, lock, options = map(json.loads, sys.argv[1:])
    listening = socket.socket(fileno=listener)
    be_parent(listening, lock, Options(*options))


if __name__ == "__main__":
    sys.exit(exit_code(_main, "serve"))
