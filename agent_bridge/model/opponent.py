"""The opponent model as Python code uses it: predict, and learn from what followed."""

import functools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from agent_bridge.config import MAX_RESTARTS, Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.advice.adviser import Counsel
from agent_bridge.model.batch import track_pieces
from agent_bridge.model.expert import Expert
from agent_bridge.model.forecast.sequels import Chronicle
from agent_bridge.model.learner import Learner
from agent_bridge.model.lessons import NO_LESSONS
from agent_bridge.model.prediction import Case, ExtendedPrediction, Prediction, unpack_answer
from agent_bridge.model.prior import rule_encoder, scaling_encoder
from agent_bridge.model.queries import IMPOSSIBLE, QueryWriter
from agent_bridge.model.records import ANSWER, QUERY, TRACK, blank
from agent_bridge.model.session import FIRST_FAULT, INVALID, Session, compiled_observe
from agent_bridge.model.trained import Trained
from bg_core.search import NO_DEADLINE
from bg_core.simd import clock_ns
from dribblecast_jit import Array
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS

State = Sequence[float] | Array
_SEARCH_NS, _RESERVE_NS = 0.95e6, 10_000
"""For each millisecond of a deadline, and less on top: for finishing, and for a brief stall."""
_TRAIN_AGAIN = "train it again, on top of the shipped model"
_NO_FORECAST = {
    "code": "no_forecast",
    "message": "this model cannot forecast, for it is of format 1, untrained, of the paper preset, "
    f"or was trained on rows without their sequels; {_TRAIN_AGAIN}",
}
_NO_ADVICE = {
    "code": "no_advice",
    "message": "this model gives no advice, for it is of format 1, untrained, of the paper preset, "
    f"or was trained afresh without duels; {_TRAIN_AGAIN}",
}


