"""`dribblecast merge`."""

import dataclasses
from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import check_output
from agent_bridge.cli.options import add_output
from agent_bridge.cli.output import say
from agent_bridge.config import MAX_CAPACITY
from agent_bridge.model import load_model, save_model
from agent_bridge.model.lessons import as_lessons, load_lessons, merge_lessons
from agent_bridge.sidecar.profile import profile_files


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "profiles", nargs="+", metavar="PROFILE", help="a profile's name, folder or file"
    )
    parser.add_argument(
        "--model",
        default="shipped",
        metavar="MODEL",
        help="the model to add to (default: the shipped one)",
    )
    add_output(parser, "MODEL", "the new model file")


def run(options: Namespace) -> None:
    """Write a model that has also learned the profiles' lessons."""
    files = [file for name in options.profiles for file in profile_files(name)]
    check_output(options, files)
    model = load_model(options.model)
    lessons = merge_lessons([as_lessons(model.journal), *map(load_lessons, files)])
    # Room for all of them, and for as many again as the model could learn before.
    capacity = min(len(lessons) + model.config.capacity, MAX_CAPACITY)
    merged = model.copy(dataclasses.replace(model.config, capacity=capacity), lessons)
    save_model(merged, options.output)
    say(f"wrote {options.output} with {len(merged.journal):,} lessons, from {len(files)} file(s)")
