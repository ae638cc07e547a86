"""The half of a model that learns: its memories, and the lessons that they hold."""

from collections.abc import Collection

import numpy as np

from agent_bridge.config import Config
from agent_bridge.model.lessons import Journal, identities, is_exact, latest, without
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
        self.own_lessons = lessons
        self._own = set(identities(lessons))
        self.learned = 0
        """How many lessons the journal has been given."""
        self.forgotten = 0
        """How many of them were taken back."""
        self.last_identity = b""
        """That of the last of them."""
        self._start_anew()

    def _start_anew(self) -> None:
        self.journal = Journal(self.config.capacity)
        self.memories = tuple(Memory(e, self.config, self.physics, self.seed) for e in self.experts)
        for row in range(len(self.own_lessons)):
            self._teach(self.own_lessons[row : row + 1], lasting=True)

    @property
    def nodes(self) -> int:
        """Nodes in all graphs."""
        return sum(len(memory.trained) + len(memory.live) for memory in self.memories)

    def lessons(self) -> Array:
        """Its own lessons, and then those of the journal."""
        return join(LESSON, [self.own_lessons, self.journal.lessons()])

    def warm_up(self) -> None:
        """Compile the kernels, or load them from the cache."""
        for memory in self.memories:
            memory.warm_up()

    def _memory_for(self, exact: bool) -> Memory:
        memory = self.memories[0 if exact else -1]
        memory.warm_up()
        return memory

    def _teach(self, lesson: Array, *, lasting: bool) -> None:
        exact = bool(is_exact(lesson)[0])
        self._memory_for(exact).learn(lesson, None if lasting else "exact" if exact else "view")

    def learn_lesson(self, lesson: Array) -> bool:
        """Learn an array of one lesson. Returns False for an exact one that is known already."""
        lesson = np.require(lesson, LESSON, "CW").reshape(1)
        (identity,), exact = identities(lesson), bool(is_exact(lesson)[0])
        if exact and (identity in self._own or identity in self.journal):
            return False
        self._teach(lesson, lasting=False)
        self.journal.add(lesson, identity, exact)
        self.learned, self.last_identity = self.learned + 1, identity
        return True

    def replay(self, lessons: Array) -> None:
        """Learn those of `lessons` that are not its own, as far as memory holds them."""
        new = latest(without(lessons, self._own), self.config.capacity, self.config.capacity)
        for row in range(len(new)):
            self.learn_lesson(new[row : row + 1])

    def forget(self, unwanted: Collection[bytes]) -> None:
        """Be as if the journal's lessons with these identities had never been learned."""
        kept, learned = without(self.journal.lessons(), unwanted), self.learned
        self.forgotten += len(self.journal) - len(kept)
        self._start_anew()
        self.replay(kept)
        self.learned = learned

    def chance_of(self, lesson: Array) -> float:
        """The probability that it gives to the action of an array of one lesson."""
        lesson = np.require(lesson, LESSON, "CW").reshape(1)
        memory = self._memory_for(bool(is_exact(lesson)[0]))
        memory.judge(lesson["track"], 1, NO_DEADLINE)
        return float(memory.answer[lesson["action"][0]])
