"""`dribblecast merge`."""

from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import check_output
from agent_bridge.cli.options import add_output
from agent_bridge.cli.output import say
from agent_bridge.model import load_model, save_model
from agent_bridge.model.files import load_lessons
from agent_bridge.model.lessons import merge_lessons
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
    parser.add_argument(
        "--team", metavar="NAME", help="of a profile with several opponents, only this one"
    )
    add_output(parser, "MODEL", "the new model file")


def run(options: Namespace) -> None:
    """Write a model that has also learned the profiles' lessons."""
    files = [file for name in options.profiles for file in profile_files(name, options.team)]
    check_output(options, files)
    model = load_model(options.model)
    lessons = merge_lessons([model.own_lessons, *map(load_lessons, files)])
    save_model(model.twin(lessons=lessons), options.output)
    say(f"wrote {options.output} with {len(lessons):,} lessons, from {len(files)} file(s)")
