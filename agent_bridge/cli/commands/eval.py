"""`dribblecast eval`."""

from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import read_rows
from agent_bridge.cli.options import non_negative
from agent_bridge.cli.output import note
from agent_bridge.cli.scoring import add_scoring, read_streams, say_scores
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation import in_process
from agent_bridge.evaluation.held_out import seen_rows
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
        "--seen", action="store_true", help="also score games that the model was trained on"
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
    model, rows = load_model(options.model), read_rows(options).dataset
    seen = seen_rows(model, rows)
    if games := ", ".join(dict.fromkeys(rows["game"][seen])):
        known = f"the model has learned from {seen.sum():,} of these {len(rows):,} rows ({games})"
        if seen.all() and not options.seen:
            raise DribblecastError(f"{known}, which would flatter it; give other games, or --seen")
        note(
            f"{known}; "
            + ("they flatter it" if options.seen else "they are left out, unless --seen")
        )
    streams = read_streams(options, rows if options.seen or not games else rows.take(~seen))
    scored = in_process.evaluate(
        model, streams, learn=options.learn, restarts=options.restarts or 0, progress=True
    )
    scored = scored.take(slice(options.skip, None))
    say_scores(summarise(scored.take(scored.truth["cycle"] >= options.from_cycle)), options.json)
