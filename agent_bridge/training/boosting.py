"""Fitting the encoder's trees with LightGBM, and laying them out for kernels."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import lightgbm
import numpy as np

from agent_bridge.model.trees import ABREAST, NODE, Trees, tree_scores
from agent_bridge.training.jobs import end_if_unwanted
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS

Tree = Mapping[str, Any]
"""A node as LightGBM describes it, with all that is below it."""
_FIXED = {
    "objective": "multiclass", "num_class": len(ACTIONS), "max_depth": 8, "verbose": -1,
    "num_threads": 1, "force_col_wise": True, "deterministic": True, "use_missing": False,
    "feature_pre_filter": False,
}  # fmt: skip
"""On one thread, a seed gives the same trees on any machine."""


def boost(
    features: Array,
    actions: Array,
    weights: Array | None,
    options: Mapping[str, Any],
    tick: Callable[[int], object],
    base: Trees,
) -> tuple[list[Tree], Array]:
    """Trees that correct those of `base`, and how much each feature helped."""

    def after_round(_: object) -> None:
        tick(1)
        end_if_unwanted()

    start = tree_scores(base, features) if len(base.roots) else None
    data = lightgbm.Dataset(features, actions, weight=weights, init_score=start)
    booster = lightgbm.train({**_FIXED, **options}, data, callbacks=[after_round])
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    return trees, booster.feature_importance("gain")


def either(flag: int, unset: Sequence[Tree], given: Sequence[Tree]) -> list[Tree]:
    """Trees that score as one ensemble or the other, by the input at place `flag`."""
    return [
        {"split_feature": flag, "threshold": 0.5, "left_child": left, "right_child": right}
        for left, right in itertools.zip_longest(unset, given, fillvalue={"leaf_value": 0.0})
    ]


def flatten(trees: Sequence[Tree]) -> Trees:
    """Lay each tree out breadth first. Node 0 is a leaf of score 0, to pad the roots with."""
    roots, rows, deepest = [], [(np.inf, 0, 0, 0.0)], 0
    for tree in trees:
        queue = [(tree, 0)]
        roots.append(len(rows))
        for place, (node, depth) in enumerate(queue):
            if "leaf_value" in node:
                rows.append((np.inf, 0, 0, node["leaf_value"]))
                deepest = max(deepest, depth)
            else:
                rows.append((node["threshold"], node["split_feature"], len(queue) - place, 0.0))
                queue += [(node["left_child"], depth + 1), (node["right_child"], depth + 1)]
    nodes = np.empty(len(rows), NODE)
    exact, nodes["input"], nodes["hop"], scores = np.transpose(rows)
    narrow = exact.astype(np.float32)
    # A threshold rounded up could pass a feature value that LightGBM sends the other way.
    nodes["threshold"] = np.where(narrow > exact, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    roots += [0] * (-len(roots) % ABREAST)
    return Trees(np.array(roots, np.uint32), nodes, scores.astype(np.float32), deepest)
