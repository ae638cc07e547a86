"""Fitting the encoder's boosted trees with LightGBM, and flattening them for numba."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import lightgbm
import numpy as np

from agent_bridge.model.encoder import NEVER_ABOVE, TREES_ABREAST
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS

DEPTH = 8


class Trees(NamedTuple):
    """The tree arrays of an `Encoder`, and how much each feature helped."""

    roots: Array
    links: Array
    values: Array
    gains: Array


def fit_booster(
    features: Array,
    actions: Array,
    weights: Array | None,
    options: Mapping[str, Any],
    tick: Callable[[], object],
) -> lightgbm.Booster:
    """Fit on one thread, so that a seed gives the same trees on any machine."""
    fixed = {
        "objective": "multiclass", "num_class": len(ACTIONS), "max_depth": DEPTH, "verbose": -1,
        "num_threads": 1, "force_col_wise": True, "deterministic": True, "use_missing": False,
        "feature_pre_filter": False,
    }  # fmt: skip
    data = lightgbm.Dataset(features, actions, weight=weights)
    return lightgbm.train({**fixed, **options}, data, callbacks=[lambda _: tick() and None])


def flatten(booster: lightgbm.Booster) -> Trees:
    """Lay each tree out breadth first. Node 0 is a leaf of score 0, to pad the roots with."""
    roots, links, values = [], [NEVER_ABOVE], [0.0]
    for tree in booster.dump_model()["tree_info"]:
        root, nodes = len(links), [tree["tree_structure"]]
        roots.append(root)
        for node in nodes:
            if "leaf_value" in node:
                links.append(len(links) << 8 | NEVER_ABOVE)
                values.append(node["leaf_value"])
            else:
                links.append((root + len(nodes)) << 8 | node["split_feature"])
                values.append(node["threshold"])
                nodes += [node["left_child"], node["right_child"]]
    exact = np.array(values)
    narrow = exact.astype(np.float32)
    # A threshold rounded up could pass a feature value that LightGBM sends the other way.
    narrow = np.where(narrow > exact, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    roots += [0] * (-len(roots) % TREES_ABREAST)
    gains = booster.feature_importance("gain")
    return Trees(np.array(roots, np.uint32), np.array(links, np.uint32), narrow, gains)
