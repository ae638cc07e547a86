"""Boosted trees that score the three actions: as files hold them, and as kernels run them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from agent_bridge.model.jit import kernel
from agent_bridge.model.records import record
from dribblecast_jit import Array, helper, u64

ABREAST = 24
"""So many trees are descended in step, so that their loads overlap."""
MAX_DEPTH = 32
NODE = record(("threshold", "f4"), ("input", "u2"), ("hop", "u2"))
"""Its left child lies `hop` places on, and the right one after that. A leaf has a hop of 0 and a
threshold that nothing exceeds, so a descent stays there.
"""


class Trees(NamedTuple):
    """Tree i scores action i % 3. They read the same inputs as their encoder's network."""

    roots: Array
    nodes: Array
    scores: Array
    """For each node; zero unless it is a leaf."""
    depth: int

    def export(self) -> dict[str, Array]:
        """Its arrays by name."""
        nodes = {name: self.nodes[name] for name in NODE.names or ()}
        return {"roots": self.roots, "scores": self.scores, "depth": np.array(self.depth), **nodes}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], inputs: int) -> "Trees":
        """The inverse of `export`. Kernels check no bounds, so every index is checked here."""
        roots, scores = arrays["roots"].astype("u4"), arrays["scores"].astype("f4")
        nodes = np.empty(len(scores), NODE)
        for name in NODE.names or ():
            nodes[name] = arrays[name]
        inner = nodes["hop"] > 0
        if not (
            roots.ndim == scores.ndim == 1
            and len(roots) % ABREAST == 0
            and (roots < len(nodes)).all()
            and (nodes["input"] < inputs).all()
            and (np.arange(len(nodes)) + nodes["hop"] + inner < len(nodes)).all()
            and (nodes["threshold"][~inner] == np.inf).all()
            and 0 <= arrays["depth"] <= MAX_DEPTH
            and np.isfinite(scores).all()
        ):
            raise ValueError("the trees' arrays do not fit together")
        return cls(roots, nodes, scores, int(arrays["depth"]))

    def followed_by(self, other: "Trees") -> "Trees":
        """The trees of both, whose scores add up."""
        roots = np.append(self.roots, other.roots + np.uint32(len(self.nodes)))
        nodes, scores = np.append(self.nodes, other.nodes), np.append(self.scores, other.scores)
        return Trees(roots, nodes.astype(NODE), scores, max(self.depth, other.depth))


NO_TREES = Trees(np.empty(0, "u4"), np.empty(0, NODE), np.empty(0, "f4"), 0)


@helper
def score_trees(trees: Trees, inputs: Array, cursors: Array) -> tuple[float, float, float]:
    """The sums for kick, dash and turn. `cursors` is room for `ABREAST` numbers."""
    kick = dash = turn = 0.0
    for first in range(0, len(trees.roots), ABREAST):
        for k in range(ABREAST):
            cursors[k] = trees.roots[first + k]
        for _ in range(trees.depth):
            for k in range(ABREAST):
                node = trees.nodes[u64(cursors[k])]
                cursors[k] += u64(node.hop) + u64(inputs[u64(node.input)] > node.threshold)
        for k in range(0, ABREAST, 3):
            kick += trees.scores[cursors[k]]
            dash += trees.scores[cursors[k + 1]]
            turn += trees.scores[cursors[k + 2]]
    return kick, dash, turn


def tree_scores(trees: Trees, inputs: Array) -> Array:
    """`score_trees` for each row of inputs."""
    scores = np.empty((len(inputs), 3))
    _score_rows(trees, np.ascontiguousarray(inputs), np.empty(ABREAST, "u4"), scores)
    return scores


@kernel
def _score_rows(trees: Trees, inputs: Array, cursors: Array, out: Array) -> None:
    for row in range(len(inputs)):
        out[row, 0], out[row, 1], out[row, 2] = score_trees(trees, inputs[row], cursors)
