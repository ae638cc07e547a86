"""The recordings and their splits, and a fair way to time several systems at once."""

import contextlib
import gc
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from agent_bridge.config import Config
from agent_bridge.errors import DribblecastError
from agent_bridge.model import OpponentModel, save_model
from agent_bridge.training.train import train
from dribblecast_jit import Array
from logparse import Dataset, collect

T = TypeVar("T")
FULL_ROWS = 409_600
_BLOCK = 250


class Setting(NamedTuple):
    """What every benchmark is given."""

    logs: Path
    plots: Path
    quick: bool

    @property
    def views(self) -> list[Path]:
        """The folders of what helios-base's players saw in the matches."""
        return [self.logs / "views", self.logs / "champions" / "views"]

    def files(self, pattern: str) -> list[Path]:
        """The recordings that match a pattern."""
        if not (found := sorted(self.logs.glob(f"{pattern}.rcg.gz"))):
            raise DribblecastError(f"{self.logs} holds no {pattern}.rcg.gz")
        return found

    def rows(self, pattern: str, team: str | None = None, limit: int | None = None) -> Dataset:
        """Their rows."""
        return collect(self.files(pattern), team=team, limit=limit).dataset

    def drills(self) -> tuple[Dataset, Dataset]:
        """Training and test rows of the helios drills."""
        known = self.rows("drills/helios-drill-0[1-8]", limit=self.size(FULL_ROWS, 6400))
        return known, self.rows("drills/helios-drill-09", limit=self.size(10**6, 2000))

    def size(self, full: T, quick: T) -> T:
        """One value for a real run, another for a quick one."""
        return quick if self.quick else full


class Timed(NamedTuple):
    """One system's answers, and the microseconds that each took."""

    answers: list[Any]
    micros: Array

    def percentile(self, rank: float) -> float:
        """Of the times."""
        return float(np.percentile(self.micros, rank))


def time_interleaved(
    systems: Mapping[T, Callable[[Any], Any]], items: Sequence[Any]
) -> dict[T, Timed]:
    """Give every item to every system, a block at a time, so that drift affects all alike.

    Each starts at another block, or it would find in the cache what the one before it just read.
    """
    answers: dict[T, list[Any]] = {name: [None] * len(items) for name in systems}
    nanos = {name: [0] * len(items) for name in systems}
    clock, blocks = time.perf_counter_ns, range(0, len(items), _BLOCK)
    for system in systems.values():
        system(items[0])
    gc.disable()
    try:
        for turn in range(len(blocks)):
            for place, (name, system) in enumerate(systems.items()):
                first = blocks[(turn + place * len(blocks) // len(systems)) % len(blocks)]
                for at, item in enumerate(items[first : first + _BLOCK], first):
                    start = clock()
                    answer = system(item)
                    end = clock()
                    nanos[name][at], answers[name][at] = end - start, answer
    finally:
        gc.enable()
    return {name: Timed(answers[name], np.array(nanos[name]) / 1e3) for name in systems}


def afresh(dataset: Dataset, config: Config | None = None, **options: Any) -> OpponentModel:
    """A model of these rows alone, for the action on exact states."""
    parts: dict[str, Any] = {"views": False, "forecast": False, "advice": False}
    return train(dataset, config, base=None, **(parts | options))


def timed(work: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    """A call's result, and its seconds."""
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def error_percent(answers: Any, truth: Array) -> float:
    """The share of wrong answers."""
    return float(100 * np.mean(np.asarray(answers) != truth))


def resident_mb(process: int | str = "self", field: str = "VmRSS") -> float:
    """A process's resident memory; with "VmHWM", its peak."""
    return (
        int(Path(f"/proc/{process}/status").read_text().split(f"{field}:")[1].split()[0])
        * 1024
        / 1e6
    )


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder with a path short enough for sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def saved(model: OpponentModel, folder: Path) -> Path:
    """The model, as a new file in `folder`."""
    path = folder / f"model-{len(list(folder.iterdir()))}.npz"
    save_model(model, path)
    return path
