"""What a sidecar knows of one opposing team: the model for it, and the lessons on it."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Collection
from concurrent.futures import Executor, Future, wait
from typing import Any, NamedTuple

from agent_bridge.model import OpponentModel, Session
from agent_bridge.model.lessons import (
    NO_LESSONS,
    identities,
    is_sequel,
    latest,
    lessons_in,
    without,
)
from agent_bridge.model.records import LESSON, join
from agent_bridge.sidecar.library import GENERAL, Fit, Library
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.profile import LessonFile, Profile
from agent_bridge.sidecar.protocol import Message, RequestError
from dribblecast_jit import Array
from logparse.errors import LogError

_LESSONS_AT_A_TIME = 8
_PAUSE_S = 0.001
"""Between them. Eleven sidecars replay at the same moment, while their players ask."""


class Resources(NamedTuple):
    """What all of a sidecar's opponents draw on."""

    library: Library
    profile: Profile | None
    disk: Executor
    """One thread, so that files are read and written in order."""
    hurry: threading.Event
    """Set while the server waits for that thread."""
    log: Log
    counts: Counter[str]
    """Lessons that were `learned`, a `duplicate`, or `taken_back`."""


class _Past(NamedTuple):
    """What was learned on an opponent before its model or its file changed."""

    journal: list[Any]
    file: LessonFile | None
    unwanted: Collection[bytes]
    """The identities of lessons that are taken back."""


class Opponent:
    """Its learner is made on another thread. Until then the library's own model answers."""

    def __init__(
        self,
        team: str,
        resources: Resources,
        earlier: "Opponent | None" = None,
        *,
        strict: bool = False,
    ) -> None:
        """`team` is empty if unknown. `earlier` is the same opponent, before he was named.

        With `strict`, a damaged file raises. Else it is logged, and never written to.
        """
        self.team, self._resources = team, resources
        if earlier and earlier._changes:
            earlier.get_ready()
        named = resources.library.named(team)
        self._fit = None
        if not named and len(resources.library.models) > 1:
            self._fit = (earlier and earlier._fit) or Fit(resources.library)
        self.retired = False
        """Whether another has taken its place."""
        self._changes: int = earlier._changes if earlier else 0
        self._saved = 0
        self._waiting: deque[tuple[Session, Array]] = earlier._waiting if earlier else deque()
        choice = named or (earlier.choice if earlier else GENERAL)
        self._begin(choice, earlier._past() if earlier else None, strict)
        if team:
            resources.log.events.info("opponent", **self.describe())

    def _past(self, unwanted: Collection[bytes] = ()) -> _Past:
        return _Past(self.model.journal.snapshot(), self.file, unwanted)

    def _begin(self, choice: str, past: _Past | None, strict: bool = False) -> None:
        """Have a new learner made."""
        library, profile = self._resources.library, self._resources.profile
        self.choice: str = choice
        """The name of its model in the library."""
        self.model: OpponentModel = library.models[choice]
        self.file: LessonFile | None = None
        if profile:
            path = profile.path_for(self.team, None if choice == GENERAL else choice)
            same = past and past.file and past.file.path == path
            self.file = past.file if past and same else LessonFile(path)
            self._saved = self._saved if same else 0
        self._unreadable: Exception | None = None
        if self.file and strict:
            self.file.load()
        self.preparing: Future[OpponentModel] | None = self._resources.disk.submit(
            self._prepare, choice, self.file, past
        )

    def _prepare(self, choice: str, file: LessonFile | None, past: _Past | None) -> OpponentModel:
        lessons = lessons_in(past.journal) if past else NO_LESSONS
        if past and past.unwanted:
            held, lessons = (~is_sequel(lessons)).sum(), without(lessons, past.unwanted)
            self._resources.counts["taken_back"] += int(held - (~is_sequel(lessons)).sum())
        if file and not (past and file is past.file):
            try:
                file.load()
            except (LogError, OSError) as error:
                self._unreadable = error
            if past and past.file:
                lessons = without(lessons, set(identities(past.file.stored)))
                try:
                    past.file.restore()
                except OSError as error:
                    self._resources.log.now_and_then("save failed", message=str(error))
            lessons = join(LESSON, [file.stored, lessons])
        learner = self._resources.library.learner(choice)
        capacity, own = learner.config.capacity, set(identities(learner.own_lessons))
        lessons = latest(without(lessons, own), capacity)
        for row in range(len(lessons)):
            learner.learn_lesson(lessons[row : row + 1])
            if (row + 1) % _LESSONS_AT_A_TIME == 0:
                self._resources.hurry.wait(_PAUSE_S)
        return learner

    def get_ready(self, patience_s: float | None = None) -> None:
        """Wait for the learner, for as long as it takes or for `patience_s`; then put it to use."""
        if self.preparing is None:
            return
        if patience_s != 0:
            self._resources.hurry.set()
            wait([self.preparing], patience_s)
            self._resources.hurry.clear()
        if self.preparing.done():
            self.model, self.preparing = self.preparing.result(), None
            if self._unreadable:
                self._resources.log.events.warning(
                    "lessons not loaded", message=str(self._unreadable)
                )
            while self._waiting:
                session, lesson = self._waiting.popleft()
                if not session.warning:
                    self._count(bool(identity := self.model.learn_lesson(lesson)))
                    session.taught.extend(filter(None, [identity]))

    def take_in(self, session: Session, *, learn: bool) -> None:
        """Weigh the step ahead of the session's last state, and with `learn`, learn it."""
        offered = session.unlearned
        if offered and self._fit:
            self._fit.add(session.lesson)
        session.unlearned = offered and learn
        if self.preparing:
            if session.unlearned:
                self._waiting.append((session, session.lesson.copy()))
            session.unlearned = False
            return
        if session.taught and session.warning:
            self._changes += 1
            self._begin(self.choice, self._past(set(session.taught)))
            session.taught.clear()
            session.chronicle = None
            return
        action = self.model.learn_from(session, paths=learn)
        if offered and learn:
            self._count(action is not None)
        if self._fit and (best := self._fit.best(self.choice)) != self.choice:
            self._begin(best, self._past())
            self._resources.log.events.info("opponent", **self.describe())

    def _count(self, learned: bool) -> bool:
        self._resources.counts["learned" if learned else "duplicate"] += 1
        self._changes += learned
        return learned

    @property
    def has_lessons(self) -> bool:
        """Whether this sidecar has been taught anything on it."""
        return bool(self._changes or self._waiting)

    @property
    def unsaved(self) -> bool:
        """Whether its file lacks something that was learned."""
        return self.file is not None and self._changes > self._saved

    def save_job(self) -> Callable[[], Message]:
        """Take a snapshot of the lessons now, for writing on the disk's thread."""
        self.get_ready()
        file, journal = self.file, self.model.journal.snapshot()
        changes, capacity = self._changes, self.model.config.capacity
        if file is None:
            raise RequestError(
                "unavailable", "this sidecar keeps nothing; start it with --profile NAME"
            )

        def save() -> Message:
            try:
                held = file.save(lessons_in(journal), capacity)
            except (OSError, LogError) as error:
                cause = getattr(error, "strerror", None) or error
                raise RequestError("save_failed", f"{file.path}: {cause}") from error
            if file is self.file:
                self._saved = changes
            return {"path": str(file.path), "lessons": held}

        return save

    def describe(self) -> Message:
        """Who it is, and which model answers for it."""
        by = "fit" if self._fit else "name" if self.choice != GENERAL else "default"
        return {"team": self.team or None, "model": self.choice, "chosen_by": by}
