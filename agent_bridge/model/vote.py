"""Kernels that answer a track from the graphs, and learn from what then happened.

With the "nearby" vote, each graph's near nodes are evidence for or against the encoder's scores.
How much the scores, the trained graph and the live graph each count is itself learned online.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from agent_bridge.model.commands import CANDIDATE, MAX_CANDIDATES, choose_commands
from agent_bridge.model.encoder import STEP_UNIT, BoundEncoder, encode_track, softmax
from agent_bridge.model.features.blocks import local
from agent_bridge.model.jit import kernel
from agent_bridge.model.records import Record, record
from bg_core.guide import guided_start
from bg_core.insert import Rules, attach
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
from bg_core.simd import copy_into, copy_record
from bg_core.votes import decide, lead
from dribblecast_jit import Array, helper
from logparse.physics.forward import clamp
from logparse.physics.state import ACTIONS, KICK

NEARBY = -1
ENCODER, TRAINED, LIVE = range(3)
"""The sources of evidence."""
ACTION, STEP_X, STEP_Y = range(3)
"""A node's label. Only the live graph has the ball's step, which it keeps in the body frame."""

VOTER = record(
    ("vote", "i8"),  # NEARBY, or one of bg_core's votes
    ("most_restarts", "i8"),
    ("settle", "?"),
    ("bandwidth", "f8"),  # a node at this distance counts half
    ("weights", "f8", 3),  # of each source
    ("gradient_sizes", "f8", 3),  # for each weight, a running sum of its squared gradients
    ("evidence", "f8", (3, len(ACTIONS))),  # each source's scores for the last query
    ("label", "f4", 3),
    ("kicks", "f8", (MAX_CANDIDATES, len(CANDIDATE))),
)
"""How a memory votes."""

_PRIOR_COUNT = 1.0
_DOUBT = 0.02
_FIRST_RESTARTS = 4
_TURN_RESTARTS = 26
_STEEPNESS = 32.0
_RATE = 0.1
_MEMORY = 0.99
_MAX_WEIGHT = 2.0
_LIVE_KICK_WEIGHT = 0.25
"""What a learned kick in the very same situation weighs, where all the network's weigh 1."""


class Ballot(NamedTuple):
    """All that a vote reads and writes, besides the graphs."""

    bound: BoundEncoder
    voter: Array
    guide: Array
    in_trained: Search
    in_live: Search


@helper
def _nearness(graph: Graph, gap: float, bandwidth: float) -> float:
    square = (gap if graph.status[SQUARED] else gap * gap) / (bandwidth * bandwidth)
    return 1.0 / (1.0 + square * square)


@helper
def _weigh(graph: Graph, search: Search, bandwidth: float, prior: Array, out: Array) -> None:
    """How much likelier each action is among the near nodes than the encoder thought, as a log."""
    out[0] = out[1] = out[2] = 0.0
    total = _PRIOR_COUNT
    for k in range(search.status[POOLED]):
        node, gap = pooled(search, k)
        weight = _nearness(graph, gap, bandwidth)
        out[int(graph.labels[node, ACTION])] += weight
        total += weight
    for k in range(3 if search.status[POOLED] else 0):
        expected = prior[k] * (1.0 - _DOUBT) + _DOUBT / 3.0
        out[k] = math.log((out[k] / expected + _PRIOR_COUNT) / total)


@helper
def _learned_kicks(live: Graph, search: Search, voter: Record) -> int:
    """List the kicks of the near live nodes in `voter.kicks`. Returns how many."""
    count = 0
    for k in range(search.status[POOLED]):
        node, gap = pooled(search, k)
        label = live.labels[node]
        if label[ACTION] == KICK and not math.isnan(label[STEP_X]):
            weight = _LIVE_KICK_WEIGHT * _nearness(live, gap, voter.bandwidth)
            copy_into(voter.kicks[count], (weight, float(label[STEP_X]), float(label[STEP_Y])))
            count += 1
    return count


