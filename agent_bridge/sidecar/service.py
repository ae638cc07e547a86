"""What the sidecar does with each request. It knows nothing of sockets."""

import math
import os
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from agent_bridge import __version__
from agent_bridge.model import Session
from agent_bridge.model.queries import KEYS
from agent_bridge.model.session import OUTCOMES
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.library import GENERAL, Library
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.opponents import Opponent
from agent_bridge.sidecar.profile import Profile
from agent_bridge.sidecar.protocol import Message, Request, RequestError
from agent_bridge.sidecar.roster import Roster
from agent_bridge.sidecar.tally import Tally
from bg_core.simd import clock_ns

if TYPE_CHECKING:
    from agent_bridge.cases.base import CaseBase

Job = Callable[[], Message]
"""Work that is done beside the predictions, and whose result is the reply."""

MAX_CLIENTS = 1024
_REPLY_RESERVE_MS = 0.15
_USABLE_SHARE = 0.8
_AUTOMATIC_SHARE = 1 / 30
"""For each part of an answer. Eleven players may have the same hard question at once."""
_OTHER_CLOCK_NS = 10 * 10**9
"""A request that claims to be older was stamped by another machine."""
_NEVER_NS = 10**15
_WARMING_UP = {
    "code": "warming_up",
    "message": "forecasts and advice are still being compiled; this happens once after installing",
}
_QUERY_KEYS = ("state", "exact", *KEYS)
_PREDICT_KEYS = (*_QUERY_KEYS, "restarts", "horizon", "scenarios")
_SEARCH_KEYS = ("count", "range", "radius", "growth", "within", "relative", "relax")


class _Client:
    __slots__ = ("answers", "asked", "opponent", "session", "team")

    def __init__(self, opponent: Opponent) -> None:
        self.session, self.opponent, self.team = Session(), opponent, ""
        self.answers: dict[int | None, tuple[int | None, str]] = {}
        """For each number, the cycle and the action of the last answer."""
        self.asked = 0


