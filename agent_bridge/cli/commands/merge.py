"""`dribblecast merge`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from agent_bridge.cli.inputs import check_output
from agent_bridge.cli.options import add_output
from agent_bridge.cli.output import say
from agent_bridge.errors import DribblecastError
from agent_bridge.model import OpponentModel, load_model, save_model
from agent_bridge.model.files import load_lessons
from agent_bridge.model.lessons import merge_lessons
from agent_bridge.sidecar.profile import profile_files
from logparse.formats.archive import archive_kind, is_archive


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
    _keep_other_training(Path(options.output), model)
    lessons = merge_lessons([model.own_lessons, *map(load_lessons, files)])
    save_model(model.twin(lessons=lessons), options.output)
    say(f"wrote {options.output} with {len(lessons):,} lessons, from {len(files)} file(s)")


def _keep_other_training(output: Path, base: OpponentModel) -> None:
    """An earlier merge on the same base may be replaced; another model may not."""
    holds_model = output.is_file() and is_archive(output) and archive_kind(output) == "model"
    if holds_model and load_model(output).about != base.about:
        raise DribblecastError(
            f"{output} is another model than the one to add to, and its training would be lost; "
            f"give `--model {output}` and a new file for -o"
        )
