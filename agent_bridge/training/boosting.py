"""Fitting the encoder's trees with LightGBM, and laying them out for kernels."""

from collections.abc import Callable, Mapping
from typing import Any

import lightgbm
import numpy as np

from agent_bridge.model.trees import ABREAST, NODE, Trees, tree_scores
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS

_DEPTH = 8
_FIXED = {
    "objective": "multiclass", "num_class": len(ACTIONS), "max_depth": _DEPTH, "verbose": -1,
    "num_threads": 1, "force_col_wise": True, "deterministic": True, "use_missing": False,
    "feature_pre_filter": False,
}  # fmt: skip
"""On one thread, a seed gives the same trees on any machine."""


def fit_trees(
    features: Array,
    actions: Array,
    weights: Array | None,
    options: Mapping[str, Any],
    tick: Callable[[int], object],
    base: Trees | None = None,
) -> tuple[Trees, Array]:
    """The trees of `base` and new ones that correct them; and how much each feature helped."""
    start = None if base is None else tree_scores(base, features)
    data = lightgbm.Dataset(features, actions, weight=weights, init_score=start)
    booster = lightgbm.train({**_FIXED, **options}, data, callbacks=[lambda _: tick(1) and None])
    trees = flatten(booster)
    return trees if base is None else base.followed_by(trees), booster.feature_importance("gain")


def flatten(booster: lightgbm.Booster) -> Trees:
    """Lay each tree out breadth first. Node 0 is a leaf of score 0, to pad the roots with."""
    roots, rows = [], [(np.inf, 0, 0, 0.0)]
    for tree in booster.dump_model()["tree_info"]:
        queue = [tree["tree_structure"]]
        roots.append(len(rows))
        for place, node in enumerate(queue):
            if "leaf_value" in node:
                rows.append((np.inf, 0, 0, node["leaf_value"]))
            else:
                rows.append((node["threshold"], node["split_feature"], len(queue) - place, 0.0))
                queue += [node["left_child"], node["right_child"]]
    nodes = np.empty(len(rows), NODE)
    exact, nodes["input"], nodes["hop"], scores = np.transpose(rows)
    narrow = exact.astype(np.float32)
    # A threshold rounded up could pass a feature value that LightGBM sends the other way.
    nodes["threshold"] = np.where(narrow > exact, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    roots += [0] * (-len(roots) % ABREAST)
    return Trees(np.array(roots, np.uint32), nodes, scores.astype(np.float32), _DEPTH)
