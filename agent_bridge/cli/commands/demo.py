"""`dribblecast demo`."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from agent_bridge.cli.output import say, say_table
from agent_bridge.cli.scoring import say_headline
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.replay import replay
from agent_bridge.model import save_model
from agent_bridge.sidecar.spawn import connect, running_sidecar
from agent_bridge.streams import exact_stream
from agent_bridge.training.train import train
from logparse import collect

DATA = Path(__file__).parents[2] / "data"
_MOMENT: dict[str, Any] = {
    "state": [-5, 8, -5.7, 8, -0.3, 0, -0.5, 0, 180],
    "exact": True,
    "defender": [-9, 9, 0, 0, 0],
    "teammates": [[-20, 2, 2, 0], [-21, 12, 4, 0], [-12, -6, 6, 0], [-49, 0, 1, 0]],
    "opponents": [[-14, 20, 9, 0], [-17, -3, 11, 0], [4, 0, 6, 0]],
    "horizon": 10,
    "scenarios": 4,
}


def add_options(_: ArgumentParser) -> None:
    """There are none."""


def run(_: Namespace) -> None:
    """Read, train, serve and replay; then ask for a forecast and advice."""
    say(
        "Reading two recordings of a helios-base dribbler. A first run also compiles, for a "
        "minute or two."
    )
    known, unseen = (collect([DATA / f"demo-{name}.rcg.gz"]).dataset for name in ("train", "test"))
    say(f"Training on the {len(known):,} rows of the first, on top of the shipped model.")
    model = train(known, views=False, forecast=False, advice=False, progress=True)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, path := Path(folder, "demo.npz"))
        say("Starting a sidecar.")
        with running_sidecar(path) as sidecar, connect(sidecar.endpoint) as client:
            say("Sending it the second, cycle by cycle, with a 5 ms deadline; it learns as well.\n")
            say_headline(replay(sidecar.endpoint, [exact_stream(unseen)]).summary())
            if not (reply := client.predict(**_MOMENT, timeout_ms=1000)):
                raise DribblecastError(f"the sidecar gave no forecast: {client.last_error}")
    _say_forecast(reply)
    say("Next, `dribblecast serve` runs the shipped model for your own players.")


def _place(point: list[float]) -> str:
    return f"({point[0]:.1f}, {point[1]:.1f})"


def _say_forecast(reply: dict[str, Any]) -> None:
    say(
        f"One moment of a match: an opponent has the ball at {_place(_MOMENT['state'])}, and our "
        f"defender is at {_place(_MOMENT['defender'])}.\n"
    )
    say_table(
        ["scenario", "chance", "ball in 10 cycles", "dribbler"],
        [
            (each["kind"], each["p"], _place(each["ball"][-1]), _place(each["player"][-1]))
            for each in reply["scenarios"]
        ],
    )
    chances = zip(_MOMENT["opponents"], reply["receivers"], strict=True)
    receivers = ", ".join(f"number {mate[2]} {chance:.0%}" for mate, chance in chances)
    say(f"release within three cycles: {reply['release']:.0%}; a pass goes to {receivers}")
    advice = dict(reply["advice"])
    command, chance = advice.pop("command"), advice.pop("chance")
    parameters = ", ".join(f"{name} {value:.0f}" for name, value in advice.items())
    say(f"advice: {command} with {parameters}, which wins the ball with a chance of {chance:.0%}\n")
