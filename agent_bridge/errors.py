"""What a user can put right."""

import importlib
from typing import Any


class DribblecastError(ValueError):
    """A setting, file or request cannot be used. The message names the cause."""


def import_extra(module: str, extra: str) -> Any:
    """Import a module that only an extra installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise DribblecastError(
            f"this needs {error.name}, from the {extra} extra: "
            f'in a checkout of dribblecast, run pip install ".[{extra}]"'
        ) from error
