"""Requests and their replies, as the page's player shows them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from agent_bridge.model import OpponentModel, Session
from agent_bridge.streams import dataset_queries, query_arguments
from logparse.datasets.dataset import Dataset
from logparse.physics.state import ACTIONS

_HORIZON = 10
_SCENARIOS = 6
_CASES = 3


def rounded(values: Any, digits: int = 2) -> Any:
    """Numbers as nested lists that print short."""
    return np.round(np.asarray(values, float), digits).tolist()


def ask(model: OpponentModel, rows: Dataset) -> list[dict[str, Any]]:
    """What a model says in each row of a spell, when the nearest defender asks."""
    session, answers = Session(), []
    for query, defender in zip(dataset_queries(rows), rows.nearest_defender, strict=True):
        request = query_arguments(query)
        if np.isfinite(defender).all():
            request["defender"] = defender.tolist()
        reply = model.predict(
            **request, session=session, horizon=_HORIZON, scenarios=_SCENARIOS
        ).as_dict()
        cases = [
            {"distance": rounded(c.distance, 1), "action": c.action, "state": rounded(c.state)}
            for c in model.explain(_CASES)
        ]
        answers.append({**describe_answer(request, reply), "cases": cases})
    return answers


def describe_answer(request: Mapping[str, Any], reply: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a reply that the page shows. Both have the keys of the wire protocol."""
    said = {"action": reply["action"], "probs": rounded([reply["probs"][a] for a in ACTIONS])}
    if reply.get("scenarios"):
        said["release"] = rounded(reply["release"])
        said["scenarios"] = [
            {"p": rounded(path["p"]), "kind": path["kind"], "ball": rounded(path["ball"], 1)}
            for path in reply["scenarios"][:_SCENARIOS]
        ]
    if any(chances := reply.get("receivers") or ()):
        likeliest = int(np.argmax(chances))
        said["receiver"] = [request["opponents"][likeliest][2], rounded(chances[likeliest])]
    if defender := request.get("defender"):
        x, y, _, _, body = defender
        same = (p[2] for p in request.get("teammates", ()) if math.dist(p[:2], (x, y)) < 0.1)
        said["defender"] = [*rounded([x, y, body]), next(same, -1)]
    if advice := reply.get("advice"):
        said["advice"] = {
            "command": advice["command"],
            "angle": round(advice.get("direction", advice.get("moment", 0))),
            "chance": rounded(advice["chance"]),
        }
    return said
