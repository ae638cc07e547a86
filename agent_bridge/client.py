"""The Python client of the dribblecast sidecar. Copy this one file into your team.

It needs only pyzmq and msgpack. No call blocks past its timeout, returns the answer to an earlier
request, or raises because of the sidecar: without an answer it returns None, and `last_error`
says why. Each kind of warning from the sidecar is logged once. For test runs, DRIBBLECAST_SYNCH=1
makes calls wait for the sidecar and its answer. Use one client for each player, from one thread.
"""

from __future__ import annotations

import contextlib
import logging
import os
import time
from collections.abc import Sequence
from typing import Any

import msgpack
import zmq

ENDPOINT_VARIABLE = "DRIBBLECAST_ENDPOINT"
SYNCH_VARIABLE = "DRIBBLECAST_SYNCH"
_REFUSALS = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)
_NOBLOCK = int(zmq.NOBLOCK)
_MS = 1_000_000
_OVERSLEEP_NS = 200_000
_RETRY_NS = 500 * _MS
_PATIENCE_MS = 10_000


def default_endpoint() -> str:
    """The endpoint that the launch script gave this player, else that of a plain `serve`."""
    return os.environ.get(ENDPOINT_VARIABLE) or f"ipc:///tmp/dribblecast-{os.getuid()}/sidecar.sock"


def in_synch() -> bool:
    """Whether the switch for test runs is on."""
    return os.environ.get(SYNCH_VARIABLE, "") not in ("", "0")


def watch_refusals(socket: zmq.Socket[bytes]) -> zmq.Socket[bytes]:
    """A socket that gets a message for each of `socket`'s handshakes that fails."""
    address = f"inproc://refusals-{os.urandom(8).hex()}"
    socket.monitor(address, _REFUSALS)
    watcher: zmq.Socket[bytes] = socket.context.socket(zmq.PAIR)
    watcher.set(zmq.RCVHWM, 0)  # ZeroMQ's thread would block on a full queue of events
    watcher.connect(address)
    return watcher


def _now() -> int:
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)