def _share_of(deadline_ns: int, parts: int) -> int:
    """When the first of several parts must end, if they share the time that is left."""
    if deadline_ns == NO_DEADLINE:
        return deadline_ns
    return deadline_ns - max(0, deadline_ns - clock_ns()) * (parts - 1) // parts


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
        super().__init__(config, trained, lessons)
        self._last = self.memories[0]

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
        return OpponentModel(config, self.trained, own)

    def copy(self, config: Config | None = None) -> "OpponentModel":
        """An independent model that knows all that this one does."""
        twin = self.twin(config)
        twin.replay(self.journal.lessons())
        return twin

    def warm_up(self) -> None:
        """Compile all kernels, or load them from the cache, so that no prediction has to."""
        for step in (*self.basic_steps(), *self.extra_steps()):
            step()

    def basic_steps(self) -> list[Callable[[], object]]:
        """The independent parts of `warm_up` that predicting and learning actions need."""
        return [
            *(memory.warm_up for memory in self.memories),
            compiled_observe,
            lambda: self._onlooker.watch,
            lambda: Chronicle().note(blank(TRACK), self.physics),
        ]

    def extra_steps(self) -> list[Callable[[], object]]:
        """Those that only forecasts and advice need."""
        return [
            lambda: (foresight := self.foresight()) and foresight.warm_up(),  # type: ignore[func-returns-value]
            lambda: self._counsel,
        ]

    @functools.cached_property
    def _counsel(self) -> Counsel | None:
        return self.trained.adviser and Counsel(self.trained.adviser, self.physics)

    def predict(
        self,
        state: State,
        exact: bool = False,
        *,
        restarts: int = 0,
        deadline_ms: float | None = None,
        session: Session | None = None,
        horizon: int | None = None,
        scenarios: int | None = None,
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
            if keys:
                keys["cycle"] = None
        self._writer.write(state, exact, keys)
        session.take_in(self._writer.query, self.physics)
        if session.outcome == INVALID:
            raise DribblecastError(IMPOSSIBLE)
        self._last = memory = self.memories[0 if exact else -1]
        defending = "defender" in keys and keys["defender"] is not None
        if horizon is None and not defending:
            memory.judge(session.track, restarts, deadline_ns)
            return Prediction(unpack_answer(memory.answer))

        parts = 1 + (horizon is not None) + defending
        memory.judge(session.track, restarts, _share_of(deadline_ns, parts))
        prediction = ExtendedPrediction(unpack_answer(memory.answer))
        extra: dict[str, Any] = {}
        prediction.extra = extra
        if horizon is not None and (foresight := self.foresight()):
            due = _share_of(deadline_ns, parts - 1)
            extra |= foresight.forecast(session.track, horizon, scenarios, restarts, due)
        elif horizon is not None:
            extra["warning"] = _NO_FORECAST
        if not defending:
            return prediction
        if not self._counsel:
            extra.setdefault("warning", _NO_ADVICE)
        elif advice := self._counsel.advise(session.track, deadline_ns):
            extra["advice"] = advice
        return prediction

    def observe(self, session: Session, state: State, exact: bool = False, **keys: Any) -> None:
        """Move a session on by one state without answering it."""
        self._writer.write(state, exact, keys)
        session.take_in(self._writer.query, self.physics)
        if session.outcome == INVALID:
            raise DribblecastError(IMPOSSIBLE)

    def explain(self, count: int = 5) -> list[Case]:
        """The stored cases behind the last answer, nearest first."""
        return [Case.of(*found) for found in self._last.nearest_cases(count)]

    def learn_from(self, session: Session, *, paths: bool = True) -> str | None:
        """Learn what the dribbler did ahead of the session's last state, if that is known and new.

        Call it after every state, for with `paths` it also learns what followed earlier ones.
        Once the session has a `warning`, what it taught before is forgotten again.
        """
        if session.outcome >= FIRST_FAULT:
            if session.taught:
                self.forget(set(session.taught))
            session.taught.clear()
            session.chronicle = None
            return None
        if paths and self.trained.forecaster and session.outcome != INVALID:
            session.chronicle = session.chronicle or Chronicle()
            for sequel in session.chronicle.note(session.track, self.physics)[:, None]:
                session.taught.extend(filter(None, [self.learn_lesson(sequel)]))
        unlearned, session.unlearned = session.unlearned, False
        if not unlearned or not (identity := self.learn_lesson(session.lesson)):
            return None
        session.taught.append(identity)
        return session.previous_action

    def offer(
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
            self.observe(Session(), state, **keys)  # checks the keys that the pair overrides
            self.observe(apart, state, **{**keys, "cycle": 0, "unum": 1, "kicked": False})
            self.observe(apart, next_state, **{**keys, "cycle": 1, "unum": 1})
        else:
            keys["cycle"] = None
            self.observe(apart, state, **keys)
            apart.label(ACTIONS.index(str(action)))
        session.outcome, session.unlearned = apart.outcome, apart.unlearned
        query = session.lesson["track"]["query"]
        query["cycle"], query["unum"] = math.nan, keys.get("unum") or math.nan

    def lesson_for(
        self, state: State, action: str | None = None, next_state: State | None = None, **keys: Any
    ) -> Array | None:
        """The lesson in one transition; None if he is not on the ball or his action is unclear."""
        self.offer(session := Session(), state, action, next_state, **keys)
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
        if getattr(queries, "dtype", None) != QUERY or queries.ndim != 1:
            raise DribblecastError("give queries from make_queries")
        if not 0 <= restarts <= MAX_RESTARTS or threads < 1:
            raise DribblecastError(f"give restarts up to {MAX_RESTARTS:,}, and at least one thread")
        if queries["exact"].any() != queries["exact"].all() and len(queries):
            raise DribblecastError("states must be all exact or all viewed")
        memory = self.memories[0 if queries["exact"].any() else -1]
        answers = np.empty(len(queries), ANSWER)
        with ThreadPoolExecutor(threads) as pool:
            for rows, tracks in track_pieces(queries, self.physics, checked=True):
                parts = np.array_split(tracks, threads), np.array_split(answers[rows], threads)
                list(pool.map(memory.judge_many, parts[0], [restarts] * threads, parts[1]))
        return answers.view(np.float64).reshape(len(queries), ANSWER.itemsize // 8)