class Service:
    """Answers first, and leaves counting for `after_reply` and learning for `learn_pending`."""

    def __init__(
        self,
        library: Library,
        profile: Profile | None = None,
        cases: "CaseBase | None" = None,
        log: Log | None = None,
        *,
        synch: bool = False,
    ) -> None:
        """With `synch`, requests are those of a test run unless they say otherwise."""
        self.config = library.models[GENERAL].config
        self.tally, self.roster = Tally(), Roster(library, profile, log or Log())
        self._cases, self._synch, self._several = cases, synch, len(library.models) > 1
        self._warm = library.warm
        self._clients: dict[bytes, _Client] = {}
        self._latest = self.roster.nameless
        self._pending: dict[_Client, bool] = {}
        """The clients whose last state has yet to be taken in, and whether it may be learned."""
        self._answered: tuple[_Client, Request, Message, int, int] | None = None

    def handle(self, name: bytes, request: Request, received_ns: int) -> Message | Job:
        """The reply to a checked request of the client `name`, without `ok` and `id`; or the job
        that makes it.
        """
        op = request.op
        if op == "predict":
            return self._predict(name, request, received_ns)
        self.learn_pending()
        if op == "learn":
            return self._learn(self._client(name, request), request, received_ns)
        if op == "similar":
            return self._similar(request, received_ns)
        if op == "save":
            client = self._clients.get(name)
            return self.roster.save_job(client.opponent if client else self._latest)
        if op == "stats":
            return self.stats()
        about = {"version": __version__, "protocol": protocol.VERSION, "pid": os.getpid()}
        return about if self._warm.is_set() else {**about, "warming_up": True}

    def _client(self, name: bytes, request: Request) -> _Client:
        """The client, with its earlier requests taken in, and facing the team that it names."""
        client, synch = self._clients.get(name), self._in_synch(request)
        if client is None:
            if len(self._clients) >= MAX_CLIENTS:  # they vanish without a word
                del self._clients[min(self._clients, key=lambda key: self._clients[key].asked)]
            client = self._clients[name] = _Client(self.roster.nameless)
        if synch or client in self._pending:
            self.learn_pending()
        if (request.team or client.team) != client.team or client.opponent.retired:
            self.learn_pending()
            client.team = request.team or client.team
            alone = sum(other.opponent is client.opponent for other in self._clients.values()) == 1
            client.opponent = self.roster.meet(client.team, client.opponent if alone else None)
        if synch:
            self._warm.wait()
            client.opponent.get_ready()
        return client

    def _in_synch(self, request: Request) -> bool:
        return self._synch if request.synch is None else request.synch

    def _window(self, request: Request, received_ns: int) -> tuple[int, int]:
        """When a request's time began, and when it ends."""
        start = request.sent_ns or received_ns
        if not 0 <= received_ns - start < _OTHER_CLOCK_NS:
            start = received_ns
        if self._in_synch(request):
            return start, start + _NEVER_NS
        allowed = self.config.deadline_ms if request.deadline_ms is None else request.deadline_ms
        return start, start + int(allowed * 1e6)

    def _predict(self, name: bytes, request: Request, received_ns: int) -> Message:
        client, (start, due) = self._client(name, request), self._window(request, received_ns)
        model, session = client.opponent.model, client.session
        if received_ns > due:
            model.observe(session, **protocol.given(request, _QUERY_KEYS))
            self._settle(client, request, received_ns)
            self.tally.counts["shed"] += 1
            raise RequestError(
                "late", f"it arrived {(received_ns - due) / 1e6:.2f} ms past its deadline"
            )
        keys = protocol.given(request, _PREDICT_KEYS)
        too_soon = not self._warm.is_set() and _drop_extras(keys)
        share = _USABLE_SHARE
        if model.config.settle and not request.restarts:
            share = _AUTOMATIC_SHARE * (1 + ("horizon" in keys) + ("defender" in keys))
        budget_ms = ((due - received_ns) / 1e6 - _REPLY_RESERVE_MS) * share
        answer = model.predict(deadline_ms=budget_ms, session=session, **keys)
        reply = answer.as_dict()
        if request.cases:
            reply["cases"] = [case._asdict() for case in model.explain(request.cases)]
        if previous := session.previous_action:
            reply["previous_action"] = previous
        elif warning := session.warning:
            reply["warning"] = warning
        if too_soon:
            reply.setdefault("warning", _WARMING_UP)
        if self._several:
            reply["model"] = client.opponent.choice
        self._answered = client, request, reply, start, due
        return reply

    def after_reply(self) -> bool:
        """Count the prediction that was just sent, if any. Returns whether it was late."""
        if self._answered is None:
            return False
        now, counts = clock_ns(), self.tally.counts
        (client, request, reply, start, due), self._answered = self._answered, None
        self.tally.latencies_ns.append(now - start)
        counts["predictions"] += 1
        counts["late"] += now > due
        if request.cycle is not None:
            unum, cycle = request.unum, request.cycle
            if did := reply.get("previous_action"):
                counts["labelled"] += 1
                asked_in, foreseen = client.answers.get(unum, (None, None))
                if asked_in == cycle - 1:
                    counts["scored"] += 1
                    counts["wrong"] += foreseen != did
            client.answers[unum] = cycle, reply["action"]
        self._note(reply.get("warning"))
        self._settle(client, request, now)
        return now > due

    def _note(self, warning: dict[str, str] | None) -> None:
        if warning and warning["code"] not in self.tally.warnings:
            self.tally.warnings[warning["code"]] = warning["message"]
            self.roster.log.events.warning("client warned", **warning)

    def _settle(self, client: _Client, request: Request, now: int) -> bool:
        """Leave the client's last state for `learn_pending`. Returns whether it will be learned."""
        session, client.asked, self._latest = client.session, now, client.opponent
        self._note(session.warning)
        learn = client.opponent.model.config.enabled and request.learn is not False
        if not (session.unlearned and learn):
            cause = "learning_off" if session.unlearned else OUTCOMES[session.outcome]
            self.tally.not_learned[cause] += 1
        followed = learn and request.cycle is not None  # any such state may complete a sequel
        if session.unlearned or followed or (session.taught and session.warning):
            self._pending[client] = learn
        return bool(session.unlearned and learn)

    def learn_pending(self) -> None:
        """Learn what the requests so far have taught."""
        pending, self._pending = self._pending, {}
        self.roster.adopt_learners()
        for client, learn in pending.items():
            client.opponent.take_in(client.session, learn=learn)

    def _learn(self, client: _Client, request: Request, received_ns: int) -> Message:
        session, keys = client.session, (*_QUERY_KEYS, "action", "next_state")
        client.opponent.model.offer(session, **protocol.given(request, keys))
        learned = self._settle(client, request, received_ns)
        reply = {"learned": learned, "action": session.previous_action}
        return {**reply, "warning": session.warning} if session.warning else reply

    def _similar(self, request: Request, received_ns: int) -> Job:
        cases = self._cases
        if cases is None:
            raise RequestError(
                "unavailable", "this sidecar has no cases; start it with --cases FILE"
            )
        start, due = self._window(request, received_ns)
        frame = np.array([place or (math.nan, math.nan) for place in request.frame or ()], float)
        options = protocol.given(request, _SEARCH_KEYS)

        def search() -> Message:
            if clock_ns() > due:
                raise RequestError("late", "its deadline passed before its turn came")
            stop = start + int((due - start) * _USABLE_SHARE - _REPLY_RESERVE_MS * 1e6)
            return cases.describe(cases.query(frame, deadline_ns=stop, **options))

        return search

    def stats(self) -> Message:
        """Counters since the start, and the opponent of the latest request."""
        learning = self.roster.totals()
        not_learned = self.tally.not_learned + Counter(
            duplicate=learning["duplicate"], taken_back=learning["taken_back"]
        )
        return {
            **self.tally.summary(),
            "learned": learning["learned"] - learning["taken_back"],
            "not_learned": dict(not_learned),
            "nodes": self._latest.model.nodes,
            "clients": len(self._clients),
            **self._latest.describe(),
        }


def _drop_extras(keys: Message) -> bool:
    """Returns whether any was asked for."""
    horizon, defender = keys.pop("horizon", None), keys.pop("defender", None)
    if defender:
        keys.setdefault("observer", defender[:2])
    return bool(horizon or defender)
