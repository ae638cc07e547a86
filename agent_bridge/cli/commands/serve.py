"""`dribblecast serve`."""

import os
from argparse import ArgumentParser, Namespace

from agent_bridge.cli.options import ENDPOINT_HELP, between
from agent_bridge.client import default_endpoint, in_synch
from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.launcher import launch
from agent_bridge.sidecar.options import RECORD_MB, Options


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "model",
        nargs="?",
        metavar="MODEL",
        help="a model, or a folder of them to choose from by opponent; never written to "
        "(default: the shipped model)",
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
        "--player",
        type=between(int, 0, 9999),
        metavar="N",
        help="use this player's files of the profile (default: by the order of starting)",
    )
    parser.add_argument(
        "--record", metavar="FOLDER", help="write requests and answers to a new file in this folder"
    )
    parser.add_argument(
        "--record-mb",
        type=between(float, 0.001, 10_000),
        default=RECORD_MB,
        metavar="MB",
        help=f"stop recording at this size (default: {RECORD_MB})",
    )
    parser.add_argument("--cases", metavar="FILE", help="answer `similar` from this case file")
    parser.add_argument(
        "--follow",
        type=between(int, 1, 2**31 - 1),
        metavar="PID",
        help="exit when this process does",
    )
    parser.add_argument(
        "--fork",
        action="store_true",
        help="have a warm parent fork the sidecar, and again if it dies; return once it is ready",
    )
    parser.add_argument(
        "--allow-remote", action="store_true", help="allow an address that other machines can reach"
    )
    parser.add_argument(
        "--curve-key",
        metavar="FILE",
        help="the sidecar's .key_secret, from `dribblecast keys`",
    )
    parser.add_argument(
        "--curve-clients",
        metavar="FOLDER",
        help="the .key files of the clients to admit",
    )
    parser.add_argument("--log-json", action="store_true", help="log JSON lines")


def run(options: Namespace) -> None:
    """Run a sidecar."""
    if (options.curve_key is None) != (options.curve_clients is None):
        raise DribblecastError("--curve-key and --curve-clients go together")
    if options.untrained and options.model:
        raise DribblecastError("give MODEL or --untrained, not both")
    given = {**vars(options), "bind": options.bind or default_endpoint(), "synch": in_synch()}
    chosen = Options(*(given[name] for name in Options._fields))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or numpy starts a thread for each core
    if options.fork:
        launch(chosen)
    else:
        from agent_bridge.sidecar.process import serve  # a launcher need not wait for numba

        serve(chosen)
