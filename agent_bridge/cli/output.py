"""Printing. Text from files is shown, never obeyed: control characters are escaped."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO


def _write(text: str, stream: TextIO) -> None:
    harmless = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(harmless.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def say(text: str = "") -> None:
    """A line of the result."""
    _write(text, sys.stdout)


def note(text: str) -> None:
    """A line beside the result."""
    _write(text, sys.stderr)


def say_json(value: Any) -> None:
    """The result as JSON."""
    print(json.dumps(value, indent=2))


def say_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """A table that is also Markdown. Reals get two decimals, or three digits if they are small."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        padded = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        say(f"| {' | '.join(padded)} |")
    say()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return (
            f"{value:.3f}"
            if abs(value) < 0.1
            else f"{value:,.2f}"
            if abs(value) < 100
            else f"{value:,.0f}"
        )
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
