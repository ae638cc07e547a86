"""The opponents that a sidecar has met, and the saving of their lessons."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from agent_bridge.sidecar.library import Library
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.opponents import Opponent, Resources
from agent_bridge.sidecar.profile import Profile, team_key
from agent_bridge.sidecar.protocol import Message, RequestError

MAX_OPPONENTS = 8
_START_PATIENCE_S = 0.1
"""A longer profile is replayed while the sidecar already answers."""


class Roster:
    """One opponent for each name, and a nameless one. The one met longest ago makes room."""

    def __init__(self, library: Library, profile: Profile | None, log: Log) -> None:
        self.log, self.disk = log, ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        self._resources = Resources(library, profile, self.disk, threading.Event(), log, Counter())
        self._opponents = {"": Opponent("", self._resources, strict=True)}
        self.nameless.get_ready(_START_PATIENCE_S)

    @property
    def nameless(self) -> Opponent:
        """The opponent of all clients who name none."""
        return self._opponents[""]

    def meet(self, team: str, left: Opponent | None) -> Opponent:
        """The opponent of that name. `left` is one whom no client faces any longer.

        If that was the nameless one, it was this team all along, and its lessons go with it.
        """
        name = team_key(team)
        if name in self._opponents:
            self._opponents[name] = self._opponents.pop(name)
        elif left is self.nameless and left.has_lessons:
            left.retired, self._opponents[name] = True, Opponent(name, self._resources, left)
            self._opponents[""] = Opponent("", self._resources)
        else:
            self._opponents[name] = Opponent(name, self._resources)
        if len(self._opponents) > 1 + MAX_OPPONENTS:
            oldest = self._opponents.pop(next(filter(None, self._opponents)))
            oldest.get_ready()
            oldest.retired = True
            if oldest.unsaved:
                self.disk.submit(self._logged, oldest.save_job())
        return self._opponents[name]

    def _logged(self, save: Callable[[], Message]) -> None:
        try:
            save()
        except RequestError as error:
            self.log.now_and_then("save failed", message=str(error))

    def adopt_learners(self) -> None:
        """Put those to use that have become ready."""
        for opponent in self._opponents.values():
            opponent.get_ready(0)

    def totals(self) -> Counter[str]:
        """The counts of `Resources`, once every learner is ready."""
        for opponent in self._opponents.values():
            opponent.get_ready()
        return self._resources.counts

    def save_job(self, wanted: Opponent) -> Callable[[], Message]:
        """The job that saves all new lessons, and replies with the file of `wanted`."""
        wanted = self._opponents.get(wanted.team, self.nameless)
        others = [o.save_job() for o in self._opponents.values() if o.unsaved and o is not wanted]
        last = wanted.save_job()

        def save() -> Message:
            for job in others:
                self._logged(job)
            return last()

        return save

    def save_soon(self) -> None:
        """Have new lessons saved, without waiting for anything."""
        if self._saving is None or self._saving.done():
            for opponent in self._opponents.values():
                if opponent.unsaved and not opponent.preparing:
                    self._saving = self.disk.submit(self._logged, opponent.save_job())

    def close(self) -> None:
        """Save what is left. Raises `RequestError` if that fails."""
        self.totals()
        self.disk.shutdown()
        jobs = [o.save_job() for o in self._opponents.values() if o.unsaved]
        for job in jobs[:-1]:
            self._logged(job)
        if jobs:
            jobs[-1]()
