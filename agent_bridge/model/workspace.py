"""All that the kernels need to answer a query, besides the graphs."""

from typing import NamedTuple

from agent_bridge.model.encoder import Encoder
from bg_core.search import Search
from dribblecast_jit import Array


class Workspace(NamedTuple):
    """An expert's fixed parts, and from `work` on the memory that each thread needs for itself."""

    encoder: Encoder
    physics: Array
    raw: bool
    """Whether the features are the nine numbers as they are."""
    dials: Array
    guide: Array
    """Where the first walk in the trained graph starts."""
    work: Array
    cursors: Array
    in_trained: Search
    in_live: Search
    answer: Array
