"""Recordings as the streams of queries that clients would send."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.model.query import CYCLE, EXACT, FIRST_AGE, OBSERVER_X, UNUM, make_queries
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
        steps = np.diff(self.queries[:, [CYCLE, UNUM]], axis=0)
        return np.asarray((steps == (1, 0)).all(axis=1) & (self.rows[:-1] >= 0))


def dataset_queries(dataset: Dataset, *, streamed: bool = True) -> Array:
    """A dataset's rows as an exact client would send them."""
    cycles = dataset["cycle"] if streamed else None
    return make_queries(dataset.states, exact=True, cycles=cycles, unums=dataset["unum"])


def view_queries(views: Views, *, streamed: bool = True) -> Array:
    """Views as a player would send them."""
    return make_queries(
        views.states, exact=False, cycles=views.cycles if streamed else None, unums=views.unums,
        ages=views.ages, observers=views.observers,
    )  # fmt: skip


def exact_stream(dataset: Dataset, *, streamed: bool = True) -> Stream:
    """One client that sends every row."""
    return Stream(dataset_queries(dataset, streamed=streamed), np.arange(len(dataset)), dataset)


def view_streams(
    dataset: Dataset, sources: Iterable[str | os.PathLike[str]], *, streamed: bool = True
) -> list[Stream]:
    """One stream for each observer of each game. A source is a file of views or a folder of them.

    A file belongs to the game of the same name, or to the only game if it is the only file.
    """
    files = [
        file
        for source in map(Path, sources)
        for file in (sorted(source.glob("*.[cC][sS][vV]*")) if source.is_dir() else [source])
    ]
    by_name, games, streams = {game_name(file): file for file in files}, dataset.games(), []
    for game in games:
        name = str(game["game"][0])
        file = files[0] if len(files) == len(games) == 1 else by_name.get(name)
        if file is None:
            raise DribblecastError(f"no views for the game {name}: expected {name}.csv or .csv.gz")
        streams += [
            Stream(view_queries(views, streamed=streamed), views.rows, game)
            for views in read_views(file, game)
        ]
    return streams


def query_arguments(query: list[float]) -> dict[str, Any]:
    """A query as the keyword arguments of a model's or a client's `predict`."""
    arguments: dict[str, Any] = {"state": query[:EXACT], "exact": bool(query[EXACT])}
    if query[CYCLE] >= 0:
        arguments |= {"cycle": int(query[CYCLE]), "unum": int(query[UNUM])}
    if query[FIRST_AGE] >= 0:
        arguments |= {
            "ages": list(map(int, query[FIRST_AGE:])),
            "observer": query[OBSERVER_X:FIRST_AGE],
        }
    return arguments
