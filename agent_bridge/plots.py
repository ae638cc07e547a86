"""Figures, which need the `plot` extra."""

from pathlib import Path
from typing import Any

from agent_bridge.errors import DribblecastError, import_extra
from logparse.formats.atomic import replace_atomically

_FORMATS = ("png", "svg", "pdf")


def new_figure(inches: tuple[float, float]) -> Any:
    """A matplotlib figure that needs no screen."""
    return import_extra("matplotlib.figure", "plot").Figure(inches, layout="constrained")


def save_figure(figure: Any, path: Path) -> None:
    """Write atomically, in the format that the suffix names."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise DribblecastError(f"{path}: a picture's name must end in .{', .'.join(_FORMATS)}")
    with replace_atomically(path) as file:
        figure.savefig(file, format=kind, dpi=110)
