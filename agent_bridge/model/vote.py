"""Kernels that answer an encoded query from the graphs, and learn from what then happened.

With the "nearby" vote, each graph's near nodes are evidence for or against the encoder's scores.
How much the scores, the trained graph and the live graph each count is itself learned online.
"""

import math

from agent_bridge.model import answer as a
from agent_bridge.model.encoder import ANGLE_UNIT, OUTPUTS, POWER_UNIT, STEP_UNIT, softmax
from agent_bridge.model.jit import kernel
from agent_bridge.model.observe import ACTION
from agent_bridge.model.track import ESTIMATE
from agent_bridge.model.workspace import Workspace
from bg_core.guide import guided_start
from bg_core.insert import Rules, attach
from bg_core.pinned import Pinned, unpin
from bg_core.search import (
    HEAD_START,
    POOLED,
    SEED,
    SQUARED,
    WALKS,
    Graph,
    Search,
    begin,
    pooled,
    walk,
)
from bg_core.simd import copy_into
from bg_core.votes import decide, lead
from dribblecast_jit import Array, helper
from logparse.physics.forward import clamp, motion
from logparse.physics.inverse import kick_for
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BVX, BVY, BX, DASH, KICK, PX, TURN, polar

NEARBY = -1
POOL = 16

# Places in `dials`: first the three weights, and the running size of each one's gradient.
PRIOR_WEIGHT, TRAINED_WEIGHT, LIVE_WEIGHT = range(3)
GRADIENT_SIZES = 3
VOTE, MOST_RESTARTS, SETTLE, BANDWIDTH, DIALS = range(6, 11)

_PRIOR_COUNT = 1.0
_DOUBT = 0.02
_FIRST_RESTARTS = 4
_TURN_RESTARTS = 26
_STEEPNESS = 32.0
_RATE = 0.1
_MEMORY = 0.99
_MAX_WEIGHT = 2.0


@helper
def _weigh(graph: Graph, search: Search, bandwidth: float, answer: Array, at: int) -> None:
    """How much likelier each action is among the near nodes than the encoder thought, as a log."""
    answer[at] = answer[at + 1] = answer[at + 2] = 0.0
    total = _PRIOR_COUNT
    for k in range(search.status[POOLED]):
        node, gap = pooled(search, k)
        square = (gap if graph.status[SQUARED] else gap * gap) / (bandwidth * bandwidth)
        weight = 1.0 / (1.0 + square * square)
        answer[at + int(graph.labels[node, 0])] += weight
        total += weight
    for k in range(3 if search.status[POOLED] else 0):
        expected = answer[a.PRIOR + k] * (1.0 - _DOUBT) + _DOUBT / 3.0
        answer[at + k] = math.log((answer[at + k] / expected + _PRIOR_COUNT) / total)


@helper
def _foresee(track: Array, work: Array, physics: Physics, answer: Array) -> None:
    """Choose the action, the first of equals, and work out where it takes player and ball."""
    action = KICK if answer[KICK] >= answer[DASH] else DASH
    action = action if answer[action] >= answer[TURN] else TURN
    state = track[ESTIMATE:]
    first, second = work[OUTPUTS + 3 + 2 * action], work[OUTPUTS + 4 + 2 * action] * answer[a.SIDE]
    power = clamp(first * POWER_UNIT, 0.0, physics.max_dash_power)
    angle = clamp(second * ANGLE_UNIT, -180.0, 180.0)
    if action == KICK:
        cos, sin = polar(STEP_UNIT, state[BODY])
        ax, ay = first * cos - second * sin - state[BVX], first * sin + second * cos - state[BVY]
        power, angle = kick_for(state, ax, ay, physics)
        power = min(power, physics.maxpower)
    px, py, bx, by, _ = motion(state, action, power, angle, physics)
    answer[a.CHOICE] = action
    moved = state[PX] + px, state[PX + 1] + py, state[BX] + bx, state[BX + 1] + by
    copy_into(answer[a.POWER :], (power, angle, *moved))


