"""All that is known of older model and profile formats: how to turn them into today's.

Version 1 stored everything by position. The tables here give those positions their names.
"""

from typing import Any

import numpy as np

from agent_bridge.model.parts import prefixed, within
from dribblecast_jit import Array

Arrays = dict[str, Array]

_LESSON_COLUMNS = {
    "track.query.state": slice(0, 9), "track.query.exact": 9, "track.query.kicked": 10,
    "track.query.cycle": 11, "track.query.unum": 12, "track.query.observer": slice(13, 15),
    "track.query.ages": slice(15, 21), "track.estimate": slice(21, 30), "track.steps": 30,
    "track.last_action": 31, "track.earlier_action": 32, "track.last_power": 33,
    "track.last_angle": 34, "track.since_kick": 35, "track.kick_distance": 36, "track.decay": 37,
    "track.pushed": 38, "track.struck": 39, "track.rotation": 40, "track.player_variance": 41,
    "track.ball_variance": 42, "track.kick_power": 43, "track.kick_angle": 44, "track.repeats": 45,
    "action": 46, "power": 47, "angle": 48,
}  # fmt: skip
_CASE_COLUMNS = {"state": slice(0, 9), "action": 9, "power": 10, "angle": 11}

_BOTH = """
    geometry. in_reach ball_x ball_y pvx pvy bvx bvy distance coast_distance
    chase. dash_distance_1  geometry. offset_1  chase. offset_4 path_bearing
    geometry. player_speed ball_speed goal_cos goal_sin body_cos body_sin x y abs_ball_y
    abs_offset_1  chase. abs_offset_4 abs_path_bearing
    geometry. outward_speed abs_bearing reach_sharp reach_soft coast_reach
    chase. dash_reach dash_collision dash_distance_2 dash_distance_3 dash_distance_4 closest
    closest_reach closest_step reach_step meet_step meet_offset abs_meet_offset meet_bearing
    abs_meet_bearing meet_reach  geometry. goal_distance edge_distance abs_pvy  chase. dash_x
    geometry. ball_still player_still mirrored
    chase. front_miss front_step lead front_offset turn_excess
    geometry. ball_goal_speed next_goal_angle ball_heading  chase. in_reach_steps
    history. paired steps last_kick last_dash last_turn earlier_kick earlier_dash earlier_turn
    kick_known since_kick kick_distance rotation abs_rotation pushed struck streamed
"""
_FEATURES = {
    "raw": "raw. px py bx by pvx pvy bvx bvy body",
    "exact": f"""{_BOTH} commands. last_power last_angle abs_last_angle decay kick_power
        kick_angle kicks_in_a_row dashes_in_a_row""",
    "view": f"""{_BOTH} view. pos_age vel_age body_age face_age ball_pos_age ball_vel_age
        player_fresh ball_fresh body_guessed observer_known observer_distance observer_near
        sight_cos sight_sin sight_cos_2 sight_sin_2 ball_along ball_across seen_distance
        player_doubt ball_doubt""",
}
"""In the order of version 1. A word that ends in a dot is the block of those after it."""

# An encoder's values shared one vector, which tiles of 32 outputs read and wrote by position.
_TILE, _SCORES_AT, _LEAF, _OUTPUTS_AT, _KEY_AT, _WORK_SIZE = 32, 124, 127, 384, 416, 448
_KEY_SIZES = {"raw": 9, "body": 32}


