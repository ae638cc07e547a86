"""The encoder at serving time: features in; class scores, parameters and a search key out.

A small network and boosted trees both score the three actions. All values of one query live in one
vector, `work`, which the layers read and write by position.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bg_core.simd import TILE, dense_tile
from dribblecast_jit import Array, f32, helper

# Places in `work`.
NEVER_ABOVE = 127
"""Holds the lowest number: a leaf compares it, and so stays where it is."""
SCORES = 124
"""The three log-probabilities, floored."""
HIDDEN = 128
OUTPUTS = 384
"""The network's three class scores, then two numbers for each action.

For a dash or turn they are power and angle. For a kick they are the ball's step in the body frame,
which is what the kicker chooses; power and direction follow from it by physics.
"""
KEY = OUTPUTS + TILE
WORK_SIZE = KEY + TILE

POWER_UNIT, ANGLE_UNIT, STEP_UNIT = 100.0, 180.0, 1.5
SCORE_FLOOR = -7.0
TREES_ABREAST = 24
MAX_TREE_DEPTH = 32
NETWORK_SHARE, TREE_SHARE, SURE_LEAD, GRAPH_WEIGHT, DEPTH = range(5)
"""Places in `Encoder.settings`."""


class Encoder(NamedTuple):
    """Flat arrays. The last tile makes the key, and runs after the scores are known."""

    tiles: Array
    """For each tile of outputs: input place, input count, output place, first weight, ReLU."""
    weights: Array
    roots: Array
    """Tree i scores action i % 3."""
    links: Array
    """For each tree node, its left child << 8 | its feature. The right child follows the left."""
    values: Array
    """A node's threshold, or a leaf's score."""
    settings: Array


class Layer(NamedTuple):
    """A dense layer. The last row of `matrix` is the bias."""

    source: int
    target: int
    matrix: Array
    relu: bool = False


def pack_layers(layers: Sequence[Layer]) -> tuple[Array, Array]:
    """`Encoder.tiles` and `Encoder.weights`."""
    tiles, blocks, used = [], [], 0
    for source, target, matrix, relu in layers:
        for first in range(0, matrix.shape[1], TILE):
            block = np.zeros((len(matrix), TILE), np.float32)
            block[:, : matrix.shape[1] - first] = matrix[:, first : first + TILE]
            tiles.append((source, len(matrix) - 1, target + first, used, relu))
            blocks.append(block.ravel())
            used += block.size
    return np.array(tiles, np.int64), np.concatenate(blocks)


def checked_encoder(arrays: Mapping[str, Array]) -> Encoder:
    """An encoder from stored arrays. Kernels check no bounds, so every index is checked here."""
    encoder = Encoder(
        *(np.require(arrays[name], requirements=("C", "W")) for name in Encoder._fields)
    )
    tiles, weights, roots, links, values, settings = encoder
    layout = [(array.dtype.str[1:], array.ndim) for array in encoder]
    if layout != [("i8", 2), ("f4", 1), ("u4", 1), ("u4", 1), ("f4", 1), ("f8", 1)]:
        raise ValueError("the encoder's arrays have the wrong types")
    source, count, target, first, _ = tiles.T
    children, features = links >> 8, links & 0xFF
    if not (
        0 <= tiles.min() <= tiles.max() < 2**31
        and (source + count).max() <= WORK_SIZE
        and (target >= HIDDEN).all()
        and target.max() + TILE <= WORK_SIZE
        and (first + (count + 1) * TILE).max() <= len(weights)
        and len(roots) % TREES_ABREAST == 0
        and len(links) == len(values)
        and (roots < len(links)).all()
        and (features <= NEVER_ABOVE).all()
        and (children + (features != NEVER_ABOVE) < len(links)).all()
        and len(settings) == DEPTH + 1
        and 0 <= settings[DEPTH] <= MAX_TREE_DEPTH
        and all(np.isfinite(array).all() for array in (weights, values, settings))
    ):
        raise ValueError("the encoder's arrays do not fit together")
    aligned = np.empty(len(weights) + TILE, np.float32)
    aligned = aligned[-aligned.ctypes.data % 64 // 4 :][: len(weights)]
    aligned[:] = weights
    return encoder._replace(weights=aligned)


def new_work() -> tuple[Array, Array]:
    """The vector for one query, and the trees' cursors."""
    work = np.zeros(WORK_SIZE, np.float32)
    work[NEVER_ABOVE] = np.finfo(np.float32).min
    return work, np.zeros(TREES_ABREAST, np.uint32)


@helper
def _run_tiles(encoder: Encoder, work: Array, first: int, last: int) -> None:
    tiles = encoder.tiles
    for tile in range(first, last):
        out = work[tiles[tile, 2] :]
        inputs = work[tiles[tile, 0] : tiles[tile, 0] + tiles[tile, 1]]
        dense_tile(encoder.weights, tiles[tile, 3], inputs, out)
        if tiles[tile, 4]:
            for k in range(TILE):
                out[k] = out[k] if out[k] > 0 else f32(0.0)


@helper
def _tree_scores(encoder: Encoder, work: Array, cursors: Array) -> tuple[float, float, float]:
    """Descend many trees in step and without branches, so that their loads overlap."""
    links, values = encoder.links, encoder.values
    kick = dash = turn = 0.0
    for first in range(0, len(encoder.roots), TREES_ABREAST):
        for k in range(TREES_ABREAST):
            cursors[k] = encoder.roots[first + k]
        for _ in range(int(encoder.settings[DEPTH])):
            for k in range(TREES_ABREAST):
                link = links[cursors[k]]
                above = work[link & np.uint32(0xFF)] > values[cursors[k]]
                cursors[k] = (link >> np.uint32(8)) + np.uint32(above)
        for k in range(0, TREES_ABREAST, 3):
            kick += values[cursors[k]]
            dash += values[cursors[k + 1]]
            turn += values[cursors[k + 2]]
    return kick, dash, turn


@helper
def softmax(first: float, second: float, third: float, out: Array) -> None:
    """Write three probabilities."""
    top = max(first, second, third)
    out[0], out[1], out[2] = math.exp(first - top), math.exp(second - top), math.exp(third - top)
    total = out[0] + out[1] + out[2]
    for k in range(3):
        out[k] /= total


@helper
def encode(encoder: Encoder, work: Array, cursors: Array, probabilities: Array) -> None:
    """From the features at the start of `work`, fill in the rest of it and the probabilities."""
    settings, tiles = encoder.settings, len(encoder.tiles)
    _run_tiles(encoder, work, 0, tiles - 1)
    kick, dash, turn = float(work[OUTPUTS]), float(work[OUTPUTS + 1]), float(work[OUTPUTS + 2])
    top = max(kick, dash, turn)
    runner_up = kick + dash + turn - top - min(kick, dash, turn)
    if top - runner_up < settings[SURE_LEAD]:
        trees = _tree_scores(encoder, work, cursors)
        kick = settings[NETWORK_SHARE] * kick + settings[TREE_SHARE] * trees[0]
        dash = settings[NETWORK_SHARE] * dash + settings[TREE_SHARE] * trees[1]
        turn = settings[NETWORK_SHARE] * turn + settings[TREE_SHARE] * trees[2]
    softmax(kick, dash, turn, probabilities)
    for k in range(3):
        work[SCORES + k] = max(math.log(probabilities[k]), SCORE_FLOOR)
    _run_tiles(encoder, work, tiles - 1, tiles)
