"""Kernels that turn a track into the encoder's scores and a search key."""

from agent_bridge.model import answer as a
from agent_bridge.model.encoder import KEY, SCORES, Encoder, encode
from agent_bridge.model.features import describe, mirror_sign
from agent_bridge.model.jit import kernel
from agent_bridge.model.observe import is_dribbling
from agent_bridge.model.query import EXACT
from agent_bridge.model.track import advance
from bg_core.jit import Array, helper
from bg_core.simd import copy_into
from logparse.physics import Physics


@helper
def _write_features(track: Array, physics: Physics, raw: bool, out: Array) -> float:
    """The nine numbers as they are, or the body-frame features. Returns the mirror sign."""
    if raw:
        copy_into(out, track[:EXACT])
        return 1.0
    describe(track, physics, out)
    return mirror_sign(track)


@kernel
def perceive(
    encoder: Encoder, physics: Array, raw: bool, work: Array, cursors: Array, key: Array,
    answer: Array, track: Array,
) -> None:  # fmt: skip
    """Encode the track's last query."""
    answer[a.SIDE] = _write_features(track, physics[0], raw, work)
    answer[a.DRIBBLING] = is_dribbling(track)
    encode(encoder, work, cursors, answer[a.PRIOR :])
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
