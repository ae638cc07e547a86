"""The opponent model as Python code uses it: predict, and learn from what followed."""

import math
import struct
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.config import MAX_RESTARTS, Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model import answer as a
from agent_bridge.model import observe as o
from agent_bridge.model.expert import Expert
from agent_bridge.model.lessons import as_lessons
from agent_bridge.model.prior import rule_encoder, scaling_encoder
from agent_bridge.model.query import CYCLE, EXACT, OBSERVER_X, QUERY_SIZE
from agent_bridge.model.track import SCRATCH, new_track
from bg_core.search import NO_DEADLINE
from bg_core.simd import clock_ns
from dribblecast_jit import Array, entry_point
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS, AGES, UNKNOWN

_SEARCH_NS, _RESERVE_NS = 0.95e6, 10_000
"""For each millisecond of a deadline, and less on top: for finishing, and for a brief stall."""
_NAN, _NDARRAY = math.nan, np.ndarray  # numpy's attributes are slow to look up
_NO_OBSERVER, _NO_AGES = (_NAN,) * 2, (_NAN,) * AGES
_pack_state: Any = struct.Struct(f"{EXACT}d").pack_into
_pack_stream: Any = struct.Struct(f"{OBSERVER_X - EXACT}d").pack_into
_pack_sighting: Any = struct.Struct(f"{QUERY_SIZE - OBSERVER_X}d").pack_into
_STREAM_AT, _SIGHTING_AT = 8 * EXACT, 8 * OBSERVER_X
_unpack_answer: Any = struct.Struct(f"{a.ANSWER_SIZE}d").unpack_from
_ACTION_NAMES = {float(number): name for number, name in enumerate(ACTIONS)}
_IMPOSSIBLE = (
    f"impossible state: positions must lie within {o.OFF_PITCH:g} m of the pitch, velocities "
    f"within {o.MAX_SPEED:g} and the body angle within {o.MAX_ANGLE:g}; no age is negative"
)


class Prediction(tuple[float, ...]):
    """What the dribbler will do next, in the frame of the query."""

    __slots__ = ()

    @property
    def action(self) -> str:
        """ "kick", "dash" or "turn"."""
        return _ACTION_NAMES[self[a.CHOICE]]

    @property
    def probs(self) -> dict[str, float]:
        """Each action's probability."""
        return {"kick": self[0], "dash": self[1], "turn": self[2]}

    @property
    def restarts(self) -> int:
        """The r_a that was reached."""
        return int(self[a.RESTARTS])

    @property
    def dribbling(self) -> bool:
        """Whether the state looks like a player on the ball."""
        return self[a.DRIBBLING] != 0

    @property
    def params(self) -> dict[str, float]:
        """The action's power and direction, or its moment."""
        return named_parameters(int(self[a.CHOICE]), self[a.POWER], self[a.ANGLE])

    @property
    def next_player(self) -> tuple[float, ...]:
        """Where the action takes the dribbler."""
        return self[a.NEXT_PLAYER : a.NEXT_BALL]

    @property
    def next_ball(self) -> tuple[float, ...]:
        """Where the action takes the ball."""
        return self[a.NEXT_BALL :]

    def as_dict(self) -> dict[str, Any]:
        """Everything, as the sidecar replies it."""
        kick, dash, turn, choice, restarts, dribbling, power, angle, px, py, bx, by = self
        return {
            "action": ACTIONS[int(choice)],
            "probs": {"kick": kick, "dash": dash, "turn": turn},
            "restarts": int(restarts),
            "dribbling": dribbling != 0,
            "params": named_parameters(int(choice), power, angle),
            "next_player": (px, py),
            "next_ball": (bx, by),
        }

    def __repr__(self) -> str:
        return f"Prediction({self.action}, {max(self[:3]):.3f}, {self.params})"


def named_parameters(action: int, power: float, angle: float) -> dict[str, float]:
    """Parameters under the names that the simulator's commands give them."""
    return {"moment": angle} if ACTIONS[action] == "turn" else {"power": power, "direction": angle}


class Case(NamedTuple):
    """A stored transition that is near a query."""

    distance: float
    learned: bool
    """Whether it was learned online, not in training."""
    state: list[float]
    action: str
    params: dict[str, float]


class Session:
    """One client's recent states."""

    __slots__ = ("label", "lesson", "track")

    def __init__(self) -> None:
        self.track = new_track()
        self.lesson = np.zeros(o.LESSON_SIZE)
        self.label = UNKNOWN
        """What the dribbler did ahead of the last query, until that is learned."""


