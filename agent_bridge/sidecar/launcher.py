"""Asking the warm parent for a sidecar, and starting the parent if there is none.

Each player's start runs this, so nothing heavy is imported here.
"""

import contextlib
import hashlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.locks import is_running, lock_socket
from agent_bridge.sidecar.options import Options
from agent_bridge.sidecar.places import profile_folder

WARM, READY, FAILED = b"w", b"r", b"f"
"""What a launcher is told: that he may send his request, and then how it went."""
_ATTEMPTS = 3
_THRIFTY_MALLOC = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "131072"}
"""Or glibc keeps the memory that each sidecar needed for a save, about 6 MB."""
_PATHS = ("model", "config", "cases", "curve_key", "curve_clients")


def launch(options: Options) -> None:
    """Return once the sidecar answers. It logs to this process's standard error."""
    if not options.bind.startswith("ipc://"):
        raise DribblecastError("--fork takes an ipc:// endpoint")
    options = _with_full_paths(options)
    path = Path(options.bind.removeprefix("ipc://"))
    meeting_point = path.with_name(f"parent-{_fingerprint(options)}")
    cpus = sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else None
    request = json.dumps({"options": options, "cpus": cpus}).encode()
    for _ in range(_ATTEMPTS):
        with socket.socket(socket.AF_UNIX) as connection, contextlib.ExitStack() as claim:
            # Held while the parent warms up, so that stop-sidecars finds this process.
            if (lock := lock_socket(path, options.follow)) is None:
                raise DribblecastError(f"{options.bind} is in use by another sidecar")
            claim.callback(lock.release)
            parent = _reach(connection, meeting_point, options)
            if _receive(connection, options.follow) == WARM:
                claim.close()
                with contextlib.suppress(ConnectionError):
                    socket.send_fds(connection, [request + b"\n"], [2])
                if (outcome := _receive(connection, options.follow)) == READY:
                    return
                if outcome == FAILED:
                    sys.exit(1)  # the cause is on standard error already
            elif parent and is_running(options.follow) and parent.wait() >= 0:
                sys.exit(parent.returncode)  # it has named the cause, or was told to stop
            if not is_running(options.follow):
                return
    raise DribblecastError(f"the sidecar was killed {_ATTEMPTS} times as it started; low memory?")


def _with_full_paths(options: Options) -> Options:
    """The parent may have been started in another folder. What is no file is a preset's name."""
    given = {name: value for name in _PATHS if (value := getattr(options, name))}
    full = {name: os.path.abspath(value) for name, value in given.items() if os.path.exists(value)}
    return options._replace(
        bind="ipc://" + os.path.abspath(options.bind.removeprefix("ipc://")),
        profile=options.profile and os.path.abspath(profile_folder(options.profile)),
        record=options.record and os.path.abspath(options.record),
        **full,  # type: ignore[arg-type]
    )


def _fingerprint(options: Options) -> str:
    """Equal for players who can share a parent: the same program, files and container."""
    shared = options.model, options.config, options.cases
    places = [Path(name) for name in (__file__, *shared) if name]
    files = [file for p in places for file in (sorted(p.iterdir()) if p.is_dir() else [p])]
    facts: list[object] = [
        sys.executable, shared, options.untrained, os.nice(0),
        [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()],
        sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_")),
    ]  # fmt: skip
    with contextlib.suppress(OSError):
        facts += [os.readlink(f"/proc/self/ns/{kind}") for kind in ("pid", "mnt")]
        facts.append(Path("/proc/self/cgroup").read_bytes())
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def _reach(
    connection: socket.socket, path: Path, options: Options
) -> "subprocess.Popen[bytes] | None":
    """Connect to the parent. Returns its process, if it had to be started."""
    while (lock := lock_socket(path)) is None:
        if connection.connect_ex(str(path)) == 0:
            return None
        time.sleep(0.01)  # it is just coming or going
    with socket.socket(socket.AF_UNIX) as listener, contextlib.ExitStack() as stack:
        stack.callback(os.close, lock.descriptor)
        if path.is_socket():
            path.unlink()
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen(128)
        connection.connect(str(path))
        handed = listener.fileno(), lock.descriptor
        module = "agent_bridge.sidecar.parent"
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, *map(str, handed), json.dumps(options)],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, pass_fds=handed,
            env={**_THRIFTY_MALLOC, **os.environ},
            start_new_session=True,  # a signal to one player's group must not reach the others'
        )  # fmt: skip


def _receive(connection: socket.socket, player: int | None) -> bytes:
    """One byte; or none, if the other end or the player has gone."""
    connection.settimeout(0.2)
    with contextlib.suppress(ConnectionError):
        while is_running(player):
            with contextlib.suppress(TimeoutError):
                return connection.recv(1)
    return b""
