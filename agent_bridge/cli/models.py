"""The commands `train`, `eval`, `merge` and `report`."""

import dataclasses
import time
from argparse import Namespace

from agent_bridge.cli.inputs import check_output, read_rows, read_streams
from agent_bridge.cli.output import note, say, say_scores
from agent_bridge.config import MAX_CAPACITY, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation import in_process
from agent_bridge.evaluation.metrics import summarise
from agent_bridge.model import load_model, save_model
from agent_bridge.model.lessons import as_lessons, load_lessons, merge_lessons
from agent_bridge.sidecar.profile import profile_files


def train(options: Namespace) -> None:
    """Train and write a model."""
    from agent_bridge.training import train as training

    started, config = time.monotonic(), load_config(options.config)
    check_output(options.output, options.inputs)
    rows = read_rows(options).dataset
    note(f"training on {len(rows):,} rows")
    model = training.train(rows, config, seed=options.seed, progress=True)
    save_model(model, options.output)
    stored = len(model.experts[0].trained)
    say(
        f"wrote {options.output} in {time.monotonic() - started:.1f} s: "
        f"the graph stores {stored:,} of {len(rows):,} rows ({stored / len(rows):.1%})"
    )


def evaluate(options: Namespace) -> None:
    """Print a model's scores."""
    if options.learn and options.no_history:
        raise DribblecastError("--learn needs each state's cycle, which --no-history leaves out")
    model, streams = load_model(options.model), read_streams(options)
    scored = in_process.evaluate(
        model, streams, learn=options.learn, restarts=options.restarts or 0, progress=True
    )
    scored = scored.take(slice(options.skip, None))
    say_scores(summarise(scored.take(scored.truth["cycle"] >= options.from_cycle)), options.json)


def merge(options: Namespace) -> None:
    """Write a model that has also learned the profiles' lessons."""
    files = [file for name in options.profiles for file in profile_files(name)]
    check_output(options.output, files)
    model = load_model(options.model)
    lessons = merge_lessons([as_lessons(model.journal), *map(load_lessons, files)])
    # Room for all of them, and for as many again as the model could learn before.
    capacity = min(len(lessons) + model.config.capacity, MAX_CAPACITY)
    merged = model.copy(dataclasses.replace(model.config, capacity=capacity), lessons)
    save_model(merged, options.output)
    say(f"wrote {options.output} with {len(merged.journal):,} lessons, from {len(files)} file(s)")


def report(options: Namespace) -> None:
    """Write a scouting report."""
    from agent_bridge.report.page import write_report

    check_output(options.output, options.inputs)
    write_report(read_rows(options).dataset, options.team, options.output, progress=True)
    say(f"wrote {options.output}")
