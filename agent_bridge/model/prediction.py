"""What `predict` and `explain` return."""

import math
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

from agent_bridge.model.records import ANSWER, Record
from logparse.physics.state import ACTIONS, DASH, KICK, TURN

_FIELDS: Any = ANSWER.fields
_ACTION, _RESTARTS, _DRIBBLING = (_FIELDS[n][1] // 8 for n in ("action", "restarts", "dribbling"))
_POWERS, _ANGLES, _NEXT_PLAYER, _NEXT_BALL = (
    slice(offset // 8, (offset + kind.itemsize) // 8)
    for kind, offset in map(_FIELDS.get, ("powers", "angles", "next_player", "next_ball"))
)
_ACTION_NAMES = {float(number): name for number, name in enumerate(ACTIONS)}
unpack_answer: Any = struct.Struct(f"{ANSWER.itemsize // 8}d").unpack_from


class Prediction(tuple[float, ...]):
    """What the dribbler will do next, in the frame of the query.

    As a tuple it is a row of `predict_many`, and begins with the three probabilities.

    >>> from agent_bridge.model import OpponentModel
    >>> answer = OpponentModel.untrained().predict([10, 5, 8, 5, -0.35, 0, -0.6, 0, 180])
    >>> answer.action, answer.params, answer.next_ball
    ('dash', {'power': 100.0, 'direction': 0.0}, (7.4, 5.0))
    """

    __slots__ = ()
    extra: Mapping[str, Any] = {}
    """The keys of the reply that are given only on request."""

    @property
    def action(self) -> str:
        """One of "kick", "dash" and "turn"."""
        return _ACTION_NAMES[self[_ACTION]]

    @property
    def probs(self) -> dict[str, float]:
        """Each action's probability."""
        return self.as_dict()["probs"]

    @property
    def restarts(self) -> int:
        """The r_a that was reached."""
        return self.as_dict()["restarts"]

    @property
    def dribbling(self) -> bool:
        """Whether the state looks like a player on the ball."""
        return self.as_dict()["dribbling"]

    @property
    def params(self) -> dict[str, float]:
        """The action's power and direction, or its moment."""
        return self.as_dict()["params"]

    @property
    def all_params(self) -> dict[str, dict[str, float]]:
        """The `params` of each action, were he to take it."""
        return self.as_dict()["all_params"]

    @property
    def next_player(self) -> tuple[float, ...]:
        """Where the action takes the dribbler."""
        return self.as_dict()["next_player"]

    @property
    def next_ball(self) -> tuple[float, ...]:
        """Where the action takes the ball."""
        return self.as_dict()["next_ball"]

    @property
    def scenarios(self) -> list[dict[str, Any]] | None:
        """With `horizon`: maps of `p`, `kind`, `ball` and `player`, likeliest first."""
        return self.extra.get("scenarios")

    @property
    def release(self) -> float | None:
        """With `horizon`: the chance that he gives the ball away within three cycles."""
        return self.extra.get("release")

    @property
    def receivers(self) -> list[float] | None:
        """With `horizon`: for each of `opponents`, the chance that a pass goes to him."""
        return self.extra.get("receivers")

    @property
    def advice(self) -> dict[str, Any] | None:
        """With `defender`: his best command and its chance, if he can contest the ball."""
        return self.extra.get("advice")

    @property
    def warning(self) -> dict[str, str] | None:
        """`code` and `message`, if this model cannot give something that was asked for."""
        return self.extra.get("warning")

    def as_dict(self) -> dict[str, Any]:
        """Everything, as the sidecar replies it."""
        kick_power, dash_power, _ = self[_POWERS]
        kick_angle, dash_angle, moment = self[_ANGLES]
        action = _ACTION_NAMES[self[_ACTION]]
        all_params = {
            "kick": {"power": kick_power, "direction": kick_angle},
            "dash": {"power": dash_power, "direction": dash_angle},
            "turn": {"moment": moment},
        }
        return {
            "action": action,
            "probs": {"kick": self[KICK], "dash": self[DASH], "turn": self[TURN]},
            "restarts": int(self[_RESTARTS]),
            "dribbling": self[_DRIBBLING] != 0,
            "params": all_params[action],
            "all_params": all_params,
            "next_player": self[_NEXT_PLAYER],
            "next_ball": self[_NEXT_BALL],
            **self.extra,
        }

    def __repr__(self) -> str:
        return f"Prediction({self.action}, {max(self[:3]):.3f}, {self.params})"


class ExtendedPrediction(Prediction):
    """A prediction that has an `extra` of its own."""


class Case(NamedTuple):
    """A stored transition that is near a query. `OpponentModel.explain` lists them.

    >>> from agent_bridge.model import OpponentModel
    >>> model, state = OpponentModel.untrained(), [10, 5, 8, 5, 0, 0, 0, 0, 180]
    >>> _ = model.learn(state, "turn"), model.predict(state)
    >>> [(case.distance, case.learned, case.action) for case in model.explain()]
    [(0.0, True, 'turn')]
    """

    distance: float
    learned: bool
    """Whether it was learned online, not in training."""
    state: list[float]
    action: str
    params: dict[str, float]

    @classmethod
    def of(cls, distance: float, learned: bool, case: Record) -> "Case":
        """From a `CASE`."""
        power, angle = float(case["power"]), float(case["angle"])
        named = (
            {"moment": angle} if case["action"] == TURN else {"power": power, "direction": angle}
        )
        known = {name: value for name, value in named.items() if not math.isnan(value)}
        return cls(distance, learned, case["state"].tolist(), ACTIONS[case["action"]], known)
