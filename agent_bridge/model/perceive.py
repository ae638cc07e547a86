"""Kernels that turn a track into the encoder's scores and a search key."""

from agent_bridge.model import answer as a
from agent_bridge.model.encoder import KEY, SCORES, Encoder, encode
from agent_bridge.model.features import describe, mirror_sign
from agent_bridge.model.jit import kernel
from agent_bridge.model.observe import is_dribbling
from agent_bridge.model.query import EXACT
from agent_bridge.model.track import advance
from agent_bridge.model.workspace import Workspace
from bg_core.pinned import Pinned, unpin
from bg_core.simd import copy_into
from dribblecast_jit import Array, helper
from logparse.physics.parameters import Physics


@helper
def _write_features(track: Array, physics: Physics, raw: bool, out: Array) -> float:
    """The nine numbers as they are, or the body-frame features. Returns the mirror sign."""
    if raw:
        copy_into(out, track[:EXACT])
        return 1.0
    describe(track, physics, out)
    return mirror_sign(track)


@kernel
def perceive(workspace: Pinned[Workspace], track: Array) -> None:
    """Encode the track's last query."""
    space = unpin(workspace)
    work, answer, key = space.work, space.answer, space.in_trained.query
    answer[a.SIDE] = _write_features(track, space.physics[0], space.raw, work)
    answer[a.DRIBBLING] = is_dribbling(track)
    encode(space.encoder, work, space.cursors, answer[a.PRIOR :])
    copy_into(answer[a.EVIDENCE :], work[SCORES : SCORES + 3])
    copy_into(key, work[KEY : KEY + len(key)])


@kernel
def describe_rows(
    queries: Array, track: Array, physics: Array, raw: bool, out: Array, sides: Array
) -> None:
    """The features of a stream of queries, and the sign that each was mirrored by."""
    for row in range(len(queries)):
        advance(track, queries[row], physics[0])
        sides[row] = _write_features(track, physics[0], raw, out[row])


@kernel
def key_rows(
    encoder: Encoder, features: Array, work: Array, cursors: Array, prior: Array, keys: Array
) -> None:
    """The search key of each row of features."""
    for row in range(len(features)):
        copy_into(work, features[row])
        encode(encoder, work, cursors, prior)
        copy_into(keys[row], work[KEY : KEY + keys.shape[1]])
