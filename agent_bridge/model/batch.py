"""Many queries in one call: their tracks, their features, and their keys."""

from collections.abc import Iterator, Sequence

import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.model.encoder import BoundEncoder, Encoder, encode_features
from agent_bridge.model.features import FEATURES, NAMES, describe
from agent_bridge.model.jit import kernel
from agent_bridge.model.queries import IMPOSSIBLE, is_possible
from agent_bridge.model.records import QUERY, TRACK
from agent_bridge.model.tracking import follow, new_players
from bg_core.simd import copy_record
from dribblecast_jit import Array
from logparse.physics.parameters import make_physics

PIECE = 8192


def tracks_of(
    queries: Array, physics: Array, players: Array | None = None, *, checked: bool = False
) -> Array:
    """The track after each query of one client. Pass `players` to go on from earlier ones."""
    tracks = np.empty(len(queries), TRACK)
    players = new_players() if players is None else players
    if not _follow_rows(np.require(queries, QUERY, ("C", "W")), players, physics, checked, tracks):
        raise DribblecastError(IMPOSSIBLE)
    return tracks


def track_pieces(
    queries: Array, physics: Array, *, checked: bool = False
) -> Iterator[tuple[slice, Array]]:
    """`tracks_of`, a piece at a time, for a track is large. Yields its rows and its tracks."""
    players = new_players()
    for first in range(0, len(queries), PIECE):
        rows = slice(first, first + PIECE)
        yield rows, tracks_of(queries[rows], physics, players, checked=checked)


def features_of(tracks: Array, physics: Array, names: Sequence[str]) -> Array:
    """(tracks, names), as float32."""
    described = np.zeros(len(tracks), FEATURES)
    _describe_rows(np.ascontiguousarray(tracks), physics, described)
    return described["values"].take([NAMES.index(name) for name in names], axis=1)


def keys_of(encoder: Encoder, inputs: Array) -> Array:
    """What the graphs store for rows of an encoder's inputs."""
    keys = np.empty((len(inputs), encoder.key_size), np.float32)
    _encode_rows(encoder.bind(make_physics()), np.ascontiguousarray(inputs), keys)
    return keys


@kernel
def _encode_rows(bound: BoundEncoder, inputs: Array, keys: Array) -> None:
    features = bound.encoding[0].features.values
    for row in range(len(inputs)):
        for k in range(inputs.shape[1]):
            features[bound.runner.picks[k]] = inputs[row, k]
        encode_features(bound, keys[row])


@kernel
def _follow_rows(queries: Array, players: Array, physics: Array, checked: bool, out: Array) -> bool:
    for row in range(len(queries)):
        if checked and not is_possible(queries[row]):
            return False
        copy_record(out[row], follow(players, queries[row], physics[0]).now)
    return True


@kernel
def _describe_rows(tracks: Array, physics: Array, out: Array) -> None:
    for row in range(len(tracks)):
        describe(tracks[row], physics[0], out[row])
