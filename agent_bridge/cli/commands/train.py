"""`dribblecast train`."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from agent_bridge.cli.inputs import check_output
from agent_bridge.cli.options import add_inputs, add_output, non_negative
from agent_bridge.cli.output import note, say
from agent_bridge.cli.scoring import read_games, recorded_streams
from agent_bridge.config import Config, load_config
from agent_bridge.evaluation.held_out import rows_to_hold_out, seen_rows
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.evaluation.metrics import error_interval
from agent_bridge.model import OpponentModel, save_model
from agent_bridge.streams import exact_stream
from agent_bridge.training.examples import sample_runs
from agent_bridge.training.jobs import run_jobs
from agent_bridge.training.train import set_paths_aside, starting_model, train, workers_for
from logparse import Dataset

_MOST_TRIAL_ROWS, _MOST_SCORED_ROWS = 200_000, 50_000


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_inputs(parser)
    add_output(parser, "MODEL", "the model file")
    parser.add_argument(
        "--from",
        dest="model",
        default="shipped",
        metavar="MODEL",
        help='the model to build on; "none" starts afresh (default: the shipped one)',
    )
    parser.add_argument(
        "--views",
        type=Path,
        action="append",
        metavar="PATH",
        help="also train on these views or sidecars' recordings of the games, a file or a folder",
    )
    parser.add_argument(
        "--config", default="default", metavar="PRESET|FILE", help="default, paper or a TOML file"
    )
    parser.add_argument(
        "--seed",
        type=non_negative,
        default=0,
        metavar="N",
        help="the same seed and rows give the same model",
    )


def run(options: Namespace) -> None:
    """Train and write a model, and say how it does on rows that it has not seen."""
    started, config = time.monotonic(), load_config(options.config)
    check_output(options)
    base = starting_model(None if options.model.lower() == "none" else options.model, config)
    rows = read_games(options)
    streams = recorded_streams(rows, options.views or [], every_game=False)
    recorded = [stream for stream in streams if not stream.queries["exact"].any()]
    note(f"training on {len(rows):,} rows")
    sequels = set_paths_aside(rows, options.seed)
    jobs: dict[str, Callable[[], Any]] = {
        "verdict": lambda: _trial(rows, config, base, options.seed),
        "model": lambda: train(
            rows,
            config,
            seed=options.seed,
            base=base,
            recorded=recorded,
            sequels=sequels,
            progress=True,
        ),
    }
    verdict, model = run_jobs(jobs, workers_for(rows)).values()
    save_model(model, options.output)
    say(verdict)
    stored = len(model.experts[0].trained)
    say(
        f"wrote {options.output} in {time.monotonic() - started:.1f} s: "
        f"the graph stores {stored:,} of {len(rows):,} rows ({stored / len(rows):.1%})"
    )


def _trial(rows: Dataset, config: Config, base: OpponentModel, seed: int) -> str:
    """The error of a second model, which is trained without some of the rows."""
    held, which = rows_to_hold_out(rows, ~seen_rows(base, rows))
    if held.all() or not held.any():
        cause = "the base model has seen these games" if len(rows) > 4 else "there are too few rows"
        return f"no held-out error: {cause}"
    rng = np.random.default_rng(seed)
    known = sample_runs(rows, _MOST_TRIAL_ROWS, rng, among=~held)
    trial = train(known, config, seed=seed, base=base, views=False, forecast=False, advice=False)
    scored = evaluate(trial, [exact_stream(sample_runs(rows, _MOST_SCORED_ROWS, rng, among=held))])
    low, high = error_interval(scored)
    return (
        f"held-out error on exact states: {scored.wrong.mean():.1%} (95% interval {low:.1%} to "
        f"{high:.1%}), from a trial on {len(known):,} rows that left out {which}"
    )
