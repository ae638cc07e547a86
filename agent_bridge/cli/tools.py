"""The small commands: `ping`, `where`, `keys`, `drill`, `bundle` and `bench`."""

import importlib
import os
import random
from argparse import Namespace
from pathlib import Path

from agent_bridge.cli.output import say, say_json
from agent_bridge.errors import DribblecastError

_PACKAGE = Path(__file__).resolve().parent.parent
_PLACES = {
    "include": "include", "cmake": "include", "client": "client.py", "launch": "launch",
    "configs": "configs", "model": "data/shipped.npz",
}  # fmt: skip


def ping(options: Namespace) -> None:
    """The readiness probe."""
    from agent_bridge.sidecar.spawn import connect

    with connect(options.endpoint, options.wait) as client:
        if options.stats:
            say_json(client.stats())
        else:
            say(f"ready at {client.endpoint}")


def where(options: Namespace) -> None:
    """Print a path."""
    say(str(_PACKAGE / _PLACES[options.what]))


def keys(options: Namespace) -> None:
    """Write a key pair that only its owner can read."""
    from zmq.auth import create_certificates

    name = options.name
    if any(Path(f"{name}{suffix}").exists() for suffix in (".key", ".key_secret")):
        raise DribblecastError(f"{name}.key or its secret exists already; choose another name")
    umask = os.umask(0o077)
    try:
        name.parent.mkdir(parents=True, exist_ok=True)
        say("wrote " + " and ".join(create_certificates(name.parent, name.name)))
    finally:
        os.umask(umask)


def drill(options: Namespace) -> None:
    """Run the paper's data collection."""
    from tqdm import tqdm

    from agent_bridge.lab.drill import Trainer, run_drill

    with (
        Trainer(options.host, options.port) as trainer,
        tqdm(total=options.cycles, disable=None, leave=False) as bar,
    ):
        episodes = run_drill(
            trainer,
            options.team,
            options.unum,
            options.cycles,
            random.Random(options.seed),
            bar.update,
        )
    say(
        f"{episodes:,} episodes in {options.cycles:,} cycles; stop the server, and give its log "
        "to `dribblecast dataset`"
    )


def bundle(options: Namespace) -> None:
    """Write a relocatable bundle."""
    from agent_bridge.lab.bundle import make_bundle

    make_bundle(options.folder)
    say(f"wrote {options.folder}; start a player with {options.folder}/bin/with-sidecar -- PLAYER")


def bench(options: Namespace) -> None:
    """Run a benchmark."""
    from benchmarks.harness import Setting

    importlib.import_module(f"benchmarks.{options.name}").run(
        Setting(options.logs, options.plots, options.quick)
    )
