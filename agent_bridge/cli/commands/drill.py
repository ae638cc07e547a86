"""`dribblecast drill`."""

import random
from argparse import ArgumentParser, Namespace

from tqdm import tqdm

from agent_bridge.cli.options import between, non_negative, positive
from agent_bridge.cli.output import say
from agent_bridge.lab.connection import Trainer
from agent_bridge.lab.drill import run_drill


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_trainer_options(parser)
    parser.add_argument(
        "--cycles",
        type=positive,
        default=6000,
        metavar="N",
        help="stop after this many (default: 6000)",
    )


def add_trainer_options(parser: ArgumentParser) -> None:
    """The dribbler and the server, for this command and for `duel`."""
    parser.add_argument("--team", required=True, metavar="NAME", help="the dribbler's team")
    parser.add_argument(
        "--unum",
        type=between(int, 1, 11),
        default=10,
        metavar="N",
        help="his number (default: 10)",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    parser.add_argument(
        "--port",
        type=between(int, 1, 65535),
        default=6001,
        help="the server's coach_port (default: 6001)",
    )
    parser.add_argument("--seed", type=non_negative, metavar="N", help="repeat the same places")


def run(options: Namespace) -> None:
    """Run the paper's data collection."""
    with (
        Trainer(options.host, options.port) as trainer,
        tqdm(total=options.cycles, disable=None, leave=False) as bar,
    ):
        episodes = run_drill(
            trainer,
            options.team,
            options.unum,
            options.cycles,
            random.Random(options.seed),
            bar.update,
        )
    say(
        f"{episodes:,} episodes in {options.cycles:,} cycles; stop the server, and give its log "
        "to `dribblecast dataset`"
    )
