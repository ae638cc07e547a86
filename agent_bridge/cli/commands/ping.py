"""`dribblecast ping`."""

from argparse import ArgumentParser, Namespace

from agent_bridge.cli.options import ENDPOINT_HELP, between
from agent_bridge.cli.output import say, say_json
from agent_bridge.sidecar.spawn import connect


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("endpoint", nargs="?", metavar="ENDPOINT", help=ENDPOINT_HELP)
    parser.add_argument(
        "--wait",
        type=between(float, 0, 3600),
        default=0.0,
        metavar="SECONDS",
        help="wait this long for it",
    )
    parser.add_argument("--stats", action="store_true", help="print its counters")


def run(options: Namespace) -> None:
    """The readiness probe."""
    with connect(options.endpoint, options.wait) as client:
        if options.stats:
            say_json(client.stats())
        else:
            say(f"ready at {client.endpoint}")
