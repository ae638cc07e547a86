"""The opponent model as Python code uses it: predict, and learn from what followed."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from agent_bridge.config import MAX_RESTARTS, Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.advice.adviser import Counsel
from agent_bridge.model.batch import track_pieces
from agent_bridge.model.expert import Expert
from agent_bridge.model.learner import Learner
from agent_bridge.model.lessons import NO_LESSONS
from agent_bridge.model.prediction import Case, ExtendedPrediction, Prediction, unpack_answer
from agent_bridge.model.prior import rule_encoder, scaling_encoder
from agent_bridge.model.queries import IMPOSSIBLE, QueryWriter
from agent_bridge.model.records import ANSWER, QUERY
from agent_bridge.model.session import FIRST_FAULT, INVALID, NO_CYCLE, Session, observe
from agent_bridge.model.trained import Trained
from bg_core.search import NO_DEADLINE
from bg_core.simd import clock_ns
from dribblecast_jit import Array, entry_point
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS

State = Sequence[float] | Array
_SEARCH_NS, _RESERVE_NS = 0.95e6, 10_000
"""For each millisecond of a deadline, and less on top: for finishing, and for a brief stall."""
_NO_ADVICE = {
    "code": "no_advice",
    "message": "this model gives no advice, for it is of format 1, untrained, or was trained "
    "afresh without duels; train it again, on top of the shipped model",
}


class OpponentModel(Learner):
    """Predicts a dribbler's next action, and learns online. `train` and `load_model` make one.

    It is not thread-safe, though `predict_many` uses threads by itself.

    >>> model = OpponentModel.untrained()
    >>> state = [10, 5, 8, 5, -0.35, 0, -0.6, 0, 180]
    >>> model.predict(state, exact=True).action
    'dash'
    >>> model.learn(state, "turn", exact=True)
    'turn'
    >>> answer = model.predict(state, exact=True)
    >>> model.explain(1)[0].action
    'turn'
    """

    def __init__(self, config: Config, trained: Trained, lessons: Array = NO_LESSONS) -> None:
        self._writer, self._alone = QueryWriter(), Session()
        self._observe: Any = None
        self._last_exact = True
        self._counsel: Counsel | None = None
        super().__init__(config, trained, lessons)

    @classmethod
    def untrained(cls, config: Config | None = None) -> "OpponentModel":
        """A model that answers by a simple rule until it has learned better."""
        config = config or load_config()
        encoders = [scaling_encoder()] if config.features == "raw" else [rule_encoder()] * 2
        experts = tuple(Expert.without_cases(encoder, config) for encoder in encoders)
        return cls(config, Trained(experts, make_physics()))

    def twin(self, config: Config | None = None, lessons: Array | None = None) -> "OpponentModel":
        """A model that shares this one's training, and has not learned its journal.

        `config` changes how it is served, and `lessons` take the place of its own.
        """
        config = self.config.served_as(config) if config else self.config
        own = self.own_lessons if lessons is None else lessons
        twin = OpponentModel(config, self.trained, own)
        if self._observe is not None:  # the kernels are loaded already, so this is quick
            Learner.warm_up(twin)
            twin._observe = self._observe
        return twin

    def copy(self, config: Config | None = None) -> "OpponentModel":
        """An independent model that knows all that this one does."""
        twin = self.twin(config)
        twin.replay(self.journal.lessons())
        return twin

    def warm_up(self, *, extras: bool = True) -> None:
        """Compile the kernels, or load them from the cache; `extras` are forecast and advice.

        Otherwise the first prediction that needs them does this.
        """
        super().warm_up()
        alone = self._alone
        arrays = alone.players, alone.signs, self.physics, alone.track, alone.lesson
        self._observe = entry_point(observe, self._writer.query, *arrays)
        if extras and self.trained.adviser:
            self._counsel = Counsel(self.trained.adviser, self.physics)

    def predict(
        self,
        state: State,
        exact: bool = False,
        *,
        restarts: int = 0,
        deadline_ms: float | None = None,
        session: Session | None = None,
        **keys: Any,
    ) -> Prediction:
        """Answer one state. The arguments are those of the wire protocol; restarts 0 is automatic.

        `keys` are `cycle`, `unum`, `ages`, `observer`, `kicked`, `reach`, `teammates`, `opponents`,
        `defender` and `defender_type`. With a `session`, `cycle` and `unum`, the dribbler's recent
        actions count too, and `learn_from` can then learn the last of them.
        """
        deadline_ns = NO_DEADLINE
        if deadline_ms is not None:
            deadline_ns = clock_ns() + int(deadline_ms * _SEARCH_NS) - _RESERVE_NS
        if not 0 <= restarts <= MAX_RESTARTS:
            raise DribblecastError(f"restarts must be from 1 to {MAX_RESTARTS:,}, or 0")
        if session is None:
            session = self._alone
            keys.pop("cycle", None)
        self._take_in(session, state, exact, keys)
        self._last_exact = exact
        memory = self.memories[0 if exact else -1]
        if not keys or keys.get("defender") is None:
            memory.judge(session.track, restarts, deadline_ns)
            return Prediction(unpack_answer(memory.answer))
        extra = self._advice(session.track, deadline_ns)
        memory.judge(session.track, restarts, deadline_ns)
        prediction = ExtendedPrediction(unpack_answer(memory.answer))
        prediction.extra = extra
        return prediction

    def _advice(self, track: Array, deadline_ns: int) -> dict[str, Any]:
        if self.trained.adviser is None:
            return {"warning": _NO_ADVICE}
        self._counsel = self._counsel or Counsel(self.trained.adviser, self.physics)
        advice = self._counsel.advise(track[0], deadline_ns)
        return {"advice": advice} if advice else {}

    def observe(self, session: Session, state: State, exact: bool = False, **keys: Any) -> None:
        """Move a session on by one state without answering it."""
        self._take_in(session, state, exact, keys)

    def _take_in(
        self, session: Session, state: State, exact: bool, keys: Mapping[str, Any]
    ) -> None:
        self._writer.write(state, exact, keys)
        if self._observe is None:
            self.warm_up(extras=False)
        session.outcome = outcome = self._observe(
            self._writer.query, session.players, session.signs, self.physics, session.track,
            session.lesson,
        )  # fmt: skip
        session.unlearned = 0 <= outcome < NO_CYCLE
        if outcome == INVALID:
            raise DribblecastError(IMPOSSIBLE)

    def explain(self, count: int = 5) -> list[Case]:
        """The stored cases behind the last answer, nearest first."""
        memory = self.memories[0 if self._last_exact else -1]
        return [Case.of(*found) for found in memory.nearest_cases(count)]

    def learn_from(self, session: Session) -> str | None:
        """Learn what the dribbler did ahead of the session's last state, if that is known and new.

        Once the session has a `warning`, what it taught before is forgotten again.
        """
        if session.outcome >= FIRST_FAULT and session.taught:
            self.forget(set(session.taught))
            session.taught.clear()
        unlearned, session.unlearned = session.unlearned, False
        if not unlearned or not self.learn_lesson(session.lesson):
            return None
        session.taught.append(self.last_identity)
        return session.previous_action

    def show(
        self,
        session: Session,
        state: State,
        action: str | None = None,
        next_state: State | None = None,
        **keys: Any,
    ) -> None:
        """Give a session one transition that stands apart from its stream, for `learn_from`."""
        if (action is None) == (next_state is None) or action not in (None, *ACTIONS):
            raise DribblecastError(
                f"give either next_state or an action out of {', '.join(ACTIONS)}"
            )
        apart = Session()
        apart.signs, apart.lesson = session.signs, session.lesson
        if next_state is not None:
            self.observe(apart, state, **{**keys, "cycle": 0, "unum": 1, "kicked": False})
            self.observe(apart, next_state, **{**keys, "cycle": 1, "unum": 1})
        else:
            self.observe(apart, state, **{**keys, "cycle": None})
            apart.label(ACTIONS.index(str(action)))
        session.outcome, session.unlearned = apart.outcome, apart.unlearned
        query = session.lesson["track"]["query"]
        query["cycle"], query["unum"] = math.nan, keys.get("unum") or math.nan

    def lesson_for(
        self, state: State, action: str | None = None, next_state: State | None = None, **keys: Any
    ) -> Array | None:
        """The lesson in one transition; None if he is not on the ball or his action is unclear."""
        self.show(session := Session(), state, action, next_state, **keys)
        return session.lesson if session.unlearned else None

    def learn(
        self, state: State, action: str | None = None, next_state: State | None = None, **keys: Any
    ) -> str | None:
        """Learn one transition, given its action or its next state. Returns the action."""
        lesson = self.lesson_for(state, action, next_state, **keys)
        if lesson is None:
            return None
        self.learn_lesson(lesson)
        return ACTIONS[lesson["action"][0]]

    def predict_many(self, queries: Array, restarts: int = 0, threads: int = 1) -> Array:
        """Answer a stream from `make_queries`, without learning: a `Prediction` a row."""
        if getattr(queries, "dtype", None) != QUERY or not 0 <= restarts <= MAX_RESTARTS:
            raise DribblecastError("give queries from make_queries, and valid restarts")
        if queries["exact"].any() != queries["exact"].all() and len(queries):
            raise DribblecastError("states must be all exact or all viewed")
        memory = self.memories[0 if queries["exact"].any() else -1]
        answers = np.empty(len(queries), ANSWER)
        with ThreadPoolExecutor(threads) as pool:
            for rows, tracks in track_pieces(queries, self.physics, checked=True):
                parts = np.array_split(tracks, threads), np.array_split(answers[rows], threads)
                list(pool.map(memory.judge_many, parts[0], [restarts] * threads, parts[1]))
        return answers.view(np.float64).reshape(len(queries), ANSWER.itemsize // 8)
