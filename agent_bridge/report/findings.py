"""What the scouting report shows, as plain data."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.evaluation.metrics import Scored, reach_rule, summarise
from agent_bridge.model import OpponentModel, Session
from agent_bridge.model.answer import CHOICE
from agent_bridge.streams import dataset_queries, exact_stream, query_arguments
from agent_bridge.training.train import train
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.forward import reach
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS, PITCH_HALF_LENGTH, PITCH_HALF_WIDTH

FOLDS = 3
CURVE_ROWS = (100, 400, 1600)
_LEAST_ROWS = 20
_MOST_TRAINING_ROWS = 8000
_EFFORT = 0.5
_EPISODES_A_FOLD = 16
_EPISODE_ROWS = 60
_CASES = 3
_PITCH_BINS = (
    np.linspace(-PITCH_HALF_LENGTH, PITCH_HALF_LENGTH, 22),
    np.linspace(-PITCH_HALF_WIDTH, PITCH_HALF_WIDTH, 15),
)
_BODY_BINS = (np.linspace(-1.5, 3.5, 26), np.linspace(-2.0, 2.0, 21))


def find_out(dataset: Dataset, tick: Callable[[], object]) -> dict[str, Any]:
    """Every row is predicted by a model that never saw its game; with one game, its third of it."""
    if len(dataset) < _LEAST_ROWS:
        raise DribblecastError(
            f"{len(dataset)} rows are too few for a report; it takes {_LEAST_ROWS}"
        )
    games = np.searchsorted(dataset.game_starts(), np.arange(len(dataset)), side="right") - 1
    fold_of = games % FOLDS if games[-1] else np.arange(len(dataset)) * FOLDS // len(dataset)
    config = dataclasses.replace(load_config(), effort=_EFFORT)

    def fit(rows: Dataset, limit: int) -> OpponentModel:
        model = train(rows.take(slice(limit)), config, views=False)
        tick()
        return model

    parts, episodes, curve = [], [], []
    for fold in range(fold_of.max() + 1):
        known, left_out = dataset.take(fold_of != fold), dataset.take(fold_of == fold)
        model = fit(known, _MOST_TRAINING_ROWS)
        parts.append(evaluate(model, [exact_stream(left_out)]))
        episodes += _episodes(model, left_out)
        if fold == 0:
            smaller = [fit(known, rows) for rows in CURVE_ROWS if rows < len(known)]
            for other in (*smaller, model):
                error = evaluate(other, [exact_stream(left_out)]).wrong.mean()
                curve.append({"rows": other.about["rows"], "error": error})
    scored = Scored.join(parts)
    unums = scored.truth["unum"]
    return {
        "games": [str(game["game"][0]) for game in dataset.games()],
        "reach": reach(make_physics(dataset.main_physics())[0]),
        "bins": {
            "pitch": [bins.tolist() for bins in _PITCH_BINS],
            "body": [bins.tolist() for bins in _BODY_BINS],
        },
        "scores": summarise(scored),
        "curve": {"points": curve, "rule": (reach_rule(parts[0]) != parts[0].truth.actions).mean()},
        "players": [
            _habits(scored, None),
            *(_habits(scored.take(unums == n), int(n)) for n in np.unique(unums)),
        ],
        "episodes": sorted(episodes, key=lambda episode: -len(episode["steps"])),
    }


def _in_body_frame(states: Array) -> Array:
    """The ball's place as complex numbers: ahead, and to the player's right."""
    gaps = states[:, 2] - states[:, 0] + 1j * (states[:, 3] - states[:, 1])
    return np.asarray(gaps * np.exp(-1j * np.radians(states[:, 8])))


def _counts(x: Array, y: Array, bins: tuple[Array, Array]) -> list[list[int]]:
    x, y = np.clip(x, bins[0][0], bins[0][-1]), np.clip(y, bins[1][0], bins[1][-1])
    return np.histogram2d(x, y, list(bins))[0].astype(int).tolist()


def _habits(scored: Scored, unum: int | None) -> dict[str, Any]:
    rows, states = scored.truth, scored.states
    actions, ball, runs = rows.actions, _in_body_frame(states), int(rows.run_starts().sum())
    shown = (
        (ball.real < _BODY_BINS[0][-1])
        & (ball.real > _BODY_BINS[0][0])
        & (abs(ball.imag) < _BODY_BINS[1][-1])
    )
    return {
        "unum": unum,
        "rows": len(rows),
        "runs": runs,
        "advance": np.nansum(rows["px"] - rows["next_px"], dtype=float) / runs,
        "shares": [(actions == action).mean() for action in range(len(ACTIONS))],
        "error": scored.wrong.mean(),
        "rule": (reach_rule(scored) != actions).mean(),
        "pitch": _counts(states[:, 0], states[:, 1], _PITCH_BINS),
        "body": [
            _counts(ball[mask].real, ball[mask].imag, _BODY_BINS)
            for mask in (shown & (actions == action) for action in range(len(ACTIONS)))
        ],
    }


def _episodes(model: OpponentModel, rows: Dataset) -> list[dict[str, Any]]:
    """The longest runs, each player's longest first."""
    starts = np.flatnonzero(rows.run_starts())
    lengths, unums = np.diff(starts, append=len(rows)), rows["unum"][starts]
    longest = np.argsort(-lengths, kind="stable")
    firsts = np.unique(unums[longest], return_index=True)[1]
    chosen = list(dict.fromkeys([*longest[np.sort(firsts)], *longest[:_EPISODES_A_FOLD]]))[
        :_EPISODES_A_FOLD
    ]
    return [
        _episode(
            model, rows.take(slice(starts[run], starts[run] + min(lengths[run], _EPISODE_ROWS)))
        )
        for run in chosen
    ]


def _episode(model: OpponentModel, run: Dataset) -> dict[str, Any]:
    session, steps = Session(), []
    details = zip(
        dataset_queries(run).tolist(), run["cycle"], run["action"], run.defenders, strict=True
    )
    for query, cycle, action, defenders in details:
        answer = model.predict(**query_arguments(query), session=session)
        cases = [
            {"distance": c.distance, "action": c.action, "state": c.state}
            for c in model.explain(_CASES)
        ]
        steps.append(
            {
                "cycle": int(cycle), "state": query[:9], "did": str(action),
                "predicted": ACTIONS[int(answer[CHOICE])], "probs": answer[:3], "cases": cases,
                "defenders": defenders[np.isfinite(defenders).all(axis=1)].tolist(),
            }
        )  # fmt: skip
    return {"game": str(run["game"][0]), "unum": int(run["unum"][0]), "steps": steps}
