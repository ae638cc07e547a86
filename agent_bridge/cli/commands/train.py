"""`dribblecast train`."""

import time
from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import check_output, read_rows
from agent_bridge.cli.options import add_inputs, add_output, non_negative
from agent_bridge.cli.output import note, say
from agent_bridge.config import load_config
from agent_bridge.model import save_model
from agent_bridge.training import train as training


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_inputs(parser)
    add_output(parser, "MODEL", "the model file")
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
    """Train and write a model."""
    started, config = time.monotonic(), load_config(options.config)
    check_output(options)
    rows = read_rows(options).dataset
    note(f"training on {len(rows):,} rows")
    model = training.train(rows, config, seed=options.seed, progress=True)
    save_model(model, options.output)
    stored = len(model.experts[0].trained)
    say(
        f"wrote {options.output} in {time.monotonic() - started:.1f} s: "
        f"the graph stores {stored:,} of {len(rows):,} rows ({stored / len(rows):.1%})"
    )