class OpponentModel:
    """One expert for exact states and one for views; with raw features, one for both.

    It is not thread-safe, though `predict_many` uses threads by itself.
    """

    def __init__(
        self,
        config: Config,
        experts: Sequence[Expert],
        seed: int = 0,
        about: Mapping[str, Any] = {},
    ) -> None:
        self.config = config
        self.seed = seed
        self.about = dict(about)
        """What it was trained on."""
        self.experts = tuple(experts)
        self.physics = experts[0].physics
        self.journal: deque[bytes] = deque(maxlen=config.capacity)
        """The most recent lessons."""
        self.learned = 0
        self._by_exactness = (experts[-1], experts[0])
        self._last = experts[0]
        self._query = np.zeros(QUERY_SIZE)
        self._state, self._unsighted = self._query[:EXACT], False
        self._alone = Session()
        self._observe: Any = None

    @classmethod
    def untrained(cls, config: Config | None = None) -> "OpponentModel":
        """A model that answers by a simple rule until it has learned better."""
        config, physics = config or load_config(), make_physics()
        encoders = [scaling_encoder()] if config.features == "raw" else [rule_encoder()] * 2
        return cls(config, [Expert(config, encoder, physics, 0) for encoder in encoders])

    @property
    def nodes(self) -> int:
        """Nodes in all graphs."""
        return sum(len(expert.trained) + len(expert.live) for expert in self.experts)

    def warm_up(self) -> None:
        """Compile the kernels, or load them from the cache. The first prediction does this too."""

        def compile_observe() -> Any:
            return entry_point(o.observe, self._query, self._query, self._query, self.physics)

        for expert in self.experts:
            expert.compile_perception()
            expert.compile_graphs()
        self._observe = compile_observe()

    def copy(self, config: Config | None = None, lessons: Array | None = None) -> "OpponentModel":
        """An independent model with the same training; and the same settings and lessons, if
        not given.
        """
        config = self.config.served_as(config or self.config)
        experts = [
            Expert.restore(config, expert.export(), self.physics, self.seed)
            for expert in self.experts
        ]
        twin = OpponentModel(config, experts, self.seed, self.about)
        twin.replay(as_lessons(self.journal) if lessons is None else lessons)
        return twin

    def predict(
        self,
        state: Sequence[float] | Array,
        exact: bool = False,
        *,
        restarts: int = 0,
        deadline_ms: float | None = None,
        session: Session | None = None,
        cycle: float = _NAN,
        unum: float = _NAN,
        ages: Sequence[float] = _NO_AGES,
        observer: Sequence[float] = _NO_OBSERVER,
        kicked: bool = False,
    ) -> Prediction:
        """Answer one state. The arguments are those of the wire protocol; restarts 0 is automatic.

        With a `session`, `cycle` and `unum`, the dribbler's recent actions count too, and
        `learn_from` can then learn the last of them.
        """
        deadline_ns = NO_DEADLINE
        if deadline_ms is not None:
            deadline_ns = clock_ns() + int(deadline_ms * _SEARCH_NS) - _RESERVE_NS
        if not 0 <= restarts <= MAX_RESTARTS:
            raise DribblecastError(f"restarts must be from 1 to {MAX_RESTARTS:,}, or 0")
        if session is None:
            session, cycle = self._alone, _NAN
        self.observe(session, state, exact, cycle, unum, ages, observer, kicked)
        expert = self._last = self._by_exactness[1 if exact else 0]
        expert.judge(session.track, restarts, deadline_ns)
        return Prediction(_unpack_answer(expert.answer))

    def observe(
        self,
        session: Session,
        state: Sequence[float] | Array,
        exact: bool = False,
        cycle: float = _NAN,
        unum: float = _NAN,
        ages: Sequence[float] = _NO_AGES,
        observer: Sequence[float] = _NO_OBSERVER,
        kicked: bool = False,
    ) -> None:
        """Move a session on by one state without answering it."""
        query, unsighted = self._query, ages is _NO_AGES and observer is _NO_OBSERVER
        try:
            if type(state) is _NDARRAY and len(state) == EXACT:
                self._state[...] = state
            else:
                _pack_state(query, 0, *state)
            _pack_stream(query, _STREAM_AT, bool(exact), kicked, cycle, unum)
            if not (unsighted and self._unsighted):
                self._unsighted = False
                _pack_sighting(query, _SIGHTING_AT, *observer, *ages)
                self._unsighted = unsighted
        except (struct.error, TypeError, ValueError, OverflowError):
            raise DribblecastError("state takes 9 numbers, ages 6 and observer 2") from None
        if self._observe is None:
            self.warm_up()
        label = self._observe(query, session.track, session.lesson, self.physics)
        if label == o.INVALID:
            session.label = UNKNOWN
            raise DribblecastError(_IMPOSSIBLE)
        session.label = label

    def explain(self, count: int = 5) -> list[Case]:
        """The stored cases behind the last answer, nearest first."""
        return [
            Case(gap, learned, case[:EXACT], ACTIONS[int(case[EXACT])], _known(*case[EXACT:]))
            for gap, learned, case in self._last.nearest_cases(count)
        ]

    def learn_from(self, session: Session) -> str | None:
        """Learn what the dribbler did ahead of the session's last state, if that is known."""
        label, session.label = session.label, UNKNOWN
        if label == UNKNOWN:
            return None
        self.learn_lesson(session.lesson)
        return ACTIONS[label]

    def lesson_for(
        self,
        state: Sequence[float] | Array,
        action: str | None = None,
        next_state: Sequence[float] | Array | None = None,
        **view: Any,
    ) -> Array | None:
        """The lesson in one transition; None if he is not on the ball or his action is unclear."""
        if (action is None) == (next_state is None) or action not in (None, *ACTIONS):
            raise DribblecastError(
                f"give either next_state or an action out of {', '.join(ACTIONS)}"
            )
        session = Session()
        if next_state is not None:
            self.observe(session, state, **{**view, "cycle": 0, "unum": 1, "kicked": False})
            self.observe(session, next_state, **{**view, "cycle": 1, "unum": 1})
            if session.label == UNKNOWN:
                return None
            lesson = session.lesson
        else:
            self.observe(session, state, **view)
            if not o.is_dribbling(session.track):
                return None
            lesson = np.append(session.track[:SCRATCH], [ACTIONS.index(str(action)), _NAN, _NAN])
        lesson[CYCLE] = _NAN  # it stands alone, as a query without a cycle does
        return lesson

    def learn(
        self,
        state: Sequence[float] | Array,
        action: str | None = None,
        next_state: Sequence[float] | Array | None = None,
        **view: Any,
    ) -> str | None:
        """Learn one transition, given its action or its next state. Returns the action learned."""
        lesson = self.lesson_for(state, action, next_state, **view)
        if lesson is None:
            return None
        self.learn_lesson(lesson)
        return ACTIONS[int(lesson[o.ACTION])]

    def learn_lesson(self, lesson: Array) -> None:
        """Learn a lesson, and keep it in the journal."""
        if self._observe is None:
            self.warm_up()
        self._by_exactness[1 if lesson[EXACT] else 0].learn(lesson)
        self.journal.append(lesson.tobytes())
        self.learned += 1

    def replay(self, lessons: Array) -> None:
        """Learn as many of the last of `lessons` as memory holds."""
        for lesson in np.array(lessons[-self.config.capacity :], np.float64, order="C"):
            self.learn_lesson(lesson)

    def predict_many(self, queries: Array, restarts: int = 0, threads: int = 1) -> Array:
        """Answer one client's stream from `make_queries`, without learning: a `Prediction` a
        row.
        """
        queries = np.require(queries, np.float64, ("C", "W"))
        answers = np.empty((len(queries), a.ANSWER_SIZE))
        if queries.shape[1:] != (QUERY_SIZE,) or not 0 <= restarts <= MAX_RESTARTS:
            raise DribblecastError("give queries from make_queries, and valid restarts")
        if not len(queries):
            return answers
        if not np.isfinite(queries[:, :EXACT].sum()) or np.ptp(queries[:, EXACT]):
            raise DribblecastError("states must be finite, and all exact or all viewed")
        expert = self._by_exactness[1 if queries[0, EXACT] else 0]

        def answer(first: int, last: int) -> None:
            expert.judge_rows(queries, first, restarts, answers[first:last])

        bounds = np.linspace(0, len(queries), threads + 1).astype(int).tolist()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(answer, bounds[:-1], bounds[1:]))
        return answers


def _known(action: float, power: float, angle: float) -> dict[str, float]:
    named = named_parameters(int(action), power, angle)
    return {name: value for name, value in named.items() if not math.isnan(value)}
