"""`dribblecast eval`."""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from agent_bridge.cli.options import non_negative
from agent_bridge.cli.output import note
from agent_bridge.cli.scoring import add_scoring, read_games, read_streams, say_scores
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation import in_process
from agent_bridge.evaluation.forecasts import ForecastScores
from agent_bridge.evaluation.held_out import seen_rows
from agent_bridge.evaluation.metrics import summarise, tie_to_truth
from agent_bridge.model import OpponentModel, load_model
from agent_bridge.recordings import Recorded, read_recordings, recording_files
from logparse import Dataset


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
        help="do not score the first actions",
    )
    parser.add_argument(
        "--from-cycle",
        type=non_negative,
        default=0,
        metavar="N",
        help="score actions only from this cycle on",
    )


def run(options: Namespace) -> None:
    """Print a model's scores."""
    if options.learn and options.no_history:
        raise DribblecastError("--learn needs each state's cycle, which --no-history leaves out")
    model, rows = load_model(options.model), read_games(options)
    unseen = _unseen(model, rows, options.seen)
    streams = read_streams(options, unseen)
    forecasts = None if options.no_forecast else ForecastScores()
    warnings: dict[str, str] = {}
    scored = in_process.evaluate(
        model,
        streams,
        learn=options.learn,
        restarts=options.restarts or 0,
        forecasts=forecasts,
        warnings=warnings,
        progress=True,
    )
    scored = scored.take(slice(options.skip, None))
    summary = summarise(scored.take(scored.truth["cycle"] >= options.from_cycle))
    summary |= {"forecast": forecasts.summary() if forecasts else {}, "warnings": warnings}
    if recording_files(options.views or ()):
        summary["recorded"] = _as_told(read_recordings(unseen, options.views))
    say_scores(summary, options.json)


def _unseen(model: OpponentModel, rows: Dataset, keep_seen: bool) -> Dataset:
    seen = seen_rows(model, rows)
    if not seen.any():
        return rows
    games = ", ".join(dict.fromkeys(rows["game"][seen]))
    known = f"the model has learned from {seen.sum():,} of these {len(rows):,} rows ({games})"
    if keep_seen:
        note(f"{known}, which flatter it")
        return rows
    if seen.all():
        raise DribblecastError(f"{known}, which would flatter it; give other games, or --seen")
    note(f"{known}; they are left out, unless --seen is given")
    return rows.take(~seen)


def _as_told(recorded: list[Recorded]) -> dict[str, Any]:
    """The scores of the answers that the players really got."""
    answers = [each.answers for each in recorded]
    misses = sum(int(np.isnan(own["action"]).sum()) for own in answers)
    return summarise(tie_to_truth([each.stream for each in recorded], answers)) | {"misses": misses}
