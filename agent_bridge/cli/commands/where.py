"""`dribblecast where`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from agent_bridge.cli.output import say

_PACKAGE = Path(__file__).resolve().parents[2]
_PLACES = {
    "include": "include", "cmake": "include", "client": "client.py", "launch": "launch",
    "configs": "configs", "model": "data/shipped.npz", "pyrus2d": "adapters/pyrus2d.py",
}  # fmt: skip


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("what", choices=_PLACES)


def run(options: Namespace) -> None:
    """Print a path."""
    say(str(_PACKAGE / _PLACES[options.what]))
