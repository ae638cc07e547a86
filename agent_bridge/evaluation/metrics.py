"""Scores of answers against what the dribblers then did."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.intervals import Share
from agent_bridge.model.commands import HARD_KICK
from agent_bridge.model.records import ANSWER, join
from agent_bridge.streams import Stream
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.forward import reach
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS, BVX, BX, DASH, KICK, PVX, PX, TURN, wrap

CALIBRATION_BINS = 10
_PARAMETERS = {
    "kick_power": (KICK, 0), "kick_direction": (KICK, 1), "dash_power": (DASH, 0),
    "dash_direction": (DASH, 1), "turn_moment": (TURN, 1),
}  # fmt: skip


class Scored(NamedTuple):
    """Answers, each with the state it was given and the row that tells the truth."""

    answers: Array
    """Records of `ANSWER`."""
    states: Array
    truth: Dataset

    def take(self, rows: slice | Array) -> "Scored":
        """The answers picked by a slice, mask or index array."""
        return Scored(self.answers[rows], self.states[rows], self.truth.take(rows))

    @classmethod
    def join(cls, parts: Sequence["Scored"]) -> "Scored":
        """All of `parts`, in order."""
        answers, states, truths = zip(*parts, strict=True)
        return cls(join(ANSWER, answers), np.vstack(states), Dataset.join(truths))

    @property
    def wrong(self) -> Array:
        """A mask of the wrong answers."""
        return np.asarray(self.answers["action"] != self.truth.actions)


def tie_to_truth(streams: Sequence[Stream], answers: Sequence[Array]) -> Scored:
    """Keep the answers that are about a row. A missed answer is NaN, and is left out too."""
    parts = []
    for stream, own in zip(streams, answers, strict=True):
        kept = (stream.rows >= 0) & ~np.isnan(own["action"])
        parts.append(
            Scored(own[kept], stream.queries["state"][kept], stream.dataset.take(stream.rows[kept]))
        )
    return Scored.join(parts)


def error_interval(scored: Scored) -> tuple[float, float]:
    """The 95% interval of the error. The rows of one spell on the ball, or game, err together."""
    games = np.unique(scored.truth["game"].astype(str), return_inverse=True)[1]
    return Share.among(scored.wrong, games << 32 | scored.truth["episode"], games).interval()


def calibration(scored: Scored) -> list[dict[str, float]]:
    """For each tenth of confidence that occurs: rows, their mean confidence and their accuracy."""
    confidence, right = scored.answers["probs"].max(axis=1), ~scored.wrong
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return [
        {
            "rows": int(m.sum()),
            "confidence": float(confidence[m].mean()),
            "accuracy": float(right[m].mean()),
        }
        for m in (bins == number for number in np.unique(bins))
    ]


def reach_rule(scored: Scored) -> Array:
    """Kick if the ball is in reach, else dash."""
    limit = reach(make_physics(scored.truth.main_physics())[0])
    gaps = np.linalg.norm(scored.states[:, BX:PVX] - scored.states[:, PX:BX], axis=1)
    return np.where(gaps <= limit, KICK, DASH)


def summarise(scored: Scored) -> dict[str, Any]:
    """Every figure that `eval` reports. Errors are shares of 1."""
    answers, actions = scored.answers, scored.truth.actions
    if not len(actions):
        raise DribblecastError("there are no rows to score")
    confusion = np.zeros((len(ACTIONS), len(ACTIONS)), int)
    np.add.at(confusion, (actions, answers["action"].astype(int)), 1)
    bins = calibration(scored)
    return {
        "rows": len(actions),
        "error": float(scored.wrong.mean()),
        "error_interval": error_interval(scored),
        "baselines": {
            "always_dash": float((actions != DASH).mean()),
            "kick_if_in_reach": float((actions != reach_rule(scored)).mean()),
        },
        "confusion": {
            true: dict(zip(ACTIONS, row, strict=True))
            for true, row in zip(ACTIONS, confusion.tolist(), strict=True)
        },
        "recall": {
            name: float(row[k] / row.sum()) if row.any() else None
            for k, (name, row) in enumerate(zip(ACTIONS, confusion, strict=True))
        },
        "calibration_error": sum(b["rows"] * abs(b["confidence"] - b["accuracy"]) for b in bins)
        / len(actions),
        "calibration": bins,
        "log_loss": float(
            -np.log(np.maximum(answers["probs"][np.arange(len(actions)), actions], 1e-9)).mean()
        ),
        "parameters": _parameter_errors(scored),
        "next_position": _position_errors(scored),
        "hard_kicks": _hard_kicks(scored),
        "mean_restarts": float(answers["restarts"].mean()),
    }


def _parameter_errors(scored: Scored) -> dict[str, dict[str, float]]:
    """Median absolute errors where the action was right, beside those of the class's median."""
    errors, truth, actions = {}, scored.truth.parameters, scored.truth.actions
    for name, (action, part) in _PARAMETERS.items():
        known = (actions == action) & np.isfinite(truth[:, part])
        rows = known & ~scored.wrong
        if rows.any():
            guesses = {
                "model": scored.answers["angle" if part else "power"][rows],
                "class_median": np.median(truth[known, part]),
            }
            fold = wrap if name.endswith("direction") else np.asarray
            errors[name] = {
                by: float(np.median(np.abs(fold(g - truth[rows, part]))))
                for by, g in guesses.items()
            }
    return errors


def _hard_kicks(scored: Scored) -> dict[str, int]:
    """How many kicks were passes or shots, how many `next_ball` took for one, and how many both."""
    truth, answers, ball = scored.truth, scored.answers, np.s_[:, BX:PVX]
    made = np.linalg.norm(truth.next_states[ball] - truth.states[ball], axis=1) > HARD_KICK
    made &= truth.actions == KICK
    expected = np.linalg.norm(answers["next_ball"] - scored.states[ball], axis=1) > HARD_KICK
    expected &= answers["action"] == KICK
    masks = {"made": made, "expected": expected, "foreseen": made & expected}
    return {name: int(mask.sum()) for name, mask in masks.items()}


def _position_errors(scored: Scored) -> dict[str, dict[str, float]]:
    """Mean errors in metres, beside those of assuming that the object coasts."""
    errors, after = {}, scored.truth.next_states
    known = np.isfinite(after).all(axis=1)
    for name, at, velocity in (("player", PX, PVX), ("ball", BX, BVX)):
        coasting = scored.states[:, at : at + 2] + scored.states[:, velocity : velocity + 2]
        guesses = {"model": scored.answers[f"next_{name}"], "coasting": coasting}
        if known.any():
            errors[name] = {
                by: float(np.linalg.norm(guess - after[:, at : at + 2], axis=1)[known].mean())
                for by, guess in guesses.items()
            }
    return errors