@helper
def _vote(
    ballot: Ballot, trained: Graph, live: Graph, track: Record, restarts: int, deadline_ns: int
) -> None:
    """With `restarts` 0, double them for as long as the answer is close: the closer, the more."""
    encoding, voter = ballot.bound.encoding[0], ballot.voter[0]
    in_trained, in_live, probs = ballot.in_trained, ballot.in_live, encoding.answer.probs
    begin(in_trained, trained.status[SEED])
    begin(in_live, live.status[SEED])
    in_trained.status[HEAD_START] = guided_start(ballot.guide, in_trained.query)
    copy_into(voter.evidence[ENCODER], encoding.scores)
    most, settle = restarts or voter.most_restarts, restarts == 0 and voter.settle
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
        _weigh(trained, in_trained, voter.bandwidth, encoding.prior, voter.evidence[TRAINED])
        _weigh(live, in_live, voter.bandwidth, encoding.prior, voter.evidence[LIVE])
        for action in range(3):
            probs[action] = 0.0
            for source in range(3):
                probs[action] += voter.weights[source] * voter.evidence[source, action]
        softmax(probs[0], probs[1], probs[2], probs)
        goal = min(2 * done, int(most * (1.0 - lead(probs)) ** _STEEPNESS)) if settle else 0
        more &= done < goal
    encoding.answer.restarts = max(in_trained.status[WALKS], in_live.status[WALKS])
    learned = _learned_kicks(live, in_live, voter)
    choose_commands(encoding, ballot.bound.heads, track, voter.kicks, learned)


@helper
def _vote_as_paper(
    ballot: Ballot, trained: Graph, _: Graph, track: Record, restarts: int, deadline_ns: int
) -> None:
    """The walks' ends vote. The encoder answers only for an empty graph."""
    encoding, voter, search = ballot.bound.encoding[0], ballot.voter[0], ballot.in_trained
    most, settle = restarts or voter.most_restarts, restarts == 0 and voter.settle
    decide(trained, search, voter.vote, most, settle, deadline_ns, encoding.answer.probs)
    if search.status[WALKS] == 0:
        copy_into(encoding.answer.probs, encoding.prior)
    encoding.answer.restarts = search.status[WALKS]
    choose_commands(encoding, ballot.bound.heads, track, voter.kicks, 0)


def _answering(vote: Callable[..., None]) -> Callable[..., None]:
    """A kernel for each kind of vote, so that only those who use the paper's compile them."""

    @kernel
    def answer_tracks(
        ballot: Ballot, trained: Graph, live: Graph, tracks: Array, restarts: int,
        deadline_ns: int, out: Array,
    ) -> None:  # fmt: skip
        for row in range(len(tracks)):
            encode_track(ballot.bound, tracks[row], ballot.in_trained.query)
            vote(ballot, trained, live, tracks[row], restarts, deadline_ns)
            copy_record(out[row], ballot.bound.encoding[0].answer)

    return answer_tracks


answer_tracks, answer_tracks_as_paper = _answering(_vote), _answering(_vote_as_paper)


@kernel
def store_lesson(
    ballot: Ballot, graph: Graph, search: Search, rules: Rules, partners: Array, lesson: Array,
    place: int,
) -> int:  # fmt: skip
    """Learn a lesson that has just been voted on. `place` and the result are those of `attach`."""
    encoding, voter, action = ballot.bound.encoding[0], ballot.voter[0], lesson[0].action
    step, frame = lesson[0].ball_step, (encoding.frame[0], encoding.frame[1], encoding.frame[2])
    x, y = local(step[0] / STEP_UNIT, step[1] / STEP_UNIT, frame)
    copy_into(voter.label, (float(action), x, y))
    node = attach(graph, search, voter.label[: graph.labels.shape[1]], rules, partners, place)
    for source in range(3 if node >= 0 and voter.vote == NEARBY else 0):
        slope = -voter.evidence[source, action]
        for other in range(3):
            slope += encoding.answer.probs[other] * voter.evidence[source, other]
        size = 1.0 + _MEMORY * (voter.gradient_sizes[source] - 1.0) + slope * slope
        voter.gradient_sizes[source] = size
        moved = voter.weights[source] - _RATE * slope / math.sqrt(size)
        voter.weights[source] = clamp(moved, 0.0, _MAX_WEIGHT)
    return node
