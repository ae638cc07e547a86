"""The entry point: run one command, and turn what a user can put right into a message."""

import contextlib
import importlib
import os
import re
import signal
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence

from agent_bridge import __version__
from agent_bridge.cli.options import add_command
from agent_bridge.cli.output import note
from agent_bridge.errors import DribblecastError, install_hint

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

_NO_MEMORY = re.compile(
    "bad_alloc|RESOURCE_EXHAUSTED|failed to map segment|can't start new thread|[Oo]ut of memory"
)
"""How native libraries, the loader and Python say it, in errors of many types."""


class _Stopped(KeyboardInterrupt):
    """Raised for a signal, so that unfinished files are removed as they are for Ctrl-C."""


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
        with _signals_raised():
            work()
    except _Stopped as stop:
        return 128 + int(stop.args[0])
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except ModuleNotFoundError as error:
        return _fail(f"{name} needs {error.name}; install it with: {install_hint(error.name)}")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return _fail(f"{name} ran out of memory")
    except Exception as error:
        if _is_users_to_fix(error):
            return _fail(str(error))
        if not _NO_MEMORY.search(str(error)):
            raise
        return _fail(f"{name} ran out of memory")
    return 0


def _is_users_to_fix(error: Exception) -> bool:
    if isinstance(error, DribblecastError) or not isinstance(error, ValueError):
        return isinstance(error, DribblecastError)
    from logparse.errors import LogError  # only now, because it brings numba along

    return isinstance(error, LogError)


@contextlib.contextmanager
def _signals_raised() -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        raise _Stopped(number)

    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, stop))
        yield


def _fail(message: str) -> int:
    note(f"dribblecast: error: {message}")
    return 1
