"""What the sidecar does with each request. It knows nothing of sockets."""

import math
import resource
import sys
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from agent_bridge import __version__
from agent_bridge.model import OpponentModel, Session
from agent_bridge.model.lessons import lessons_in
from agent_bridge.model.queries import KEYS
from agent_bridge.model.session import OUTCOMES
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.profile import Profile
from agent_bridge.sidecar.protocol import Message, RequestError
from bg_core.simd import clock_ns

if TYPE_CHECKING:
    from agent_bridge.cases.base import CaseBase

Job = Callable[[], Message]
"""Work that is done beside the predictions, and whose result is the reply."""

MAX_CLIENTS = 1024
_REPLY_RESERVE_MS = 0.15
_USABLE_SHARE = 0.8
_AUTOMATIC_SHARE = 1 / 30
"""Eleven players may have the same hard question at once, and share the machine."""
_LATENCY_WINDOW = 1024
_QUERY_KEYS = frozenset(("exact", *KEYS))
_SEARCH_KEYS = ("count", "range", "radius", "growth", "within", "relative", "relax")


class Service:
    """Answers first, and leaves the learning for `learn_pending`."""

    def __init__(
        self, model: OpponentModel, profile: Profile | None = None, cases: "CaseBase | None" = None
    ) -> None:
        self.model = model
        self.profile = profile
        self.counts: Counter[str] = Counter()
        self._cases = cases
        self._sessions: dict[bytes, Session] = {}
        self._pending: dict[bytes, Session] = {}
        self._not_learned: Counter[str] = Counter()
        self._timing: tuple[int, int] | None = None
        self._latencies: deque[int] = deque(maxlen=_LATENCY_WINDOW)
        self._started = time.monotonic()
        self._learned_before, self._saved = model.learned, self._changes()

    def handle(self, client: bytes, request: Message, received_ns: int) -> Message | Job:
        """The reply to a checked request, without `ok` and `id`; or the job that makes it."""
        op = request["op"]
        if self._pending and (op != "predict" or client in self._pending):
            self.learn_pending()
        if op == "predict":
            return self._predict(client, request, received_ns)
        if op == "learn":
            return self._learn(client, request)
        if op == "similar":
            return self._similar(request, received_ns)
        if op == "save":
            return self.save_job()
        return (
            self.stats()
            if op == "stats"
            else {"version": __version__, "protocol": protocol.VERSION}
        )

    def after_reply(self) -> None:
        """Count the prediction that was just sent."""
        if self._timing:
            (start, due), self._timing, now = self._timing, None, clock_ns()
            self._latencies.append(now - start)
            self.counts["predictions"] += 1
            if now > due:
                self.counts["late"] += 1

    def learn_pending(self) -> None:
        """Learn what the requests so far have taught."""
        for session in self._pending.values():
            offered = session.unlearned
            if not self.model.learn_from(session) and offered:
                self._not_learned["duplicate"] += 1
        self._pending.clear()

    def _window(self, request: Message, received_ns: int) -> tuple[int, int]:
        start = min(request.get("sent_ns", received_ns), received_ns)
        return start, start + int(request.get("deadline_ms", self.model.config.deadline_ms) * 1e6)

    def _predict(self, client: bytes, request: Message, received_ns: int) -> Message:
        start, due = self._window(request, received_ns)
        session = self._session(client)
        query = {key: value for key, value in request.items() if key in _QUERY_KEYS}
        if received_ns > due:
            self.model.observe(session, request["state"], **query)
            self._settle(client, request, session)
            self.counts["shed"] += 1
            raise RequestError(
                "late", f"it arrived {(received_ns - due) / 1e6:.2f} ms past its deadline"
            )
        restarts = request.get("restarts", 0)
        share = _AUTOMATIC_SHARE if self.model.config.settle and not restarts else _USABLE_SHARE
        budget_ms = ((due - received_ns) / 1e6 - _REPLY_RESERVE_MS) * share
        answer = self.model.predict(
            request["state"], restarts=restarts, deadline_ms=budget_ms, session=session, **query
        )
        self._timing = start, due
        reply = answer.as_dict()
        if request.get("cases"):
            reply["cases"] = [case._asdict() for case in self.model.explain(request["cases"])]
        if previous := session.previous_action:
            reply["previous_action"] = previous
            self.counts["labelled"] += 1
        elif warning := session.warning:
            reply["warning"] = warning
        self._settle(client, request, session)
        return reply

    def _settle(self, client: bytes, request: Message, session: Session) -> None:
        """Keep what the session's last state taught for `learn_pending`, or count why not."""
        if not session.unlearned:
            self._not_learned[OUTCOMES[session.outcome]] += 1
        elif not (self.model.config.enabled and request.get("learn", True)):
            self._not_learned["learning_off"] += 1
            session.unlearned = False
        if session.unlearned or (session.taught and session.warning):
            self._pending[client] = session

    def _session(self, client: bytes) -> Session:
        """Clients vanish without a word, so the one that asked longest ago makes room."""
        session = self._sessions.pop(client, None) or Session()
        if len(self._sessions) >= MAX_CLIENTS:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[client] = session
        return session

    def _learn(self, client: bytes, request: Message) -> Message:
        keys = {key: value for key, value in request.items() if key in _QUERY_KEYS}
        session = self._session(client)
        given = request["state"], request.get("action"), request.get("next_state")
        self.model.show(session, *given, **keys)
        self._settle(client, request, session)
        reply = {"learned": session.unlearned, "action": session.previous_action}
        return {**reply, "warning": session.warning} if session.warning else reply

    def _similar(self, request: Message, received_ns: int) -> Job:
        cases = self._cases
        if cases is None:
            raise RequestError(
                "unavailable", "this sidecar has no cases; start it with --cases FILE"
            )
        start, due = self._window(request, received_ns)
        frame = np.array([place or (math.nan, math.nan) for place in request["frame"]], np.float64)
        options = {key: request[key] for key in _SEARCH_KEYS if key in request}

        def search() -> Message:
            if clock_ns() > due:
                raise RequestError("late", "its deadline passed before its turn came")
            stop = start + int((due - start) * _USABLE_SHARE - _REPLY_RESERVE_MS * 1e6)
            return cases.describe(cases.query(frame, deadline_ns=stop, **options))

        return search

    def _changes(self) -> int:
        return self.model.learned + self.model.forgotten

    @property
    def unsaved(self) -> bool:
        """Whether the profile lacks something that was learned."""
        return self.profile is not None and self._changes() > self._saved

    def save_job(self) -> Job:
        """Take a snapshot of the lessons now, for writing on another thread."""
        profile, journal, changes = self.profile, self.model.journal.snapshot(), self._changes()
        capacity = self.model.config.capacity
        if profile is None:
            raise RequestError(
                "unavailable", "this sidecar keeps nothing; start it with --profile NAME"
            )

        def save() -> Message:
            try:
                held = profile.save(lessons_in(journal), capacity)
            except OSError as error:
                raise RequestError(
                    "save_failed", f"{profile.path}: {error.strerror or error}"
                ) from error
            self._saved = changes
            return {"path": str(profile.path), "lessons": held}

        return save

    def stats(self) -> Message:
        """Counters since the start."""
        counts, latencies = self.counts, sorted(self._latencies) or [0]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        stats: dict[str, Any] = {
            name: counts[name]
            for name in ("requests", "predictions", "errors", "shed", "late", "labelled")
        }
        return stats | {
            "misses": counts["shed"] + counts["late"],
            "learned": self.model.learned - self._learned_before - self.model.forgotten,
            "not_learned": dict(self._not_learned + Counter(taken_back=self.model.forgotten)),
            "nodes": self.model.nodes,
            "clients": len(self._sessions),
            "latency_ms": {
                f"p{rank}": latencies[len(latencies) * rank // 100] / 1e6 for rank in (50, 99)
            },
            "peak_memory_mb": peak / (1e6 if sys.platform == "darwin" else 1e3),
            "uptime_s": time.monotonic() - self._started,
        }