def upgraded(meta: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """A model's or a profile's description and arrays, as today's version holds them."""
    if meta["version"] != 1:
        return meta, arrays
    new = prefixed("lessons", _named(arrays["lessons"], _LESSON_COLUMNS, 49))
    if meta["kind"] == "model":
        features = meta["config"]["features"]
        for kind in ("exact",) if features == "raw" else ("exact", "view"):
            inputs = _feature_names("raw" if features == "raw" else kind)
            meta[kind], expert = _expert(within(kind, arrays), inputs, _KEY_SIZES[features])
            new |= prefixed(kind, expert)
    return meta, new


def _named(table: Array, columns: dict[str, Any], width: int) -> Arrays:
    if table.shape[1:] != (width,):
        raise ValueError("a table has the wrong number of columns")
    return {name: table[:, place] for name, place in columns.items()}


def _feature_names(kind: str) -> list[str]:
    names, block = [], ""
    for word in _FEATURES[kind].split():
        if word.endswith("."):
            block = word
        else:
            names.append(block + word)
    return names


def _expert(old: Arrays, inputs: list[str], key_size: int) -> tuple[dict[str, Any], Arrays]:
    layers, network, score_weight = _layers(old["tiles"], old["weights"], len(inputs), key_size)
    network |= {"centre": np.zeros(len(inputs), "f4"), "spread": np.ones(len(inputs), "f4")}
    *shares, depth = old["settings"].tolist()
    names = "network_share", "tree_share", "sure_lead", "graph_weight", "key_score_weight"
    blend = dict(zip(names, [*shares, score_weight], strict=True))
    graph = {name: old[name] for name in ("points", "labels", "degrees", "edges", "counts")}
    arrays = (
        prefixed("network", network)
        | prefixed("trees", _trees(old, depth))
        | prefixed("graph", graph)
        | prefixed("cases", _named(old["cases"], _CASE_COLUMNS, 12))
    )
    return {"network": {"inputs": inputs, "layers": layers}, "blend": blend}, arrays


def _trees(old: Arrays, depth: float) -> Arrays:
    """A link was a node's left child times 256, plus its feature."""
    links, values = old["links"].astype(np.int64), old["values"]
    leaf = links & 0xFF == _LEAF
    hops = np.where(leaf, 0, (links >> 8) - np.arange(len(links)))
    if not ((hops >= ~leaf) & (hops < 2**16)).all():
        raise ValueError("the trees' arrays do not fit together")
    return {
        "roots": old["roots"], "depth": np.array(int(depth)), "hop": hops,
        "input": np.where(leaf, 0, links & 0xFF), "threshold": np.where(leaf, np.inf, values),
        "scores": np.where(leaf, values, 0),
    }  # fmt: skip


def _layers(
    tiles: Array, weights: Array, inputs: int, key_size: int
) -> tuple[list[dict[str, Any]], Arrays, float]:
    """Join the tiles into layers. Also returns the weight of the scores in the key."""
    runs: list[tuple[int, int, bool, Array]] = []
    for source, count, target, first, relu in tiles.tolist():
        block = weights[first : first + (count + 1) * _TILE].reshape(count + 1, _TILE)
        if runs and relu and runs[-1][0] == source and runs[-1][1] + runs[-1][3].shape[1] == target:
            runs[-1] = (*runs[-1][:3], np.hstack([runs[-1][3], block]))
        else:
            runs.append((source, target, bool(relu), block))

    layers: list[dict[str, Any]] = []
    arrays: Arrays = {}
    holders, score_weight = {0: ("inputs", inputs)}, 0.0

    def add(name: str, sources: list[str], matrix: Array, relu: bool = False) -> None:
        layers.append({"name": name, "sources": sources, "relu": relu})
        arrays[f"layer.{name}"] = matrix

    for source, target, relu, block in runs:
        spread = np.zeros((_WORK_SIZE, block.shape[1]), np.float32)
        spread[source : source + len(block) - 1] = block[:-1]
        read = {at: held for at, held in holders.items() if spread[at : at + held[1]].any()}
        sources = [name for name, _ in read.values()]
        matrix = np.vstack([*(spread[at : at + size] for at, (_, size) in read.items()), block[-1]])
        if target == _OUTPUTS_AT:  # three scores, then two numbers for each action
            add("action", sources, matrix[:, :3])
            add("kicks", sources, np.pad(matrix[:, 3:5], ((0, 0), (1, 0))))
            add("dash", sources, matrix[:, 5:7])
            add("turn", sources, matrix[:, 8:9])
        elif target == _KEY_AT:
            add("key", sources, matrix[:, :key_size])
            score_weight = float(spread[_SCORES_AT, key_size - 3])
        else:
            add(name := f"hidden{len(layers) + 1}", sources, matrix, relu)
            holders[target] = name, matrix.shape[1]
    return layers, arrays, score_weight
