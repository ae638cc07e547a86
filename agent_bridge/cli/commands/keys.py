"""`dribblecast keys`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from zmq.auth import create_certificates

from agent_bridge.cli.output import say
from agent_bridge.errors import DribblecastError


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("name", type=Path, metavar="NAME")


def run(options: Namespace) -> None:
    """Write a key pair that only its owner can read."""
    name = options.name
    if any(os.path.lexists(f"{name}{suffix}") for suffix in (".key", ".key_secret")):
        raise DribblecastError(f"{name}.key or its secret exists already; choose another name")
    umask = os.umask(0o077)
    try:
        name.parent.mkdir(parents=True, exist_ok=True)
        say("wrote " + " and ".join(create_certificates(name.parent, name.name)))
    finally:
        os.umask(umask)
