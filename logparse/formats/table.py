"""CSV tables as named columns, as spreadsheets save them."""

import csv
import functools
import io
import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.atomic import replace_atomically
from logparse.formats.cells import CellReader
from logparse.formats.files import File
from logparse.formats.source import Source

_CHUNK_ROWS = 512
"""Few enough for their cells to stay in the processor's cache."""
_HEADER_WITHIN_LINES = 20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def write_table(path: str | os.PathLike[str], columns: Mapping[str, Array]) -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading quote."""
    with replace_atomically(path) as file:
        file.write((",".join(columns) + "\n").encode())
        for start in range(0, len(next(iter(columns.values()))), _CHUNK_ROWS):
            cells = [_cells(column[start : start + _CHUNK_ROWS]) for column in columns.values()]
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(zip(*cells, strict=True))
            file.write(text.getvalue().encode())


@functools.cache
def _half_float_texts() -> Array:
    """The shortest text of each of the 65,536 half floats, by its bits."""
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    return np.where(np.isnan(halves), "", halves.astype(str)).astype(object)


def _cells(values: Array) -> list[str]:
    if values.dtype == np.float16:
        return list(_half_float_texts()[values.view(np.uint16)])
    if values.dtype.kind == "f":  # nine digits always suffice; logs have at most seven
        given = ~np.isnan(values)
        known = values[given]
        texts = np.array(("%.7g " * len(known) % tuple(known.tolist())).split(), object)
        inexact = texts.astype(values.dtype) != known
        texts[inexact] = known[inexact].astype(str)
        cells = np.full(len(values), "", object)
        cells[given] = texts
        return list(cells)
    if values.dtype.kind == "i":
        return list(map(str, values.tolist()))
    return ["'" + text if text.startswith(_FORMULA_STARTS) else text for text in values.tolist()]


def read_table(file: File, kinds: Mapping[str, str], required: Collection[str]) -> dict[str, Array]:
    """Read those columns of a UTF-8 table, plain or compressed, that `kinds` gives a dtype for.

    The separator is the comma, semicolon or tab that makes a header of the `required` names.
    """
    source = Source(file)
    try:
        columns = parse_table(source, source, kinds, required)
        if source.cut_short:
            raise LogError("the compressed stream breaks off")
    except LogError as error:
        raise LogError(f"{file}: {error}") from error
    return columns


def parse_table(
    source: Source,
    pieces: Iterable[bytes],
    kinds: Mapping[str, str],
    required: Collection[str],
    *,
    thousands: Collection[str] = (),
    may_break_off: bool = False,
) -> dict[str, Array]:
    """`read_table` for the pieces of a source that is already being read.

    `thousands` is as for `CellReader`. If the table `may_break_off`, a last line that lacks cells
    is left out, and marks the source as cut unless it is only a remark.
    """
    try:
        lines = _lines(source, pieces)
        names, separator, skipped = _find_header(lines, required)
        places = {name: place for place, name in enumerate(names) if name in kinds}
        if twice := [name for name in places if names.count(name) > 1]:
            raise LogError(f"there are two columns named {twice[0]}")
        parts = {name: [np.empty(0, kinds[name])] for name in places}
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = ((reader.line_num + skipped, row) for row in reader if any(map(str.strip, row)))
        least, cells = max(places.values()) + 1, CellReader(kinds, places, thousands)
        while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
            if may_break_off and len(chunk[-1][1]) < least and next(rows, None) is None:
                source.cut_short |= chunk.pop()[1][0][:1].isdigit()
            for line, row in chunk:
                if len(row) < least or "".join(row[len(names) :]).strip():
                    raise LogError(f"line {line} has {len(row)} cells, the header {len(names)}")
            if chunk:
                numbers, table = zip(*chunk, strict=True)
                for name, column in cells.read(table, numbers).items():
                    parts[name].append(column)
    except csv.Error as error:
        raise LogError(str(error)) from error
    except UnicodeDecodeError as error:
        raise LogError("not UTF-8 text; save it as CSV UTF-8") from error
    return {name: np.concatenate(part) for name, part in parts.items()}


def _lines(source: Source, pieces: Iterable[bytes]) -> Iterator[str]:
    for piece in source.whole_lines(
        part.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for part in pieces
    ):
        if piece.strip():
            source.found_content()
            yield from io.StringIO(piece.decode("utf-8-sig"))


def _find_header(lines: Iterator[str], required: Collection[str]) -> tuple[list[str], str, int]:
    missing = list(required)
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN_LINES), 1):
        for separator in ",;\t":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
            missing = min(missing, [name for name in required if name not in names], key=len)
            if not missing:
                return names, separator, number
    more = ", ..." if len(missing) > 20 else ""
    raise LogError(f"no header row with the column(s) {', '.join(missing[:20])}{more}")
