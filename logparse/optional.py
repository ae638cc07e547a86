"""The library that only `to_pandas` needs."""

import importlib
from typing import Any


def import_pandas() -> Any:
    """The module, or a `ModuleNotFoundError` that says how to get it."""
    try:
        return importlib.import_module("pandas")
    except ModuleNotFoundError as error:
        message = "to_pandas needs pandas; install it with: pip install pandas"
        raise ModuleNotFoundError(message, name="pandas") from error
