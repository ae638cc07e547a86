"""Printing. Text from files is shown, never obeyed: control characters are escaped."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def _harmless(text: str) -> str:
    return re.sub(
        r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text
    )


def say(text: str = "") -> None:
    """A line of the result."""
    print(_harmless(text), flush=True)


def note(text: str) -> None:
    """A line beside the result."""
    print(_harmless(text), file=sys.stderr, flush=True)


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


def say_headline(summary: Mapping[str, Any]) -> None:
    """The error beside the two simple baselines."""
    baselines = summary["baselines"]
    errors = {
        "dribblecast": summary["error"],
        "kick if in reach, else dash": baselines["kick_if_in_reach"],
        "always dash": baselines["always_dash"],
    }
    say_table(
        [f"{summary['rows']:,} rows", "error %"],
        [(name, 100 * error) for name, error in errors.items()],
    )
    if "latency_ms" in summary:
        latency, labels = summary["latency_ms"], summary["labels"]
        say(f"round trip: p50 {latency['p50']:.3f} ms, p99 {latency['p99']:.3f} ms")
        say(f"missed: {summary['misses']:,} of {summary['requests']:,} requests")
        say(
            f"labelled: {labels['labelled']:,} of {labels['consecutive']:,} consecutive rows, "
            f"{labels['right']:,} rightly"
        )
        say(f"rows learned: {summary['learned']:,}\n")


def say_scores(summary: Mapping[str, Any], as_json: bool) -> None:
    """Everything that `eval` and `replay` measure."""
    if as_json:
        say_json(summary)
        return
    say_headline(summary)
    recall = {name: share and 100 * share for name, share in summary["recall"].items()}
    confusion = summary["confusion"]
    say_table(
        ["did \\ predicted", *confusion, "recall %"],
        [(did, *row.values(), recall[did]) for did, row in confusion.items()],
    )
    say_table(
        ["rows", "confidence", "accuracy"], [tuple(row.values()) for row in summary["calibration"]]
    )
    say(
        f"expected calibration error {summary['calibration_error']:.3f}, mean r_a "
        f"{summary['mean_restarts']:.1f}\n"
    )
    for key, titles in (
        ("parameters", ["median error", "dribblecast", "class median"]),
        ("next_position", ["next position, mean error in m", "dribblecast", "coasting"]),
    ):
        if summary[key]:
            say_table(
                titles,
                [
                    (name.replace("_", " "), *errors.values())
                    for name, errors in summary[key].items()
                ],
            )
