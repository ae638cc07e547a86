"""What a user can put right."""

import importlib
import shlex
import sys
from typing import Any

_LIBRARIES = {"faiss": "faiss-cpu", "sklearn": "scikit-learn", "zmq": "pyzmq"}
"""Those that are not called like their module."""


class DribblecastError(ValueError):
    """A setting, file or request cannot be used. The message names the cause.

    >>> isinstance(DribblecastError("count is from 1 to 1000"), ValueError)
    True
    """


def install_hint(module: str | None) -> str:
    """The command that installs the library of a module, for the Python that is running."""
    library = (module or "").partition(".")[0]
    return f"{shlex.quote(sys.executable)} -m pip install {_LIBRARIES.get(library, library)}"


def import_extra(module: str, extra: str) -> Any:
    """Import a module that a plain install leaves out, and `extra` brings."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise DribblecastError(
            f"this needs {error.name}, which is in the {extra} extra; install it with: "
            f"{install_hint(module)}"
        ) from error
