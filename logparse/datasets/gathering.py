"""Joining many datasets without ever holding both the parts and the whole."""

import numpy as np

from dribblecast_jit import Array
from logparse.datasets.columns import COLUMNS
from logparse.datasets.dataset import Dataset


class Gatherer:
    """Numbers are appended to buffers that grow in place, so each part is freed as it comes."""

    def __init__(self) -> None:
        self._numbers = {n: bytearray() for n, c in COLUMNS.items() if c.dtype not in ("U", "O")}
        self._texts: dict[str, list[Array]] = {n: [] for n in COLUMNS if n not in self._numbers}
        self.physics: dict[str, dict[str, float]] = {}
        self.rows = 0

    def take_from(self, part: Dataset, wanted: Array) -> None:
        """Add the rows of a mask. The part is left without its columns."""
        rows = slice(None) if wanted.all() else wanted
        for name, buffer in self._numbers.items():
            values = np.ascontiguousarray(part.columns.pop(name)[rows], COLUMNS[name].dtype)
            buffer += values.reshape(-1).view(np.uint8).data
        for name, texts in self._texts.items():
            texts.append(part.columns.pop(name)[rows])
        self.rows += int(wanted.sum())

    def dataset(self) -> Dataset:
        """All rows so far. Nothing can be added afterwards."""
        if not self.rows:
            return Dataset()
        columns = {name: np.concatenate(texts) for name, texts in self._texts.items()}
        for name, buffer in self._numbers.items():
            column = COLUMNS[name]
            columns[name] = np.frombuffer(buffer, column.dtype).reshape(-1, *column.shape)
        return Dataset({name: columns[name] for name in COLUMNS}, self.physics)
