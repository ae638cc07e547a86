"""Model and profile files, in today's format.

Features, layers, columns and settings are all stored under their names. What a file lacks is left
blank or taken from the defaults, so adding one needs no new version.
"""

import dataclasses
import os
from pathlib import Path

import numpy as np

from agent_bridge.config import Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.expert import Expert
from agent_bridge.model.lessons import checked_lessons
from agent_bridge.model.migrations import upgraded
from agent_bridge.model.opponent import OpponentModel
from agent_bridge.model.parts import prefixed, within
from agent_bridge.model.records import LESSON, columns_of, from_columns
from agent_bridge.model.trained import OPTIONAL_PARTS, Trained
from dribblecast_jit import Array
from logparse.formats.archive import damage_named, open_archive, write_archive
from logparse.physics.parameters import make_physics, physics_values

PathLike = str | os.PathLike[str]
FORMAT_VERSION = 2
SHIPPED_MODEL = Path(__file__).parent.parent / "data" / "shipped.npz"
_EXPERTS = {"body": ("exact", "view"), "raw": ("exact",)}


def model_path(path: PathLike) -> Path:
    """The file that a model's name stands for: "shipped" is the one that comes with dribblecast."""
    return SHIPPED_MODEL if path == "shipped" and not Path(path).exists() else Path(path)


def save_model(model: OpponentModel, path: PathLike, *, compress: bool = False) -> None:
    """Write the trained model and all its lessons, atomically."""
    meta = {
        "config": dataclasses.asdict(model.config),
        "physics": physics_values(model.physics[0]),
        "seed": model.seed,
        "about": dict(model.about),
    }
    arrays = prefixed("lessons", columns_of(model.lessons())) | {"seen": model.seen}
    parts = dict(zip(_EXPERTS[model.config.features], model.experts, strict=True))
    parts |= {name: getattr(model.trained, name) for name in OPTIONAL_PARTS}
    for name, part in parts.items():
        if part is not None:
            meta[name], own = part.export()
            arrays |= prefixed(name, own)
    write_archive(path, "model", FORMAT_VERSION, meta, arrays, compress=compress)


def load_model(
    path: PathLike = "shipped", config: PathLike | None = None, lessons: Array | None = None
) -> OpponentModel:
    """Read and check a model, by default the shipped one.

    `config` changes how it is served; `lessons`, from a profile, are learned after its own.
    """
    path = model_path(path)
    with open_archive(path, "model", FORMAT_VERSION) as stored:
        meta, arrays = upgraded(*stored)
        defaults = dataclasses.asdict(load_config())
        trained_as = Config(**{n: meta["config"].get(n, value) for n, value in defaults.items()})
    served = trained_as if config is None else load_config(config, trained_as)
    if not served.shapes_like(trained_as):
        raise DribblecastError(
            f"{config} describes another kind of model than {path}, which has features "
            f"{trained_as.features!r}, metric {trained_as.metric!r} and vote {trained_as.vote!r}; "
            "train one with that config, or serve with --untrained"
        )
    served = trained_as.served_as(served)
    with damage_named(path, "model"):
        physics, seed = make_physics(meta["physics"]), int(meta["seed"])
        experts = [
            Expert.restore(meta[name], within(name, arrays), served, seed)
            for name in _EXPERTS[served.features]
        ]
        parts = {
            name: restore(meta[name], within(name, arrays), physics)
            for name, restore in OPTIONAL_PARTS.items()
            if name in meta
        }
        seen = arrays.get("seen", np.empty(0)).astype(np.uint64).ravel()
        trained = Trained(tuple(experts), physics, seed, dict(meta["about"]), seen, **parts)
        own = _lessons(arrays)
    model = OpponentModel(served, trained, own)
    if lessons is not None:
        model.replay(lessons)
    return model


def save_lessons(path: PathLike, lessons: Array) -> None:
    """Write a profile, atomically."""
    write_archive(path, "profile", FORMAT_VERSION, {}, prefixed("lessons", columns_of(lessons)))


def load_lessons(path: PathLike) -> Array:
    """Read and check a profile."""
    with open_archive(path, "profile", FORMAT_VERSION) as stored:
        return _lessons(upgraded(*stored)[1])


def _lessons(arrays: dict[str, Array]) -> Array:
    if "lessons.action" not in arrays:
        raise ValueError("it has no table of lessons")
    return checked_lessons(from_columns(LESSON, within("lessons", arrays)))