@kernel
def vote_nearby(
    workspace: Pinned[Workspace], trained_graph: Pinned[Graph], live_graph: Pinned[Graph],
    track: Array, restarts: int, deadline_ns: int,
) -> None:  # fmt: skip
    """With `restarts` 0, double them for as long as the answer is close: the closer, the more."""
    space, trained, live = unpin(workspace), unpin(trained_graph), unpin(live_graph)
    dials, in_trained, in_live, answer = space.dials, space.in_trained, space.in_live, space.answer
    begin(in_trained, trained.status[SEED])
    begin(in_live, live.status[SEED])
    in_trained.status[HEAD_START] = guided_start(space.guide, in_trained.query)
    most = restarts or int(dials[MOST_RESTARTS])
    settle = restarts == 0 and dials[SETTLE] != 0
    done, goal, more = 0, min(_FIRST_RESTARTS, most) if settle else most, True
    while more:
        while more and done < goal:
            # Short turns, so that a deadline leaves both graphs with about as many walks.
            count = min(goal - done, _TURN_RESTARTS)
            # From its head start, one walk in the trained graph does for a first answer.
            due = 1 if settle and done == 0 else done + count - in_trained.status[WALKS]
            more = walk(trained, in_trained, due, deadline_ns)
            more |= walk(live, in_live, count, deadline_ns)
            done += count
        _weigh(trained, in_trained, dials[BANDWIDTH], answer, a.EVIDENCE + 3)
        _weigh(live, in_live, dials[BANDWIDTH], answer, a.EVIDENCE + 6)
        for action in range(3):
            answer[action] = 0.0
            for source in range(3):
                answer[action] += dials[source] * answer[a.EVIDENCE + 3 * source + action]
        softmax(answer[0], answer[1], answer[2], answer)
        goal = min(2 * done, int(most * (1.0 - lead(answer[:3])) ** _STEEPNESS)) if settle else 0
        more &= done < goal
    answer[a.RESTARTS] = max(in_trained.status[WALKS], in_live.status[WALKS])
    _foresee(track, space.work, space.physics[0], answer)


@kernel
def vote_by_walks(
    workspace: Pinned[Workspace], trained_graph: Pinned[Graph], live_graph: Pinned[Graph],  # noqa: ARG001
    track: Array, restarts: int, deadline_ns: int,
) -> None:  # fmt: skip
    """The paper's votes, with the arguments of `vote_nearby`. The prior answers for no nodes."""
    space, trained = unpin(workspace), unpin(trained_graph)
    dials, in_trained, answer = space.dials, space.in_trained, space.answer
    most, settle = restarts or int(dials[MOST_RESTARTS]), restarts == 0 and dials[SETTLE] != 0
    decide(trained, in_trained, int(dials[VOTE]), most, settle, deadline_ns, answer[:3])
    if in_trained.status[WALKS] == 0:
        copy_into(answer, answer[a.PRIOR : a.PRIOR + 3])
    answer[a.RESTARTS] = in_trained.status[WALKS]
    _foresee(track, space.work, space.physics[0], answer)


@kernel
def absorb(
    graph: Graph,
    search: Search,
    rules: Rules,
    partners: Array,
    dials: Array,
    answer: Array,
    lesson: Array,
) -> int:
    """Learn a lesson that has just been voted on. Returns what `attach` does."""
    node = attach(graph, search, lesson[ACTION : ACTION + 1], rules, partners)
    for source in range(3 if node >= 0 and dials[VOTE] == NEARBY else 0):
        evidence = a.EVIDENCE + 3 * source
        slope = -answer[evidence + int(lesson[ACTION])]
        for action in range(3):
            slope += answer[action] * answer[evidence + action]
        size = 1.0 + _MEMORY * (dials[GRADIENT_SIZES + source] - 1.0) + slope * slope
        dials[GRADIENT_SIZES + source] = size
        dials[source] = clamp(dials[source] - _RATE * slope / math.sqrt(size), 0.0, _MAX_WEIGHT)
    return node
