"""Where the sidecar listens, and who may reach it there."""

import contextlib
import errno
import ipaddress
import os
import socket
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zmq

from agent_bridge.client import watch_refusals
from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.locks import Lock, lock_socket
from agent_bridge.sidecar.options import Options

MAX_MESSAGE_BYTES = 256 << 10
"""ZeroMQ cuts off a client that sends more, before reading it."""
_QUEUED_REQUESTS = 64
_QUEUED_REPLIES = 1024


class Endpoint:
    """Claimed first, so that a taken one is refused at once; bound only when ready to answer."""

    def __init__(self, options: Options) -> None:
        address = self.address = options.bind
        self.path: Path | None = None
        """The socket's file, for ipc."""
        self._options = options
        self._lock: Lock | None = None
        self._refusals: Any = None
        self._authenticator: Any = None
        scheme, _, place = address.partition("://")
        if (
            scheme not in ("ipc", "tcp")
            or not place
            or place.startswith(("@", "*") * (scheme == "ipc"))
        ):
            raise DribblecastError(f"{address}: an endpoint is ipc://PATH or tcp://HOST:PORT")
        if scheme == "ipc":
            self._claim(Path(place))
        elif place.startswith("localhost:"):
            self.address = address.replace("localhost", "127.0.0.1", 1)
        elif not _is_loopback(place.rpartition(":")[0]) and not (
            options.allow_remote and options.curve_key
        ):
            raise DribblecastError(
                f"{address} can be reached from other machines; that takes --allow-remote, "
                "--curve-key and --curve-clients"
            )

    def _claim(self, path: Path) -> None:
        if len(os.fsencode(path)) > zmq.IPC_PATH_MAX_LEN > 0:
            raise DribblecastError(
                f"{path}: an ipc path may have at most {zmq.IPC_PATH_MAX_LEN} bytes"
            )
        self.path, self._lock = path, lock_socket(path, self._options.follow)
        if self._lock is None:
            raise DribblecastError(f"{self.address} is in use by another sidecar")
        if obstacle := _obstacle(path):
            self.close()
            raise DribblecastError(obstacle)

    @contextlib.contextmanager
    def listening(self) -> Iterator["zmq.Socket[bytes]"]:
        """The bound socket. An ipc socket is open to its owner alone."""
        # ZeroMQ would silently remove whatever has come to the path, a live socket included.
        if self.path and (obstacle := _obstacle(self.path)):
            raise DribblecastError(obstacle)
        if self._lock:
            self._lock.sign(self._options.follow)
        with contextlib.ExitStack() as stack:
            context: Any = zmq.Context()
            stack.callback(context.destroy, linger=0)
            router: zmq.Socket[bytes] = context.socket(zmq.ROUTER)
            stack.callback(router.close, linger=100)
            router.maxmsgsize = MAX_MESSAGE_BYTES
            router.rcvhwm, router.sndhwm = _QUEUED_REQUESTS, _QUEUED_REPLIES
            router.ipv6 = "[" in self.address
            if self._options.curve_key:
                self._secure(router, stack)
            umask = os.umask(0o177)
            try:
                router.bind(self.address)
            except zmq.ZMQError as error:
                raise DribblecastError(f"cannot listen on {self.address}: {error}") from error
            finally:
                os.umask(umask)
            self.address = router.getsockopt_string(zmq.LAST_ENDPOINT)
            yield router

    def _secure(self, router: "zmq.Socket[bytes]", stack: contextlib.ExitStack) -> None:
        from zmq.auth import load_certificate
        from zmq.auth.thread import ThreadAuthenticator

        key, clients = self._options.curve_key, Path(str(self._options.curve_clients))
        try:
            public, secret = load_certificate(str(key))
        except ValueError as error:
            raise DribblecastError(f"{key} is not a CURVE key file") from error
        if secret is None:
            raise DribblecastError(f"{key} holds no secret key; give the .key_secret file")
        if not any(clients.glob("*.key")):
            raise DribblecastError(f"{clients} holds no client's .key file")
        self._authenticator = ThreadAuthenticator(router.context)
        self._authenticator.start()
        stack.callback(self._authenticator.stop)
        self._authenticator.configure_curve(location=clients)
        router.curve_publickey, router.curve_secretkey, router.curve_server = public, secret, True
        self._refusals = watch_refusals(router)
        stack.callback(router.monitor, None, 0)

    def count_refusals(self) -> int:
        """The connections refused since the last call. After one, the clients' keys are reread."""
        count = 0
        while self._refusals is not None and self._refusals.poll(0):
            self._refusals.recv_multipart()
            count += 1
        if count:
            self._authenticator.configure_curve(location=self._options.curve_clients)
        return count

    def close(self) -> None:
        """Remove the socket, once nobody listens there, and give the claim up."""
        if self.path and self._lock:
            if not _obstacle(self.path):
                self.path.unlink(missing_ok=True)
            self._lock.release()
            self._lock = None


def _obstacle(path: Path) -> str | None:
    """Why `path` may not be replaced. Only a socket at which nobody listens may."""
    if not os.path.lexists(path):
        return None
    if not stat.S_ISSOCK(path.lstat().st_mode):
        return f"{path} exists and is not a socket"
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        refused = probe.connect_ex(str(path)) == errno.ECONNREFUSED
    return None if refused else f"ipc://{path} is in use by another program"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
