"""The kernel that answers many queries in one call."""

from agent_bridge.model.answer import ANSWER_SIZE
from agent_bridge.model.jit import kernel
from agent_bridge.model.perceive import perceive
from agent_bridge.model.query import CYCLE
from agent_bridge.model.track import advance
from agent_bridge.model.vote import NEARBY, VOTE, vote_by_walks, vote_nearby
from agent_bridge.model.workspace import Workspace
from bg_core.pinned import Pinned, unpin
from bg_core.search import NO_DEADLINE, Graph
from bg_core.simd import copy_into
from dribblecast_jit import Array


@kernel
def answer_rows(
    workspace: Pinned[Workspace], trained: Pinned[Graph], live: Pinned[Graph], track: Array,
    restarts: int, queries: Array, first: int, out: Array,
) -> None:  # fmt: skip
    """Answer a stream of queries from `first` on, without learning. Those before are its past."""
    space = unpin(workspace)
    arguments = workspace, trained, live, track, restarts, NO_DEADLINE
    for row in range(first + len(out)):
        if row >= first or queries[row, CYCLE] >= 0:
            advance(track, queries[row], space.physics[0])
        if row >= first:
            perceive(workspace, track)
            if space.dials[VOTE] == NEARBY:
                vote_nearby(*arguments)
            else:
                vote_by_walks(*arguments)
            copy_into(out[row - first], space.answer[:ANSWER_SIZE])
