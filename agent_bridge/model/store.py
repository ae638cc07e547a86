"""The model file."""

import dataclasses
import os
from pathlib import Path

import numpy as np

from agent_bridge.config import Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.expert import Expert
from agent_bridge.model.lessons import as_lessons, checked_lessons
from agent_bridge.model.opponent import OpponentModel
from dribblecast_jit import Array
from logparse.formats.archive import damage_named, open_archive, write_archive
from logparse.physics.parameters import make_physics, physics_values

FORMAT_VERSION = 1
SHIPPED_MODEL = Path(__file__).parent.parent / "data" / "shipped.npz"
_EXPERTS = {"body": ("exact", "view"), "raw": ("exact",)}


def save_model(
    model: OpponentModel, path: str | os.PathLike[str], *, compress: bool = False
) -> None:
    """Write the trained model and its lessons, atomically."""
    meta = {
        "config": dataclasses.asdict(model.config),
        "physics": physics_values(model.physics[0]),
        "seed": model.seed,
        "about": model.about,
    }
    arrays = {
        f"{kind}.{name}": array
        for kind, expert in zip(_EXPERTS[model.config.features], model.experts, strict=True)
        for name, array in expert.export().items()
    }
    arrays["lessons"] = as_lessons(model.journal)
    write_archive(path, "model", FORMAT_VERSION, meta, arrays, compress=compress)


def load_model(
    path: str | os.PathLike[str] = "shipped",
    config: str | os.PathLike[str] | None = None,
    lessons: Array | None = None,
) -> OpponentModel:
    """Read and check a model, by default the shipped one.

    `config` changes how it is served; `lessons`, from a profile, are learned after its own.
    """
    if path == "shipped" and not Path(path).exists():
        path = SHIPPED_MODEL
    with open_archive(path, "model", FORMAT_VERSION) as (meta, arrays):
        trained_as = Config(**meta["config"])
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
            Expert.restore(served, _part(arrays, kind), physics, seed)
            for kind in _EXPERTS[served.features]
        ]
        model = OpponentModel(served, experts, seed, meta["about"])
        own = checked_lessons(arrays["lessons"])
    model.replay(own if lessons is None else np.vstack([own, _without(lessons, own)]))
    return model


def _without(lessons: Array, known: Array) -> Array:
    held = {lesson.tobytes() for lesson in known}
    return as_lessons([row for lesson in lessons if (row := lesson.tobytes()) not in held])


def _part(arrays: dict[str, Array], kind: str) -> dict[str, Array]:
    return {name.removeprefix(f"{kind}."): array for name, array in arrays.items()}
