"""Arrays that grow, and begin on a cache line."""

import math

import numpy as np

from dribblecast_jit import Array

_CACHE_LINE = 64
_LEAST_ROWS = 64


def aligned_zeros(shape: tuple[int, ...], dtype: str) -> Array:
    """Zeros that begin on a cache line, so that a row of 16 floats lies in one and not in two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


class Growable:
    """Rows in `array`, which is replaced by one of twice the length when they need more room."""

    def __init__(self, dtype: str, *row_shape: int) -> None:
        self._dtype, self._row_shape = dtype, row_shape
        self.array = aligned_zeros((0, *row_shape), dtype)

    def reserve(self, rows: int) -> None:
        """Make room for at least `rows`. New rows are zero."""
        if rows > len(self.array):
            self.fill(self.array, max(rows, 2 * len(self.array), _LEAST_ROWS))

    def fill(self, rows: Array, room: int = 0) -> None:
        """Start anew with a copy of `rows`."""
        self.array = aligned_zeros((max(len(rows), room), *self._row_shape), self._dtype)
        self.array[: len(rows)] = rows
