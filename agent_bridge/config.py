"""Settings: the presets, and users' TOML files on top of the default one."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent_bridge.errors import DribblecastError

PRESETS = Path(__file__).parent / "configs"
MAX_RESTARTS = 1_000_000
MAX_CAPACITY = 1_000_000
MAX_DEADLINE_MS = 1000.0
_MAX_FILE_BYTES = 1 << 20
_TRAINING_SECTIONS = ("encoder", "graph")


def _among(section: str, *choices: Any) -> Any:
    return field(metadata={"section": section, "choices": choices})


def _between(section: str, low: float, high: float) -> Any:
    return field(metadata={"section": section, "range": (low, high)})


@dataclass(frozen=True)
class Config:
    """Every setting. `configs/default.toml` explains them and holds their defaults.

    >>> dataclasses.replace(load_config("paper"), restarts=10).vote
    'majority'
    """

    features: str = _among("encoder", "body", "raw")
    effort: float = _between("encoder", 0.01, 10.0)
    metric: str = _among("graph", "l1", "l2")
    vote: str = _among("graph", "nearby", "majority", "distance")
    train_restarts: int = _between("graph", 1, 1000)
    links: int = _between("graph", 0, 12)
    max_degree: int = _between("graph", 0, 100_000)
    max_rows: int = _between("graph", 0, 2**31)
    restarts: int = _between("search", 1, MAX_RESTARTS)
    settle: bool = _among("search", True, False)
    enabled: bool = _among("learning", True, False)
    capacity: int = _between("learning", 16, MAX_CAPACITY)
    deadline_ms: float = _between("serve", 0.01, MAX_DEADLINE_MS)
    save_every_s: float = _between("serve", 0.01, 86_400.0)

    def __post_init__(self) -> None:
        for item in dataclasses.fields(self):
            value, name = getattr(self, item.name), f"{item.metadata['section']}.{item.name}"
            if choices := item.metadata.get("choices"):
                if type(value) is not item.type or value not in choices:
                    wanted = " or ".join(repr(choice).lower() for choice in choices)
                    raise DribblecastError(f"{name} is {value!r}, not {wanted}")
                continue
            low, high = item.metadata["range"]
            if type(value) not in (int, item.type) or not low <= value <= high:
                kind = "a whole number" if item.type is int else "a number"
                raise DribblecastError(f"{name} is {value!r}, not {kind} from {low} to {high}")

    def shapes_like(self, other: "Config") -> bool:
        """Whether both make the same kind of model."""
        return (self.features, self.metric, self.vote) == (other.features, other.metric, other.vote)

    def served_as(self, other: "Config") -> "Config":
        """These training settings, with the other's settings for serving."""
        kept = {
            n: getattr(self, n) for n, section in _SECTIONS.items() if section in _TRAINING_SECTIONS
        }
        return dataclasses.replace(other, **kept)


_SECTIONS = {item.name: item.metadata["section"] for item in dataclasses.fields(Config)}


def load_config(source: str | os.PathLike[str] = "default", base: Config | None = None) -> Config:
    """A preset by name, or a TOML file.

    Keys that a file leaves out come from `base` or `default`.
    """
    presets = {path.stem: path for path in PRESETS.glob("*.toml")}
    preset = presets.get(str(source).lower())
    if not preset and not Path(source).is_file():
        raise DribblecastError(
            f"{source}: neither a file nor a preset ({', '.join(sorted(presets))})"
        )
    try:
        defaults = dataclasses.asdict(base) if base and not preset else _read(presets["default"])
        return Config(**{**defaults, **_read(preset or Path(source))})
    except UnicodeDecodeError as error:
        raise DribblecastError(f"{source}: not UTF-8 text") from error
    except (DribblecastError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise DribblecastError(f"{source}: {error}") from error


def _read(path: Path) -> Mapping[str, Any]:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise DribblecastError(f"larger than the limit of {_MAX_FILE_BYTES >> 20} MiB")
    values = {}
    for section, table in tomllib.loads(path.read_text("utf-8-sig")).items():
        entries = table.items() if isinstance(table, dict) else [(section, table)]
        for key, value in entries:
            name = key.lower()
            if name not in _SECTIONS:
                raise DribblecastError(f"unknown key {key!r}; there are {', '.join(_SECTIONS)}")
            if section.lower() != _SECTIONS[name]:
                raise DribblecastError(f"{key} belongs in the section [{_SECTIONS[name]}]")
            if name in values:
                raise DribblecastError(f"{key} is set twice")
            values[name] = value.lower() if isinstance(value, str) else value
    return values
