"""`dribblecast eval`."""

from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import read_streams
from agent_bridge.cli.options import add_scoring, non_negative
from agent_bridge.cli.output import say_scores
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation import in_process
from agent_bridge.evaluation.metrics import summarise
from agent_bridge.model import load_model


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("model", metavar="MODEL", help='a model file, or "shipped"')
    add_scoring(parser)
    parser.add_argument(
        "--learn", action="store_true", help="predict, then learn, as a sidecar does"
    )
    parser.add_argument(
        "--skip",
        type=non_negative,
        default=0,
        metavar="ROWS",
        help="do not score the first answers",
    )
    parser.add_argument(
        "--from-cycle",
        type=non_negative,
        default=0,
        metavar="N",
        help="score only from this cycle on",
    )


def run(options: Namespace) -> None:
    """Print a model's scores."""
    if options.learn and options.no_history:
        raise DribblecastError("--learn needs each state's cycle, which --no-history leaves out")
    model, streams = load_model(options.model), read_streams(options)
    scored = in_process.evaluate(
        model, streams, learn=options.learn, restarts=options.restarts or 0, progress=True
    )
    scored = scored.take(slice(options.skip, None))
    say_scores(summarise(scored.take(scored.truth["cycle"] >= options.from_cycle)), options.json)
