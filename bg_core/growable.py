"""Arrays that grow without a pause."""

import contextlib
import math
import mmap

import numpy as np

from dribblecast_jit import Array

_HUGE_PAGE = 2 << 20


class Growable:
    """Rows in page-aligned memory. Linux grows it by moving page tables, not by copying."""

    def __init__(self, dtype: str, *row_shape: int) -> None:
        self._dtype = np.dtype(dtype)
        self._row_shape = row_shape
        self._row_bytes = self._dtype.itemsize * math.prod(row_shape)
        self._memory = _map(mmap.PAGESIZE)
        self.array = self._view(0)

    def _view(self, rows: int) -> Array:
        count = rows * math.prod(self._row_shape)
        return np.frombuffer(self._memory, self._dtype, count).reshape(rows, *self._row_shape)

    def reserve(self, rows: int) -> None:
        """Make room for at least `rows`. New rows are zero, and take no memory until used."""
        held = len(self.array)
        if rows <= held:
            return
        rows = max(rows, 2 * held, 64)
        size = rows * self._row_bytes
        unit = _HUGE_PAGE if size > _HUGE_PAGE else mmap.PAGESIZE
        size = max(-(-size // unit), 1) * unit
        del self.array
        try:
            self._memory.resize(size)
        except (BufferError, SystemError):  # somebody still holds a view, or this is not Linux
            old, self._memory = self._memory, _map(size)
            self._memory[: held * self._row_bytes] = old[: held * self._row_bytes]
        except OSError:
            self.array = self._view(held)
            raise
        self.array = self._view(rows)

    def fill(self, rows: Array) -> None:
        """Start anew with a copy of `rows`, in huge pages where the system has them.

        Random reads of a large graph are faster there. Later growth does without them, because
        the system can stall for milliseconds to find one.
        """
        size = -(-max(len(rows) * self._row_bytes, 1) // _HUGE_PAGE) * _HUGE_PAGE
        huge = size > _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE")
        self._memory = _map(size)
        self.array = self._view(len(rows))
        with contextlib.suppress(OSError):
            if huge:
                self._memory.madvise(mmap.MADV_HUGEPAGE)
        self.array[: len(rows)] = rows
        with contextlib.suppress(OSError):
            if huge:
                self._memory.madvise(mmap.MADV_NOHUGEPAGE)


def _map(size: int) -> mmap.mmap:
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
