"""The half of a model that learns: its memories, and the lessons that they hold."""

from collections.abc import Collection

import numpy as np

from agent_bridge.config import Config
from agent_bridge.model.forecast.foresight import Foresight
from agent_bridge.model.imagining import Onlooker
from agent_bridge.model.lessons import (
    Journal,
    checked_lessons,
    identities,
    is_exact,
    is_sequel,
    latest,
    without,
)
from agent_bridge.model.memory import Memory
from agent_bridge.model.records import LESSON, join
from agent_bridge.model.trained import Trained
from bg_core.search import NO_DEADLINE
from dribblecast_jit import Array


class Learner:
    """A model's *own* lessons came with its file, and stay. Later ones go into its `journal`,
    where the oldest gives way once there are `capacity` of a kind.
    """

    def __init__(self, config: Config, trained: Trained, lessons: Array) -> None:
        self.config, self.trained = config, trained
        self.experts, self.physics, self.seed = trained.experts, trained.physics, trained.seed
        self.about, self.seen = trained.about, trained.seen
        self.own_lessons = checked_lessons(lessons) if len(lessons) else lessons
        self._own = set(identities(lessons))
        self.learned = 0
        """How many actions the journal has been given."""
        self.forgotten = 0
        """How many of them were taken back."""
        self._foresight: Foresight | None = None
        self._start_anew()

    def _start_anew(self) -> None:
        self.journal = Journal(self.config.capacity)
        self.memories = tuple(Memory(e, self.config, self.physics, self.seed) for e in self.experts)
        self._onlooker, self._foresight = Onlooker(self.physics), None
        for row in np.flatnonzero(~is_sequel(self.own_lessons)):
            self._teach_action(self.own_lessons[row : row + 1], lasting=True)

    @property
    def nodes(self) -> int:
        """Nodes in the graphs that vote on the action."""
        return sum(len(memory.trained) + len(memory.live) for memory in self.memories)

    def foresight(self) -> Foresight | None:
        """The forecaster at work, if there is one. It learns the sequels so far on first use."""
        if self._foresight is None and self.trained.forecaster is not None:
            lessons = self.lessons()
            room = 2 * self.config.capacity + int(is_sequel(self.own_lessons).sum())
            self._foresight = Foresight(self.trained.forecaster, room)
            self._foresight.learn(lessons[is_sequel(lessons)])
        return self._foresight

    def lessons(self) -> Array:
        """Its own lessons, and then those of the journal."""
        return join(LESSON, [self.own_lessons, self.journal.lessons()])

    def _teach_action(self, lesson: Array, *, lasting: bool) -> None:
        exact = bool(is_exact(lesson)[0])
        group = None if lasting else "exact" if exact else "view"
        self.memories[0 if exact else -1].learn(lesson, group)
        if (
            exact
            and len(self.memories) > 1
            and (seen := self._onlooker.view_of(lesson)) is not None
        ):
            self.memories[-1].learn(seen, group)

    def learn_lesson(self, lesson: Array) -> bytes | None:
        """Learn an array of one lesson.

        It must come from a session or a checked file. Returns its identity, or None if it is exact
        and known already.
        """
        lesson = np.require(lesson, LESSON, ("C", "W")).reshape(1)
        (identity,), exact = identities(lesson), bool(is_exact(lesson)[0])
        if exact and (identity in self._own or identity in self.journal):
            return None
        if not (sequel := bool(is_sequel(lesson)[0])):
            self._teach_action(lesson, lasting=False)
            self.learned += 1
        elif self._foresight:
            self._foresight.learn(lesson)
        self.journal.add(lesson, identity, (exact, sequel))
        return identity

    def replay(self, lessons: Array) -> None:
        """Learn those of `lessons` that are not its own, as far as memory holds them."""
        new = latest(without(checked_lessons(lessons), self._own), self.config.capacity)
        for row in range(len(new)):
            self.learn_lesson(new[row : row + 1])

    def forget(self, unwanted: Collection[bytes]) -> None:
        """Be as if the journal's lessons with these identities had never been learned."""
        held, learned = self.journal.lessons(), self.learned
        kept = without(held, unwanted)
        self.forgotten += int((~is_sequel(held)).sum() - (~is_sequel(kept)).sum())
        self._start_anew()
        self.replay(kept)
        self.learned = learned

    def chance_of(self, lesson: Array) -> float:
        """The probability that it gives to the action of an array of one lesson."""
        lesson = np.require(lesson, LESSON, ("C", "W")).reshape(1)
        memory = self.memories[0 if is_exact(lesson)[0] else -1]
        memory.judge(lesson["track"], 1, NO_DEADLINE)
        return float(memory.answer[lesson["action"][0]])
