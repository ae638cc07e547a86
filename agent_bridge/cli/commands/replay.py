"""`dribblecast replay`."""

from argparse import ArgumentParser, Namespace

from tqdm import tqdm

from agent_bridge.cli.options import ENDPOINT_HELP, between
from agent_bridge.cli.scoring import add_scoring, read_games, read_streams, say_scores
from agent_bridge.client import default_endpoint
from agent_bridge.config import MAX_DEADLINE_MS
from agent_bridge.evaluation import replay as wire
from agent_bridge.evaluation.forecasts import ForecastScores


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_scoring(parser)
    parser.add_argument("--endpoint", metavar="ENDPOINT", help=ENDPOINT_HELP)
    parser.add_argument(
        "--real-time", action="store_true", help="one cycle every 100 ms, not at full speed"
    )
    parser.add_argument(
        "--deadline-ms",
        type=between(float, 0.01, MAX_DEADLINE_MS),
        default=5.0,
        metavar="MS",
        help="default: 5",
    )
    parser.add_argument(
        "--no-learn", action="store_true", help="leave the sidecar's model unchanged"
    )


def run(options: Namespace) -> None:
    """Print a running sidecar's scores."""
    streams = read_streams(options, read_games(options))
    forecasts = None if options.no_forecast else ForecastScores()
    team = options.team[0] if len(options.team or ()) == 1 else None
    with tqdm(
        total=sum(len(stream.queries) for stream in streams), disable=None, leave=False
    ) as bar:
        result = wire.replay(
            options.endpoint or default_endpoint(), streams, timeout_ms=options.deadline_ms,
            real_time=options.real_time, tick=bar.update, learn=not options.no_learn,
            restarts=options.restarts, forecasts=forecasts, team=team,
        )  # fmt: skip
    scores = forecasts and forecasts.summary()
    say_scores(result.summary() | ({"forecast": scores} if scores else {}), options.json)
