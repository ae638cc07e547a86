"""Training a whole model from a dataset."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from agent_bridge.config import Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model import OpponentModel, load_model
from agent_bridge.model.encoder import Encoder
from agent_bridge.model.trained import OPTIONAL_PARTS, Trained
from agent_bridge.streams import Stream
from agent_bridge.training.advice.train import train_adviser
from agent_bridge.training.experts import ExpertTrainer
from agent_bridge.training.forecast.examples import usable_rows
from agent_bridge.training.forecast.train import train_forecaster
from agent_bridge.training.jobs import run_jobs
from logparse.datasets.dataset import Dataset
from logparse.datasets.fingerprints import fingerprint
from logparse.physics.parameters import make_physics

_LARGE_ROWS = 1_000_000
Base = OpponentModel | str | os.PathLike[str] | None


def starting_model(base: Base, config: Config) -> OpponentModel:
    """The model that `base` names. With raw features, "shipped" is no model to start from."""
    if base is None or (base == "shipped" and config.features == "raw"):
        return OpponentModel.untrained(config)
    model = base if isinstance(base, OpponentModel) else load_model(base)
    if model.config.features != config.features or (config.features == "raw" and model.nodes):
        raise DribblecastError("only a model with the features 'body' can be built on, by its like")
    return model


def workers_for(dataset: Dataset) -> int:
    """How many jobs may run at once. With very many rows, memory counts for more than time."""
    return 2 if len(dataset) < _LARGE_ROWS else 1


def set_paths_aside(dataset: Dataset, seed: int) -> Dataset | None:
    """Of very many rows, take those that the forecast needs, and drop the paths of `dataset`.

    Paths are a third of its memory.
    """
    if len(dataset) < _LARGE_ROWS:
        return None
    sequels = usable_rows(dataset, np.random.default_rng(seed))
    sequels = sequels.take(np.arange(len(sequels)))  # a slice would keep all paths alive
    for name in ("ball_path", "player_path"):
        dataset.columns[name] = np.broadcast_to(np.float16(np.nan), dataset[name].shape)
    return sequels


def _fitted(encoder: Encoder) -> Encoder | None:
    return encoder if len(encoder.trees.roots) else None


def train(
    dataset: Dataset,
    config: Config | None = None,
    *,
    seed: int = 0,
    base: Base = "shipped",
    recorded: Sequence[Stream] = (),
    sequels: Dataset | None = None,
    views: bool = True,
    forecast: bool = True,
    advice: bool = True,
    progress: bool = False,
) -> OpponentModel:
    """Fit a model to a dataset's rows.

    base: the model to build on, or its file; None starts afresh.
    recorded: real views of the rows, from `view_streams`. Simulated ones are used in any case.
    sequels: the rows that the forecast learns from, if they are not `dataset`.
    views, forecast, advice: False saves time, and leaves that part as it is in the base.

    >>> from agent_bridge.cli.commands.demo import DATA
    >>> from logparse import collect
    >>> rows = collect([DATA / "demo-train.rcg.gz"], limit=50).dataset
    >>> train(rows, views=False, forecast=False).about["rows"]
    50
    """
    if not len(dataset):
        raise DribblecastError("there are no rows to train on")
    config, physics = config or load_config(), make_physics(dataset.main_physics())
    start = starting_model(base, config)
    old, rngs = start.trained, np.random.default_rng(seed).spawn(2)
    exact, viewed = (ExpertTrainer(dataset, config, physics, seed, progress=progress) for _ in "ab")
    jobs: dict[str, Callable[[], Any]] = {"exact": exact.raw}
    if config.features != "raw":
        first, second = (_fitted(expert.encoder) for expert in old.experts)
        every: dict[str, Callable[[], Any]] = {  # the longest first
            "forecaster": lambda: train_forecaster(
                sequels or dataset, recorded, old.forecaster, config, rngs[0], progress=progress
            ),
            "view": lambda: viewed.viewed(second, recorded),
            "exact": lambda: exact.exact(first),
            "adviser": lambda: train_adviser(dataset, old.adviser, config.effort, rngs[1]),
        }
        wanted = {"forecaster": forecast, "view": views, "exact": True, "adviser": advice}
        jobs = {name: job for name, job in every.items() if wanted[name]}
    # Matrices this small only get slower on more threads, so the parts run side by side instead.
    with threadpool_limits(1):
        new = run_jobs(jobs, workers_for(dataset))

    experts = (new["exact"], *(new.get("view", expert) for expert in old.experts[1:]))
    games, teams = (sorted(set(dataset[name].tolist())) for name in ("game", "team"))
    about = {"rows": len(dataset), "games": games, "teams": teams}
    if inherited := old.about.get("rows", 0) + old.about.get("base_rows", 0):
        about["base_rows"] = inherited
    seen = np.union1d(old.seen, fingerprint(dataset))
    parts = {name: new.get(name, getattr(old, name)) for name in OPTIONAL_PARTS}
    trained = Trained(experts, physics, seed, about, seen, **parts)
    return OpponentModel(config, trained, start.lessons())
