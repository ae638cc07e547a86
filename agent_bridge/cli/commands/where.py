"""`dribblecast where`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from agent_bridge.cli.output import say

_PACKAGE = Path(__file__).resolve().parents[2]
_PLACES = {
    "include": "include", "cmake": "include", "client": "client.py", "launch": "launch",
    "configs": "configs", "model": "data/shipped.npz",
}  # fmt: skip


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "what", choices=("include", "cmake", "client", "launch", "configs", "model")
    )


def run(options: Namespace) -> None:
    """Print a path."""
    say(str(_PACKAGE / _PLACES[options.what]))
