"""Recordings as the streams of queries that clients would send."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.model.queries import KEYS, make_queries
from agent_bridge.model.records import TEAM_SIZE
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.datasets.recorded_views import read_views
from logparse.datasets.simulated_views import Views
from logparse.formats.files import game_name


class Stream(NamedTuple):
    """What one client sends, and the truth to score it against."""

    queries: Array
    rows: Array
    """The row of `dataset` that each query is about, or -1."""
    dataset: Dataset

    def consecutive(self) -> Array:
        """For each query but the last: whether it is about a row, and the next one follows on."""
        follows = (np.diff(self.queries["cycle"]) == 1) & (np.diff(self.queries["unum"]) == 0)
        return np.asarray(follows & (self.rows[:-1] >= 0))


def _listed(places: Array) -> Array:
    """(rows, 11, 2) by number, as the (x, y, unum, age) of an exact client."""
    listed = np.zeros((len(places), TEAM_SIZE, 4), np.float32)
    listed[:, :, :2], listed[:, :, 2] = places, np.arange(1, TEAM_SIZE + 1)
    listed[np.isnan(listed[:, :, 0])] = np.nan
    return listed


def dataset_queries(dataset: Dataset, *, streamed: bool = True, scene: bool = True) -> Array:
    """A dataset's rows as an exact client would send them.

    Unless `streamed`, each is the nine numbers alone. `scene` adds all players and his reach.
    """
    queries = make_queries(dataset.states, exact=True)
    if streamed:
        queries["cycle"], queries["unum"] = dataset["cycle"], dataset["unum"]
    if streamed and scene:
        queries["reach"] = dataset["reach"]
        for side in ("teammates", "opponents"):
            queries[side] = _listed(dataset[side])
    return queries


def view_queries(views: Views, *, streamed: bool = True, scene: bool = True) -> Array:
    """Views as a player would send them."""
    others = {"reach": views.reach, "teammates": views.teammates, "opponents": views.opponents}
    return make_queries(
        views.states, exact=False, cycles=views.cycles if streamed else None, unums=views.unums,
        ages=views.ages, observers=views.observers, kicked=views.kicked,
        **(others if scene else {}),
    )  # fmt: skip


def exact_stream(dataset: Dataset, *, streamed: bool = True, scene: bool = True) -> Stream:
    """One client that sends every row."""
    queries = dataset_queries(dataset, streamed=streamed, scene=scene)
    return Stream(queries, np.arange(len(dataset)), dataset)


def view_files(sources: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files among the sources, and the tables in those that are folders."""
    return [
        file
        for source in map(Path, sources)
        for file in (sorted(source.glob("*.[cC][sS][vV]*")) if source.is_dir() else [source])
    ]


def view_streams(
    dataset: Dataset,
    sources: Iterable[str | os.PathLike[str]],
    *,
    streamed: bool = True,
    scene: bool = True,
    every_game: bool = True,
) -> list[Stream]:
    """One stream for each observer of each game. A source is a file of views or a folder of them.

    A file belongs to the game of the same name, or to the only game if it is the only file.
    Without `every_game`, it is enough that some game has one.
    """
    files = view_files(sources)
    by_name, games, streams = {game_name(file): file for file in files}, dataset.games(), []
    for game in games:
        name = str(game["game"][0])
        file = files[0] if len(files) == len(games) == 1 else by_name.get(name)
        if file is None and not every_game and by_name.keys() & set(dataset["game"]):
            continue
        if file is None:
            raise DribblecastError(f"no views for the game {name}: expected {name}.csv or .csv.gz")
        streams += [
            Stream(view_queries(views, streamed=streamed, scene=scene), views.rows, game)
            for views in read_views(file, game)
        ]
    return streams


def query_arguments(query: Any) -> dict[str, Any]:
    """One query as the keyword arguments of a model's or a client's `predict`."""
    arguments = {"state": query["state"].tolist(), "exact": bool(query["exact"])}
    for key in KEYS:
        value = query[key].tolist()
        if query[key].ndim == 2:
            value = [[x, y, int(unum), int(age)] for x, y, unum, age in value if not math.isnan(x)]
        if value is False or value == [] or (query[key].ndim < 2 and np.isnan(value).any()):
            continue
        arguments[key] = int(value) if key in ("cycle", "unum") else value
    return arguments
