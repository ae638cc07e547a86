"""`dribblecast demo`."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from agent_bridge.cli.output import say
from agent_bridge.cli.scoring import say_headline
from agent_bridge.evaluation.replay import replay
from agent_bridge.model import save_model
from agent_bridge.sidecar.spawn import running_sidecar
from agent_bridge.streams import exact_stream
from agent_bridge.training.train import train
from logparse import collect

DATA = Path(__file__).parents[2] / "data"


def add_options(_: ArgumentParser) -> None:
    """There are none."""


def run(_: Namespace) -> None:
    """Read, train, serve and replay."""
    say(
        "Reading two recordings of a helios-base dribbler. A first run also compiles, for half "
        "a minute."
    )
    known, unseen = (collect([DATA / f"demo-{name}.rcg.gz"]).dataset for name in ("train", "test"))
    say(f"Training on the {len(known):,} rows of the first.")
    model = train(known, views=False, progress=True)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, path := Path(folder, "demo.npz"))
        say("Starting a sidecar.")
        with running_sidecar(path) as sidecar:
            say(
                "Sending it the second, cycle by cycle, with a 5 ms deadline. It learns as it "
                "goes.\n"
            )
            say_headline(replay(sidecar.endpoint, [exact_stream(unseen)]).summary())
    say("Next, `dribblecast serve` runs the shipped model for your own players.")
