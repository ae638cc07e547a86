"""Sequels in the graphs: how one is stored, and how near ones become a query's candidate paths.

A node keeps how its sequel departed from the network's mean path, in the frame of its option. Added
to the mean for a query's option, it is turned and stretched towards the team-mate who is there.
"""

import math
from typing import NamedTuple

import numpy as np

from agent_bridge.model.forecast import paths as p
from agent_bridge.model.forecast.jit import kernel
from agent_bridge.model.forecast.lanes import mirror_of
from agent_bridge.model.forecast.reading import Reader, chance, draw_branches, read_scene
from agent_bridge.model.records import TEAM_SIZE, Record, X, Y
from bg_core.guide import guided_start
from bg_core.search import HEAD_START, POOLED, SEED, WALKS, Graph, Search, begin, pooled, walk
from bg_core.simd import copy_into, now_ns
from dribblecast_jit import Array, helper
from logparse.physics.state import BX, BY, PX, PY

POOL = 16
MOST_OPTIONS = 5
MOST_CANDIDATES = MOST_OPTIONS * (p.BRANCHES + 2 * POOL)

_LEAST_CHANCE = 0.02
_TEMPER = 0.85
"""The networks are a little too sure of an option, on games that they have not seen."""
_SHARES_OF_TIME = 4
_NETWORK_COUNT = 16.0
"""The network's branches weigh as much as so many nodes right at the query."""
_LIVE_WEIGHT = 3.0
_LEAST_WEIGHT = 0.02


class Candidates(NamedTuple):
    """Many possible paths, each with a weight."""

    paths: Array
    weights: Array
    options: Array
    mean: Array
    chances: Array
    """Of the options that are not yet drawn."""

    @classmethod
    def allocate(cls) -> "Candidates":
        """Working memory."""
        return cls(
            np.zeros((MOST_CANDIDATES, p.PATH_SIZE), np.float32),
            np.zeros(MOST_CANDIDATES, np.float32),
            np.zeros(MOST_CANDIDATES, np.int64),
            np.zeros(p.PATH_SIZE, np.float32),
            np.zeros(TEAM_SIZE + 1),
        )


class Recall(NamedTuple):
    """The trained graph with its guide, and the graph of what was learned online."""

    trained: Graph
    live: Graph
    guide: Array
    search: Search


@helper
def _add_nodes(
    graph: Graph, search: Search, heading: Array, factor: float, out: Candidates, count: int
) -> int:
    for rank in range(search.status[POOLED]):
        node, gap = pooled(search, rank)
        weight = factor / (1.0 + gap * gap)
        if weight < _LEAST_WEIGHT:
            break
        path, label, mean = out.paths[count], graph.labels[node], out.mean
        for at in range(0, p.PATH_SIZE, 4):
            along, across = label[at + p.BALL_X], label[at + p.BALL_Y]
            path[at + p.BALL_X] = mean[at + p.BALL_X] + along * heading[X] - across * heading[Y]
            path[at + p.BALL_Y] = mean[at + p.BALL_Y] + along * heading[Y] + across * heading[X]
            path[at + p.PLAYER_X] = mean[at + p.PLAYER_X] + label[at + p.PLAYER_X]
            path[at + p.PLAYER_Y] = mean[at + p.PLAYER_Y] + label[at + p.PLAYER_Y]
        out.weights[count] = weight
        count += 1
    return count


@helper
def gather_candidates(
    reader: Reader, recall: Recall, scene: Record, restarts: int, deadline_ns: int, out: Candidates
) -> tuple[int, int]:
    """Draw the likely options. Returns the number of candidates, and r_a.

    The deadline cuts only the searches, each of which may take a quarter of the time that is left.
    """
    passes = chance(reader.passes[0]) if read_scene(reader, scene) else 0.0
    chances, search = out.chances, recall.search
    for entry in range(TEAM_SIZE):
        chances[entry] = passes * reader.receivers[entry]
    chances[p.OWN] = 1.0 - passes
    count, reached = 0, 0
    for number in range(MOST_OPTIONS):
        option = p.OWN
        for entry in range(TEAM_SIZE):
            option = entry if chances[entry] > chances[option] else option
        if number and chances[option] < _LEAST_CHANCE:
            break
        first, count = count, count + p.BRANCHES
        draw_branches(reader, scene, option, out.paths[first:], out.weights[first:], out.mean)
        for k in range(first, count):
            out.weights[k] *= _NETWORK_COUNT
        copy_into(search.query, reader.key)
        for live in range(2):
            graph, now = recall.live if live else recall.trained, now_ns()
            if now < deadline_ns:
                begin(search, graph.status[SEED])
                if not live:
                    search.status[HEAD_START] = guided_start(recall.guide, search.query)
                walk(graph, search, restarts, now + (deadline_ns - now) // _SHARES_OF_TIME)
                reached = reached if number else max(reached, search.status[WALKS])
                factor = _LIVE_WEIGHT if live else 1.0
                count = _add_nodes(graph, search, scene.headings[option], factor, out, count)
        total = 0.0
        for k in range(first, count):
            total += out.weights[k]
        share = chances[option] ** _TEMPER / total
        for k in range(first, count):
            out.weights[k] *= share
            out.options[k] = option
        chances[option] = -1.0
    return count, reached


@kernel
def make_node(
    reader: Reader, room: Candidates, scene: Array, sequel: Array, key: Array, label: Array
) -> None:
    """Write the key and label of one sequel. An unknown place departs as the last did."""
    known, state = sequel[0], sequel[0].track.estimate
    read_scene(reader, scene[0])
    draw_branches(reader, scene[0], known.option, room.paths, room.weights, room.mean)
    copy_into(key, reader.key)
    mirror, mean = mirror_of(known.track), room.mean
    hx, hy = scene[0].headings[known.option, X], scene[0].headings[known.option, Y]
    along = across = player_x = player_y = 0.0
    for knot in range(len(p.KNOTS)):
        at, ball, player = 4 * knot, known.ball[p.KNOTS[knot] - 1], known.player[p.KNOTS[knot] - 1]
        x = ball[X] - state[BX] - mean[at + p.BALL_X]
        y = (ball[Y] - state[BY]) * mirror - mean[at + p.BALL_Y]
        if not math.isnan(x + y):
            square = hx * hx + hy * hy
            along, across = (x * hx + y * hy) / square, (y * hx - x * hy) / square
        x = player[X] - state[PX] - mean[at + p.PLAYER_X]
        y = (player[Y] - state[PY]) * mirror - mean[at + p.PLAYER_Y]
        if not math.isnan(x + y):
            player_x, player_y = x, y
        copy_into(label[at:], (along, across, player_x, player_y))
