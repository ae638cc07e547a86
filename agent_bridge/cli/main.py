"""The entry point: run one command, and turn what a user can put right into a message."""

import importlib
import os
import sys
from collections.abc import Sequence

from agent_bridge.cli.arguments import build_parser
from agent_bridge.errors import DribblecastError


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit code: 0, 1 for a failure, 2 for wrong usage."""
    options = build_parser().parse_args(arguments)
    if options.command == "serve":
        # Or in each of 11 sidecars numpy starts a thread for each core, and numba loads scipy.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]
    module, _, function = options.handler.partition(":")
    try:
        # Imported only now, so that --help and ping need not wait for numba.
        getattr(importlib.import_module(f"agent_bridge.cli.{module}"), function)(options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except ModuleNotFoundError as error:
        return _fail(f"{options.command} needs {error.name}, which is not installed here")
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
