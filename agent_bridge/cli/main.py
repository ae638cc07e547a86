"""The entry point: run one command, and turn what a user can put right into a message."""

import importlib
import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Sequence

from agent_bridge import __version__
from agent_bridge.cli.options import add_command
from agent_bridge.errors import DribblecastError

COMMANDS = {
    "demo": "train on a bundled recording, start a sidecar and replay another against it",
    "dataset": "turn logs into a table of dribbler transitions",
    "inspect": "summarise a log, dataset, model, profile or case file",
    "train": "train a model for both exact and viewed states",
    "eval": "score a model against recordings",
    "merge": "add what the sidecars of profiles have learned to a model",
    "report": "write a scouting report on one team as a single page",
    "serve": "answer players' requests, and learn from them",
    "ping": "exit with 0 if a sidecar is ready, else with 1",
    "replay": "play recordings against a running sidecar",
    "drill": "as the trainer of a running rcssserver, have one player dribble from random places",
    "duel": "as the trainer of a running rcssserver, play one defender against one dribbler",
    "cases": "find past situations like a given one",
    "where": "print the folder of something that ships with dribblecast",
    "keys": "make a CURVE key pair, NAME.key and NAME.key_secret",
    "bundle": "copy the sidecar and its Python into a folder that runs anywhere",
}
"""Each name is a module of `agent_bridge.cli.commands`."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit code: 0, 1 for a failure, 2 for wrong usage."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    return exit_code(lambda: _run(words), words[0] if words else "dribblecast")


def _run(words: list[str]) -> None:
    parser = ArgumentParser(
        prog="dribblecast",
        description="Predict what the opponent on the ball will do next, in RoboCup 2D.",
    )
    parser.add_argument("--version", action="version", version=f"dribblecast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    if words[:1] == ["serve"]:
        # Or in each of 11 sidecars numpy starts a thread for each core, and numba loads scipy.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    for name, summary in COMMANDS.items():
        command = add_command(commands, name, summary)
        if words[:1] == [name]:
            # Only the chosen one is imported, so that --help and ping need not wait for numba.
            module = importlib.import_module(f"agent_bridge.cli.commands.{name}")
            module.add_options(command)
            command.set_defaults(run=module.run)
    options = parser.parse_args(words)
    options.run(options)


def exit_code(work: Callable[[], None], name: str) -> int:
    """Do the work of the command `name`, and print the cause of a failure."""
    try:
        work()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except ModuleNotFoundError as error:
        return _fail(f"{name} needs {error.name}, which is not installed here")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        from logparse.errors import LogError

        if not isinstance(error, DribblecastError | LogError):
            raise
        return _fail(str(error))
    return 0


def _fail(message: str) -> int:
    from agent_bridge.cli.output import note

    note(f"dribblecast: error: {message}")
    return 1
