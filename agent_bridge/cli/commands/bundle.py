"""`dribblecast bundle`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from agent_bridge.cli.output import say
from agent_bridge.lab.bundle import make_bundle


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="must not exist yet")


def run(options: Namespace) -> None:
    """Write a relocatable bundle."""
    make_bundle(options.folder)
    say(f"wrote {options.folder}; start a player with {options.folder}/bin/with-sidecar -- PLAYER")
