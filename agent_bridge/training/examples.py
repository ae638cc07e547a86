"""From a dataset to what each expert is trained on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model.batch import features_of, track_pieces
from agent_bridge.model.encoder import ANGLE_UNIT, POWER_UNIT, STEP_UNIT
from agent_bridge.model.records import CASE
from agent_bridge.streams import Stream, dataset_queries, view_queries
from agent_bridge.training.displacing import displaced
from agent_bridge.training.jobs import end_if_unwanted
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.simulated_views import simulate_views
from logparse.physics.state import KICK, PY

_PIECE_ROWS = 16_384
_MOST_EXACT_EXAMPLES = 840_000
"""The encoder is fitted to a sample of rows that would give more. The graph is offered them all."""
_ENOUGH_EXACT_ROWS = 25_000
_MOST_COPIES = 4
_VIEW_ROWS = 130_000
_MOST_VIEW_PASSES = 24
_ENOUGH_INFORMED_ROWS = 5000

Client = Mapping[tuple[str, ...], float]
"""A kind of client: how often it does not send each group of keys."""
_SCENE = "teammates", "opponents"
ALONE: Client = {("cycle", "unum", "reach", *_SCENE): 1.0}
_STREAMING: Client = {("reach",): 0.5, _SCENE: 0.5}
_UNINFORMED: Client = {("reach",): 1.0, _SCENE: 0.7}
_INFORMED: Client = {_SCENE: 0.25}
_VIEWING: Client = {
    ("cycle",): 0.2, ("observer",): 0.1, ("ages",): 0.05, ("kicked",): 0.3, ("reach",): 0.3,
    _SCENE: 0.5,
}  # fmt: skip


class Examples(NamedTuple):
    """Features, with what the dribbler then did."""

    features: Array
    parameters: Array
    """The two numbers that the network gives for the action, mirrored as the features are."""
    cases: Array
    """A `CASE` for each."""

    @property
    def actions(self) -> Array:
        """Indices into `ACTIONS`."""
        return np.ascontiguousarray(self.cases["action"])

    def take(self, rows: slice | Array) -> "Examples":
        """The examples picked by a slice, mask or index array."""
        return Examples(*(column[rows] for column in self))

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        """All of `parts`, in order."""
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Describer(NamedTuple):
    """Turns rows and streams into examples with the features of these names."""

    names: Sequence[str]
    physics: Array
    rng: np.random.Generator

    def of_stream(self, stream: Stream) -> Examples:
        """An example for each query that is about a row."""
        end_if_unwanted()
        scored, dataset = stream.rows >= 0, stream.dataset
        features = [np.empty((0, len(self.names)), np.float32)] + [
            features_of(tracks[scored[rows]], self.physics, self.names)
            for rows, tracks in track_pieces(stream.queries, self.physics)
        ]
        rows = stream.rows[scored]
        cases = np.empty(len(rows), CASE)
        cases["state"], cases["action"] = stream.queries["state"][scored], dataset.actions[rows]
        cases["power"], cases["angle"] = dataset.parameters[rows].T
        targets = _parameter_targets(dataset)[rows].astype(np.float32)
        if not self.names[0].startswith("raw."):
            targets[cases["state"][:, PY] < 0, 1] *= -1
        return Examples(np.concatenate(features), targets, cases)

    def of_rows(self, dataset: Dataset, client: Client, *, moved: bool = False) -> Examples:
        """Each row once, as a client of one kind sends it."""
        queries = dataset_queries(displaced(dataset, self.rng) if moved else dataset)
        leave_out(queries, client, self.rng)
        return self.of_stream(Stream(queries, np.arange(len(dataset)), dataset))

    def exact(self, dataset: Dataset) -> Examples:
        """Each row for each kind of client; for a small dataset, displaced copies too."""
        kinds = [(ALONE, _ENOUGH_EXACT_ROWS), (_STREAMING, _ENOUGH_EXACT_ROWS)]
        if has_types(dataset):
            kinds[1:] = (_UNINFORMED, _ENOUGH_EXACT_ROWS), (_INFORMED, _ENOUGH_INFORMED_ROWS)
        copies = [
            (client, copy > 0)
            for client, enough in kinds
            for copy in range(min(_MOST_COPIES, math.ceil(enough / len(dataset))))
        ]
        chosen = some_runs(dataset, _MOST_EXACT_EXAMPLES / len(copies), self.rng)
        # They are written in place, since joining them would take twice the memory.
        count, first = len(chosen) * len(copies), 0
        features = np.empty((count, len(self.names)), np.float32)
        examples = Examples(features, np.empty((count, 2), np.float32), np.empty(count, CASE))
        for rows in np.array_split(chosen, math.ceil(len(chosen) / _PIECE_ROWS)):
            piece = dataset.take(rows)
            for client, moved in copies:
                for column, part in zip(
                    examples, self.of_rows(piece, client, moved=moved), strict=True
                ):
                    column[first : first + len(rows)] = part
                first += len(rows)
        return examples

    def each_row_once(self, dataset: Dataset) -> Iterator[Examples]:
        """Every row in order, with its past or without, a piece at a time."""
        for piece in pieces_of(dataset):
            both = Examples.join([self.of_rows(piece, client) for client in (ALONE, _STREAMING)])
            halves = len(piece) * self.rng.integers(2, size=len(piece))
            yield both.take(np.arange(len(piece)) + halves)

    def viewed(self, dataset: Dataset, recorded: Sequence[Stream], effort: float) -> Examples:
        """Recorded views, and simulated ones in which each pass has other observers."""
        wanted, real = (
            _VIEW_ROWS * effort,
            sum(int((stream.rows >= 0).sum()) for stream in recorded),
        )
        copies = 2 if real < wanted / 2 else 1  # each with other keys left out
        parts = [self._of_views(s._replace(queries=s.queries.copy())) for s in [*recorded] * copies]
        wanted = max(wanted - copies * real, wanted / 2)
        dataset = sample_runs(dataset, wanted, self.rng)
        for number in range(max(1, round(min(_MOST_VIEW_PASSES * effort, wanted / len(dataset))))):
            for piece in pieces_of(dataset):
                views = simulate_views(displaced(piece, self.rng) if number else piece, self.rng)
                parts.append(self._of_views(Stream(view_queries(views), views.rows, piece)))
        return Examples.join(parts)

    def _of_views(self, stream: Stream) -> Examples:
        leave_out(stream.queries, _VIEWING, self.rng)
        return self.of_stream(stream)


def leave_out(queries: Array, chances: Mapping[Any, float], rng: np.random.Generator) -> None:
    """Blank each tuple of keys in some runs of queries, by its chance."""
    runs = np.cumsum(np.diff(queries["cycle"], prepend=np.nan) != 1)
    for keys, chance in chances.items():
        silent = (rng.random(runs.max(initial=0) + 1) < chance)[runs]
        for key in keys:
            queries[key][silent] = np.nan if queries[key].dtype.kind == "f" else False


def has_types(dataset: Dataset) -> bool:
    """Whether the dribblers differ in their reach, as they do in matches and not in drills."""
    known = dataset["reach"][np.isfinite(dataset["reach"])]
    return bool(len(known) and np.ptp(known) > 0)


def pieces_of(dataset: Dataset) -> Iterator[Dataset]:
    """Parts whose queries are small enough to hold at once."""
    for first in range(0, len(dataset), _PIECE_ROWS):
        yield dataset.take(slice(first, first + _PIECE_ROWS))


def some_runs(
    dataset: Dataset, rows: float, rng: np.random.Generator, among: Array | None = None
) -> Array:
    """The numbers of about so many rows, in whole runs; with a mask, only from among its rows."""
    offered = np.arange(len(dataset)) if among is None else np.flatnonzero(among)
    if len(offered) <= rows:
        return offered
    runs = np.cumsum(dataset.run_starts())[offered]
    chosen = rng.random(runs[-1] + 1) < rows / len(offered)
    chosen[runs[0]] = True
    return offered[chosen[runs]]


def sample_runs(
    dataset: Dataset, rows: float, rng: np.random.Generator, among: Array | None = None
) -> Dataset:
    """The rows of `some_runs`."""
    chosen = some_runs(dataset, rows, rng, among)
    return dataset if len(chosen) == len(dataset) else dataset.take(chosen)


def _parameter_targets(dataset: Dataset) -> Array:
    step = dataset["next_bx"] - dataset["bx"] + 1j * (dataset["next_by"] - dataset["by"])
    step *= np.exp(-1j * np.radians(dataset["body"])) / STEP_UNIT
    return np.where(
        (dataset.actions == KICK)[:, None],
        np.column_stack([step.real, step.imag]),
        dataset.parameters / (POWER_UNIT, ANGLE_UNIT),
    )
