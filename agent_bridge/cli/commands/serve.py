"""`dribblecast serve`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from agent_bridge.cli.options import ENDPOINT_HELP, between
from agent_bridge.client import default_endpoint
from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar import process
from agent_bridge.sidecar.endpoint import Curve


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "model", nargs="?", metavar="MODEL", help="never written to (default: the shipped model)"
    )
    parser.add_argument("--bind", metavar="ENDPOINT", help=ENDPOINT_HELP)
    parser.add_argument(
        "--config", metavar="PRESET|FILE", help="settings for search, learning and serving"
    )
    parser.add_argument("--untrained", action="store_true", help="start from no model at all")
    parser.add_argument(
        "--profile",
        metavar="NAME",
        help="keep what is learned under this name, or in this folder if it has a slash",
    )
    parser.add_argument(
        "--cases", type=Path, metavar="FILE", help="answer `similar` from this case file"
    )
    parser.add_argument(
        "--follow",
        type=between(int, 1, 2**31 - 1),
        metavar="PID",
        help="exit when this process does",
    )
    parser.add_argument(
        "--allow-remote", action="store_true", help="allow an address that other machines can reach"
    )
    parser.add_argument(
        "--curve-key",
        type=Path,
        metavar="FILE",
        help="the sidecar's .key_secret, from `dribblecast keys`",
    )
    parser.add_argument(
        "--curve-clients",
        type=Path,
        metavar="FOLDER",
        help="the .key files of the clients to admit",
    )
    parser.add_argument("--log-json", action="store_true", help="log JSON lines")


def run(options: Namespace) -> None:
    """Run a sidecar."""
    if (options.curve_key is None) != (options.curve_clients is None):
        raise DribblecastError("--curve-key and --curve-clients go together")
    curve = options.curve_key and Curve(options.curve_key, options.curve_clients)
    given = {**vars(options), "bind": options.bind or default_endpoint(), "curve": curve}
    process.serve(process.Options(*(given[name] for name in process.Options._fields)))
