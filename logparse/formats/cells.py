"""A table's cells as text and numbers, however people typed them."""

import contextlib
import itertools
import math
import operator
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from dribblecast_jit import Array
from logparse.errors import LogError

MAX_TEXT_CHARACTERS = 255
_MISSING = ("", "na", "n/a", "null", "none")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.'\s])\d{3}(?:\1\d{3})*(?:[,.]\d+)?")

Rows = Sequence[Sequence[str]]


class CellReader:
    """Turns rows of cells into the columns that `kinds` gives a dtype for, and `places` a place.

    Only whole numbers and the columns in `thousands` get so large that their digits are grouped.

    >>> reader = CellReader({"x": "f4", "cycle": "i4"}, {"x": 0, "cycle": 1})
    >>> {name: cells.tolist() for name, cells in reader.read([["1,125", "3.000"]], [2]).items()}
    {'x': [1.125], 'cycle': [3000]}
    """

    def __init__(
        self, kinds: Mapping[str, str], places: Mapping[str, int], thousands: Collection[str] = ()
    ) -> None:
        self._kinds = kinds
        self._texts = {name: place for name, place in places.items() if kinds[name] in "UO"}
        self._numbers = [name for name in places if name not in self._texts]
        self._places = [places[name] for name in self._numbers]
        self._whole = np.array([np.dtype(kinds[name]).kind == "i" for name in self._numbers], bool)
        self._large = self._whole | np.isin(self._numbers, list(thousands))
        self._decimal_mark = ""

    def read(self, rows: Rows, lines: Sequence[int]) -> dict[str, Array]:
        """The columns of some rows, whose numbers in the file are `lines`."""
        columns = {
            name: self._text(name, [row[at] for row in rows]) for name, at in self._texts.items()
        }
        if not self._numbers:
            return columns
        # Row by row is the order in which the cells lie in memory, and twice as quick.
        pick = operator.itemgetter(*self._places, self._places[0])
        cells = list(itertools.chain.from_iterable(pick(row)[:-1] for row in rows))
        values = self._values(cells).reshape(len(rows), -1)
        unwhole = ~((values == np.rint(values)) & (abs(values) < 2**31))
        if (wrong := np.where(self._whole, unwhole, abs(values) > 1e30)).any():
            row, column = divmod(first := int(wrong.argmax()), len(self._numbers))
            wanted = "a whole number in plain digits" if self._whole[column] else "a number"
            name = self._numbers[column]
            raise LogError(f"line {lines[row]}: {name} is {cells[first]!r}, not {wanted}")
        named = zip(self._numbers, values.T, strict=True)
        return columns | {name: column.astype(self._kinds[name]) for name, column in named}

    def _text(self, name: str, cells: Sequence[str]) -> Array:
        texts = [cell.strip().removeprefix("'") for cell in cells]
        if self._kinds[name] == "U" and max(map(len, texts)) > MAX_TEXT_CHARACTERS:
            raise LogError(f"a {name} is longer than {MAX_TEXT_CHARACTERS} characters")
        return np.array(texts, self._kinds[name])

    def _values(self, cells: list[str]) -> Array:
        large = itertools.cycle(self._large.tolist())
        if not self._decimal_mark:
            small = "".join(cell for cell, big in zip(cells, large, strict=False) if not big)
            self._decimal_mark = "," if small.count(",") > small.count(".") else "."
        if self._decimal_mark == ".":
            with contextlib.suppress(ValueError):
                return np.array([float(cell) if cell else math.nan for cell in cells])
        return np.array(list(map(self._typed, cells, itertools.cycle(self._large.tolist()))))

    def _typed(self, cell: str, large: bool) -> float:
        """A number as people type it: NaN if it is left out, infinite if it cannot be read."""
        text = cell.strip().replace("\N{MINUS SIGN}", "-")
        if text.lower() in _MISSING:
            return math.nan
        if large and (grouped := _GROUPED.fullmatch(text)) and grouped[1] != self._decimal_mark:
            text = text.replace(grouped[1], "")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return math.inf
