"""The sidecar's loop: receive, reply, learn; and slow jobs beside it."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import zmq

from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.protocol import Message, RequestError
from agent_bridge.sidecar.recorder import Recorder
from agent_bridge.sidecar.service import Job, Service
from bg_core.simd import clock_ns

_TICK_MS = 200
_MAX_FRAMES = 8
_MAX_JOBS = 32
_RUSH_MS = 10
"""A request after a lull begins a cycle, in which all players ask at once. Chores wait so long."""
_MS_NS, _SECOND_NS = 10**6, 10**9
_MORE, _SEND_MORE = zmq.RCVMORE, int(zmq.SNDMORE)


class Server:
    """One thread answers and learns, so the graphs need no locks."""

    def __init__(
        self,
        service: Service,
        router: "zmq.Socket[bytes]",
        log: Log,
        wanted: Callable[[], bool],
        recorder: Recorder | None = None,
    ) -> None:
        """`wanted` is asked a few times a second whether to go on."""
        self._service, self._router, self._log, self._wanted = service, router, log, wanted
        self._recorder = recorder
        # Searches get a thread apart from saves, so that a slow disk cannot make them late.
        self._searcher = ThreadPoolExecutor(1)
        self._jobs: dict[Future[Message], tuple[list[bytes], Any]] = {}
        self._wake_up, self._waker = os.pipe()
        self._poller = zmq.Poller()
        self._poller.register(router, zmq.POLLIN)
        self._poller.register(self._wake_up, zmq.POLLIN)
        self._idle_since = self._rush_ends = 0

    def run(self) -> None:
        """Serve until no longer wanted, then save."""
        service = self._service
        save_every_ns = int(service.config.save_every_s * _SECOND_NS)
        next_tick, next_save, timeout = 0, clock_ns() + save_every_ns, 0
        try:
            while True:
                now = self._idle_since = clock_ns()
                rushed = now < self._rush_ends
                if not rushed:
                    service.learn_pending()
                if not rushed and now >= next_tick:
                    next_tick = now + min(_TICK_MS * _MS_NS // 2, save_every_ns)
                    if not self._wanted():
                        return
                    if now >= next_save:
                        next_save = now + save_every_ns
                        service.roster.save_soon()
                if timeout != (_RUSH_MS if rushed else _TICK_MS):
                    timeout = _RUSH_MS if rushed else _TICK_MS
                    self._router.set(zmq.RCVTIMEO, timeout)
                if not self._jobs or self._finish_jobs():
                    self._serve_one()
        finally:
            service.learn_pending()
            self._searcher.shutdown(cancel_futures=True)
            for future in list(self._jobs):
                future.cancel()
            try:
                service.roster.close()
            finally:
                os.close(self._wake_up)
                os.close(self._waker)

    def _serve_one(self) -> None:
        router = self._router
        try:
            envelope = [router.recv()]
        except zmq.Again:
            return
        body, received_ns = router.recv(), clock_ns()
        while router.getsockopt(_MORE):
            if len(envelope) < _MAX_FRAMES:
                envelope.append(body)
            body = router.recv()
        service, request_id, reply = self._service, None, b""
        try:
            request = protocol.decode(body)
            request_id = request.id
            result = service.handle(envelope[0], request, received_ns)
            if isinstance(result, dict):
                result["ok"], result["id"] = True, request_id
                reply = self._send(envelope, result)
            else:
                pool = service.roster.disk if request.op == "save" else self._searcher
                self._start(pool, result, envelope, request_id)
        except Exception as error:  # noqa: BLE001 - no request may end the server
            reply = self._send(envelope, self._failure(request_id, error))
        late = service.after_reply()
        service.tally.counts["requests"] += 1
        if received_ns - self._idle_since > _RUSH_MS * _MS_NS:
            self._rush_ends = received_ns + _RUSH_MS * _MS_NS
        if self._recorder and reply and len(body) <= protocol.MAX_REQUEST_BYTES:
            self._recorder.add(received_ns, envelope[0], body, reply, late)

    def _send(self, envelope: list[bytes], reply: Message) -> bytes:
        """A ROUTER never blocks: it drops what a client that is gone or not reading cannot take."""
        body = protocol.encode(reply)
        for frame in envelope:
            self._router.send(frame, _SEND_MORE)
        self._router.send(body)
        return body

    def _failure(self, request_id: Any, error: BaseException) -> Message:
        code = "bad_request" if isinstance(error, DribblecastError) else "internal"
        if isinstance(error, RequestError):
            code = error.code
            request_id = error.request_id if request_id is None else request_id
        if code != "late":
            self._service.tally.counts["errors"] += 1
        trace = {"exc_info": error} if code == "internal" else {}
        event = "save failed" if code == "save_failed" else "request failed"
        self._log.now_and_then(event, code=code, message=str(error), **trace)
        return protocol.failure(request_id, code, str(error))

    def _start(
        self, pool: ThreadPoolExecutor, job: Job, envelope: list[bytes], request_id: Any
    ) -> None:
        if len(self._jobs) >= _MAX_JOBS:
            raise RequestError("busy", f"{_MAX_JOBS} saves and searches are waiting already")
        future = pool.submit(job)
        self._jobs[future] = envelope, request_id
        future.add_done_callback(lambda _: os.write(self._waker, b"."))

    def _finish_jobs(self) -> bool:
        """Wait for a job or a request, and reply for finished jobs.

        Returns whether a request waits.
        """
        ready = dict(self._poller.poll(_TICK_MS))
        if self._wake_up in ready:
            os.read(self._wake_up, 4096)
        for future in [future for future in self._jobs if future.done()]:
            (envelope, request_id), error = self._jobs.pop(future), future.exception()
            reply = (
                self._failure(request_id, error)
                if error
                else {"ok": True, "id": request_id, **future.result()}
            )
            self._send(envelope, reply)
        return self._router in ready
