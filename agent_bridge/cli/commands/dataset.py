"""`dribblecast dataset`."""

from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import check_output, read_rows
from agent_bridge.cli.options import add_inputs, add_output
from agent_bridge.cli.output import say, say_table
from logparse.datasets.dataset import dataset_suffix


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_inputs(parser)
    add_output(parser, "FILE", "the dataset, FILE.npz or FILE.csv")
    parser.add_argument(
        "--labels",
        choices=("auto", "kinematics"),
        default="auto",
        help="auto: from command counters and the rcl; kinematics: from motion alone",
    )


def run(options: Namespace) -> None:
    """Write a dataset, and account for every cycle with a dribbler."""
    dataset_suffix(options.output)
    check_output(options)
    found = read_rows(options)
    found.dataset.save(options.output)
    dropped = [(f"dropped: {reason}", count) for reason, count in found.dropped.most_common()]
    say_table(["cycles with a dribbler", "rows"], [("kept", len(found.dataset)), *dropped])
    say(f"wrote {options.output} from {found.files} file(s)")
