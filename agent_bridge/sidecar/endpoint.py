"""Where the sidecar listens, and who may reach it there."""

import contextlib
import ipaddress
import os
import socket
from pathlib import Path
from typing import Any, NamedTuple

import zmq

from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.locks import Lock

MAX_MESSAGE_BYTES = 256 << 10
"""ZeroMQ cuts off a client that sends more, before reading it."""
_QUEUED_REQUESTS = 64
_QUEUED_REPLIES = 1024


class Curve(NamedTuple):
    """The files that encrypted, authenticated listening needs."""

    secret_key: Path
    client_keys: Path
    """A folder with the public key of each client that may connect."""


class Endpoint:
    """Claimed first, so that a taken one is refused at once; bound only when ready to answer."""

    def __init__(
        self, address: str, *, allow_remote: bool = False, curve: Curve | None = None
    ) -> None:
        self.address = address
        self._curve = curve
        self._cleanup = contextlib.ExitStack()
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
        elif not _is_loopback(place.rpartition(":")[0]) and not (allow_remote and curve):
            raise DribblecastError(
                f"{address} can be reached from other machines; that takes --allow-remote, "
                "--curve-key and --curve-clients"
            )

    def _claim(self, path: Path) -> None:
        if len(os.fsencode(path)) > zmq.IPC_PATH_MAX_LEN > 0:
            raise DribblecastError(
                f"{path}: an ipc path may have at most {zmq.IPC_PATH_MAX_LEN} bytes"
            )
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.parent.lstat().st_uid not in (0, os.getuid()):
            raise DribblecastError(f"{path.parent} belongs to another user; choose another --bind")
        # ZeroMQ would silently remove whatever is at the path, a live socket included.
        if path.exists() and not path.is_socket():
            raise DribblecastError(f"{path} exists and is not a socket")
        lock = Lock.try_for(path.with_name(path.name + ".lock"))
        if lock is None:
            raise DribblecastError(f"{self.address} is in use by another sidecar")
        self._cleanup.callback(lock.release)
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1)
            if probe.connect_ex(str(path)) == 0:
                self.close()
                raise DribblecastError(f"{self.address} is in use by another program")
        self._cleanup.callback(path.unlink, missing_ok=True)

    def bind(self) -> "zmq.Socket[bytes]":
        """Start listening. An ipc socket is open to its owner alone."""
        context: Any = zmq.Context()
        self._cleanup.callback(context.destroy, linger=0)
        router: zmq.Socket[bytes] = context.socket(zmq.ROUTER)
        self._cleanup.callback(router.close, linger=100)
        router.maxmsgsize = MAX_MESSAGE_BYTES
        router.rcvhwm, router.sndhwm = _QUEUED_REQUESTS, _QUEUED_REPLIES
        router.ipv6 = "[" in self.address
        if self._curve:
            self._secure(context, router, self._curve)
        umask = os.umask(0o177)
        try:
            router.bind(self.address)
        except zmq.ZMQError as error:
            raise DribblecastError(f"cannot listen on {self.address}: {error}") from error
        finally:
            os.umask(umask)
        self.address = router.getsockopt_string(zmq.LAST_ENDPOINT)
        return router

    def _secure(self, context: Any, router: "zmq.Socket[bytes]", curve: Curve) -> None:
        from zmq.auth import load_certificate
        from zmq.auth.thread import ThreadAuthenticator

        try:
            public, secret = load_certificate(curve.secret_key)
        except ValueError as error:
            raise DribblecastError(f"{curve.secret_key} is not a CURVE key file") from error
        if secret is None:
            raise DribblecastError(
                f"{curve.secret_key} holds no secret key; give the .key_secret file"
            )
        if not any(curve.client_keys.glob("*.key")):
            raise DribblecastError(f"{curve.client_keys} holds no client's .key file")
        authenticator = ThreadAuthenticator(context)
        authenticator.start()
        self._cleanup.callback(authenticator.stop)
        authenticator.configure_curve(location=curve.client_keys)
        router.curve_publickey, router.curve_secretkey, router.curve_server = public, secret, True

    def close(self) -> None:
        """Stop listening, and remove what was made."""
        self._cleanup.close()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
