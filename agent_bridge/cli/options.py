"""Options that several commands share. Nothing heavy is imported here."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

ENDPOINT_HELP = (
    "ipc://PATH or tcp://HOST:PORT (default: $DRIBBLECAST_ENDPOINT, else a private ipc path)"
)


def between(kind: type, low: float, high: float = 2**31) -> Callable[[str], Any]:
    """An option type for numbers from `low` to `high`."""

    def convert(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    convert.__name__ = "whole number" if kind is int else "number"
    return convert


positive, non_negative = between(int, 1), between(int, 0)


class _Once(Action):
    """Stores a value. A second, different one is a mistake, where argparse would drop the first."""

    def __call__(
        self, parser: ArgumentParser, options: Namespace, value: Any, flag: str | None = None
    ) -> None:
        given = vars(options).setdefault("_given", {})
        if given.setdefault(self.dest, value) != value:
            parser.error(f"{flag} takes one value, but was given more than once")
        setattr(options, self.dest, value)


def add_command(commands: Any, name: str, summary: str) -> ArgumentParser:
    """Add a command to what `add_subparsers` returned."""
    parser: ArgumentParser = commands.add_parser(
        name, help=summary, description=summary[0].upper() + summary[1:] + "."
    )
    parser.register("action", None, _Once)
    return parser


def add_inputs(parser: ArgumentParser, *, team_required: bool = False) -> None:
    """The recordings, and which of their dribblers to take; `read_rows` reads them."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a log, a wide table, an archive or folder of those, or a dataset",
    )
    parser.add_argument(
        "--team",
        metavar="NAME",
        action="append",
        required=team_required,
        help="only this team's dribblers; may be repeated",
    )
    parser.add_argument(
        "--side", choices=("l", "r"), type=str.lower, help="only this side's dribblers"
    )
    parser.add_argument(
        "--unum",
        type=between(int, 1, 11),
        action="append",
        metavar="N",
        help="only this number; may be repeated",
    )
    parser.add_argument("--limit", type=positive, metavar="ROWS", help="only the first rows")


def add_output(parser: ArgumentParser, name: str, what: str) -> None:
    """The required `-o`."""
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=name, help=what)


def add_json(parser: ArgumentParser) -> None:
    """The switch `--json`."""
    parser.add_argument("--json", action="store_true", help="print JSON")