class Client:
    """A connection that comes back by itself whenever the sidecar does.

    `curve` is (the server's public key, this client's public key, its secret key). The constructor
    waits up to `connect_ms` for the sidecar, so that the first call finds the connection made.

    >>> with Client("ipc:///nowhere", connect_ms=0) as client:
    ...     client.ping(), client.last_error["code"]
    (None, 'absent')
    """

    def __init__(
        self,
        endpoint: str | None = None,
        timeout_ms: float = 5.0,
        *,
        connect_ms: int = 100,
        curve: tuple[bytes, bytes, bytes] | None = None,
    ) -> None:
        self.endpoint = endpoint or default_endpoint()
        self.timeout_ms = timeout_ms
        self.last_error: dict[str, str] | None = None
        """Why the last call gave no answer, as `code` and `message`."""
        self.warnings: dict[str, str] = {}
        """The message of each kind of warning that the sidecar has given, by its code."""
        self._same_clock = self.endpoint.startswith("ipc://")  # a local tcp port may be a tunnel
        self._synch = in_synch()
        self._patient = self._synch  # until a wait was in vain, and again after the next answer
        self._waits = False
        self._refused_at, self._retried_at = -2 * _RETRY_NS, -_RETRY_NS
        self._pack = msgpack.Packer(default=_plain).pack
        self._last_id = 0
        self._waiting = self._unsent = False
        self._receive_timeout = -1
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.set(zmq.LINGER, 0)
        self._socket.set(zmq.IMMEDIATE, 1)  # queue nothing for a sidecar that is not there
        self._socket.set(zmq.SNDHWM, 16)
        self._socket.set(zmq.RECONNECT_IVL, 20)
        self._socket.set(zmq.IPV6, "[" in self.endpoint)
        keys = (zmq.CURVE_SERVERKEY, zmq.CURVE_PUBLICKEY, zmq.CURVE_SECRETKEY)
        for number, key in enumerate(curve or ()):
            self._socket.set(keys[number], key)
        self._refusals = watch_refusals(self._socket)
        try:
            self._socket.connect(self.endpoint)
        except zmq.ZMQError:
            self.close()
            raise
        self._socket.poll(connect_ms, zmq.POLLOUT)

    def predict(
        self, state: Sequence[float], *, timeout_ms: float | None = None, **fields: Any
    ) -> dict[str, Any] | None:
        """What the dribbler will do. `fields` are request keys such as `cycle`, `unum` and `ages`.

        Unless `deadline_ms` is among them, the deadline is the timeout.
        """
        timeout_ms = self.timeout_ms if timeout_ms is None else timeout_ms
        fields["op"], fields["state"] = "predict", state
        fields.setdefault("deadline_ms", min(timeout_ms, 1000.0))
        return self._call(fields, timeout_ms)

    def send(self, state: Sequence[float], **fields: Any) -> bool:
        """Ask for a prediction without waiting; `collect` fetches it.

        Returns whether it was sent.
        """
        return self._send({"op": "predict", "state": state, **fields}, _now())

    def collect(self, timeout_ms: float = 0.0) -> dict[str, Any] | None:
        """The answer to the last request, once. If it is not there yet, you may try again."""
        if not (self._waiting or self._unsent):
            self.last_error = {"code": "no_request", "message": "no request awaits its answer"}
        return self._collect(_now() + int(timeout_ms * _MS))

    def forget(self) -> None:
        """For a cycle with nothing to ask: drop the last request, its answer and its error."""
        self._waiting = self._unsent = False
        self.last_error = None

    def learn(self, state: Sequence[float], **fields: Any) -> dict[str, Any] | None:
        """Teach one transition: give `action` or `next_state`, and `exact` as for `predict`."""
        return self.request("learn", state=state, **fields)

    def similar(self, frame: Any, timeout_ms: float = 20.0, **fields: Any) -> dict[str, Any] | None:
        """Past situations like `frame`: [x, y] of the ball, 11 team-mates and 11 opponents."""
        fields.setdefault("deadline_ms", min(timeout_ms, 1000.0))
        return self.request("similar", timeout_ms, frame=frame, **fields)

    def ping(self, timeout_ms: float = 1000.0) -> dict[str, Any] | None:
        """The sidecar's version, if it is there."""
        return self.request("ping", timeout_ms)

    def stats(self, timeout_ms: float = 1000.0) -> dict[str, Any] | None:
        """The sidecar's counters."""
        return self.request("stats", timeout_ms)

    def save(self, timeout_ms: float = 5000.0) -> dict[str, Any] | None:
        """Have the sidecar save its profile. The answer comes once it is on disk."""
        return self.request("save", timeout_ms)

    def request(
        self, op: str, timeout_ms: float | None = None, **fields: Any
    ) -> dict[str, Any] | None:
        """Any request, with a bounded wait."""
        return self._call(
            {"op": op, **fields}, self.timeout_ms if timeout_ms is None else timeout_ms
        )

    def wait_until_ready(self, seconds: float) -> bool:
        """Wait for a sidecar that is starting. Returns whether it answers.

        One that is still compiling forecasts and advice is given the whole time to finish.
        """
        end = _now() + int(seconds * 1000 * _MS)
        while True:
            self._socket.poll(max(0, min(end - _now(), _RETRY_NS) // _MS), zmq.POLLOUT)
            reply = self.ping(max(250.0, min(1000.0, (end - _now()) / _MS)))
            if _now() >= end or (reply and not reply.get("warming_up")):
                return reply is not None
            if reply:
                time.sleep(0.1)

    def close(self) -> None:
        """Close the connection at once."""
        if not self._socket.closed:
            self._socket.monitor(None, 0)
        self._socket.close()
        self._refusals.close(0)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, request: dict[str, Any], timeout_ms: float) -> dict[str, Any] | None:
        start = _now()
        return self._collect(start + int(timeout_ms * _MS)) if self._send(request, start) else None

    def _send(self, request: dict[str, Any], now: int) -> bool:
        self._last_id = request["id"] = self._last_id + 1
        if self._same_clock:
            request["sent_ns"] = now
        if self._synch:
            request["synch"], self._waits = True, self._patient and request["op"] != "ping"
            if self._waits:
                self._patient = bool(self._socket.poll(_PATIENCE_MS, zmq.POLLOUT))
        self._waiting, self._unsent, self.last_error = False, False, None
        try:
            self._socket.send(self._pack(request), _NOBLOCK)
        except zmq.Again:
            self._unsent, self.last_error = True, self._why_unsent()
            return False
        self._waiting = True
        return True

    def _why_unsent(self) -> dict[str, str]:
        """ZeroMQ gives up for good on a sidecar that has refused it, so this also connects anew."""
        with contextlib.suppress(zmq.Again):
            while self._refusals.recv(_NOBLOCK) is not None:
                self._refused_at = _now()
        if self._refused_at > self._retried_at and _now() > self._retried_at + _RETRY_NS:
            with contextlib.suppress(zmq.ZMQError):
                self._socket.disconnect(self.endpoint)
            self._socket.connect(self.endpoint)
            self._retried_at = _now()
        if _now() < self._refused_at + 2 * _RETRY_NS:
            message = f"{self.endpoint} refused the connection; check the CURVE keys of both sides"
            return {"code": "refused", "message": message}
        return {"code": "absent", "message": f"no sidecar listens at {self.endpoint}"}

    def _collect(self, end: int) -> dict[str, Any] | None:
        if self._waits and self._patient:
            end = max(end, _now() + _PATIENCE_MS * _MS)
        while self._waiting:
            # ZeroMQ waits in whole milliseconds, so the last fraction of one is slept in steps.
            whole_ms = max(0, (end - _now() - _OVERSLEEP_NS) // _MS)
            if whole_ms != self._receive_timeout:
                self._socket.set(zmq.RCVTIMEO, whole_ms)
                self._receive_timeout = whole_ms
            try:
                reply = msgpack.unpackb(self._socket.recv())
            except zmq.Again:
                reply = None
                if end - _now() > _OVERSLEEP_NS:
                    time.sleep(5e-5)
            except (ValueError, TypeError):
                reply = None
            if type(reply) is dict and reply.get("id") == self._last_id:
                self._waiting, self._patient = False, self._synch
                self.last_error = reply.get("error")
                if "warning" in reply:
                    self._warn(reply["warning"]["code"], reply["warning"]["message"])
                return reply if reply.get("ok") else None
            # After the end, go on only while late replies that are already here are being dropped.
            if _now() >= end + (0 if reply is None else _OVERSLEEP_NS):
                self.last_error = {"code": "timeout", "message": "no answer in time"}
                self._patient = self._patient and not self._waits
                break
        return None

    def _warn(self, code: str, message: str) -> None:
        if code not in self.warnings:
            self.warnings[code] = message
            logging.getLogger("dribblecast").warning("dribblecast: warning: %s: %s", code, message)
