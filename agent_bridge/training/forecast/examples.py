"""From a dataset to scenes, each with what followed it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from agent_bridge.model.batch import track_pieces
from agent_bridge.model.forecast.paths import KNOTS, OWN, PASS_WITHIN
from agent_bridge.model.forecast.reading import SCENE, describe_scenes
from agent_bridge.model.records import LESSON, UNUM
from agent_bridge.streams import Stream, exact_stream, view_queries
from agent_bridge.training.examples import leave_out, pieces_of, sample_runs
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.simulated_views import simulate_views
from logparse.physics.state import BX, PVX, PX, PY

_MOST_ROWS = 90_000
_MOST_VIEWS = 130_000
_MOST_VIEW_PASSES = 4
_ALONE_WEIGHT = 0.3
"""A dribbler without team-mates, as in a drill, is easy to forecast."""
_SPARSE_ROWS = 0.3
"""The share of the rows that is used once more, as sent by a client who says less."""
_SCENE = ("teammates", "opponents")
_SPARSE_LEFT_OUT = {_SCENE: 0.8, ("opponents",): 0.2, ("cycle", "unum"): 0.3, ("reach",): 0.6}
_VIEW_LEFT_OUT = {
    _SCENE: 0.12, ("opponents",): 0.02, ("teammates",): 0.02, ("cycle",): 0.05, ("unum",): 0.03,
    ("observer",): 0.05, ("ages",): 0.03, ("kicked",): 0.1, ("reach",): 0.1,
}  # fmt: skip
"""How often an imagined client does not send these keys."""


class Examples(NamedTuple):
    """What the networks read, and what they should give."""

    situations: Array
    """The model's features, then those of the situation."""
    options: Array
    headings: Array
    ball_velocity: Array
    paths: Array
    """(examples, 4, knots), NaN where unknown."""
    taken: Array
    """The option."""
    release: Array
    release_in: Array
    exact: Array
    weights: Array

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        """All of `parts`, in order."""
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def usable_rows(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """Rows that have a sequel. Of too many, each game gives an equal share at most."""
    games = [game for game in dataset.games() if np.isfinite(game["ball_path"][:, 0, 0]).any()]
    room, parts = float(_MOST_ROWS), []
    for left, game in zip(range(len(games), 0, -1), sorted(games, key=len), strict=True):
        parts.append(sample_runs(game, room / left, rng))
        room -= len(parts[-1])
    return Dataset.join(parts)


def row_weights(dataset: Dataset) -> Array:
    """How much each row counts."""
    return np.where(np.isnan(dataset["opponents"][:, :, 0]).all(axis=1), _ALONE_WEIGHT, 1.0)


def make_examples(
    dataset: Dataset, recorded: Sequence[Stream], physics: Array, rng: np.random.Generator
) -> Examples:
    """Each row as an exact state, some again with less said, and views of them."""
    streams = _streams(dataset, recorded, rng)
    return Examples.join(
        [
            _examples(sequels, stream.dataset.take(rows), physics)
            for stream in streams
            for rows, sequels in sequels_of(stream, physics)
        ]
    )


def _streams(
    dataset: Dataset, recorded: Sequence[Stream], rng: np.random.Generator
) -> Iterator[Stream]:
    yield from map(exact_stream, pieces_of(dataset))
    sparse = exact_stream(sample_runs(dataset, _SPARSE_ROWS * len(dataset), rng))
    leave_out(sparse.queries, _SPARSE_LEFT_OUT, rng)
    yield sparse
    for stream in _view_streams(dataset, recorded, rng):
        leave_out(stream.queries, _VIEW_LEFT_OUT, rng)
        yield stream


def _view_streams(
    dataset: Dataset, recorded: Sequence[Stream], rng: np.random.Generator
) -> Iterator[Stream]:
    """Recorded views, up to half of all; and simulated ones."""
    room = _MOST_VIEWS
    for number in rng.permutation(len(recorded)):
        if room > _MOST_VIEWS / 2 and np.isfinite(recorded[number].dataset["release"]).any():
            room -= int((recorded[number].rows >= 0).sum())
            yield recorded[number]._replace(queries=recorded[number].queries.copy())
    passes = min(max(room / len(dataset), 0.5), _MOST_VIEW_PASSES)
    for done in range(int(np.ceil(passes))):
        for piece in pieces_of(sample_runs(dataset, (passes - done) * len(dataset), rng)):
            views = simulate_views(piece, rng)
            yield Stream(view_queries(views), views.rows, piece)


def sequels_of(stream: Stream, physics: Array) -> Iterator[tuple[Array, Array]]:
    """The rows that a stream's queries are about, and their sequels, a piece at a time."""
    for piece, tracks in track_pieces(stream.queries, physics):
        rows = stream.rows[piece]
        rows, tracks = rows[rows >= 0], tracks[rows >= 0]
        truth, sequels = stream.dataset.take(rows), np.empty(len(rows), LESSON)
        states = truth.states[:, None]
        sequels["track"] = tracks
        sequels["ball"] = states[..., BX:PVX] + truth["ball_path"]
        sequels["player"] = states[..., PX:BX] + truth["player_path"]
        passing = (truth["release_in"] <= PASS_WITHIN) & (truth["receiver"] > 0)
        named = tracks["query"]["opponents"][:, :, UNUM] == truth["receiver"][:, None]
        sequels["option"] = np.where(passing & named.any(axis=1), named.argmax(axis=1), OWN)
        yield rows, sequels


def _examples(sequels: Array, truth: Dataset, physics: Array) -> Examples:
    tracks, scenes = np.ascontiguousarray(sequels["track"]), np.zeros(len(sequels), SCENE)
    describe_scenes(tracks, physics, scenes)
    start, query = tracks["estimate"][:, None], tracks["query"]
    ball = sequels["ball"][:, KNOTS - 1] - start[..., BX:PVX]
    player = sequels["player"][:, KNOTS - 1] - start[..., PX:BX]
    paths = np.concatenate([ball, player], axis=2, dtype=np.float32).transpose(0, 2, 1)
    paths[query["state"][:, PY] < 0, 1::2] *= -1
    return Examples(
        np.hstack([scenes["features"]["values"], scenes["situation"]["values"]], dtype=np.float16),
        scenes["options"]["values"].astype(np.float16),
        scenes["headings"].copy(),
        scenes["ball_velocity"].copy(),
        paths,
        sequels["option"].copy(),
        truth["release"].astype(np.float32),
        truth["release_in"].astype(np.float32),
        query["exact"].copy(),
        row_weights(truth),
    )
