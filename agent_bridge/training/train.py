"""Training a whole model from a dataset."""

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from agent_bridge.config import Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.encoder import Encoder, new_work
from agent_bridge.model.expert import KEY_SIZES, Expert
from agent_bridge.model.opponent import OpponentModel
from agent_bridge.model.perceive import key_rows
from agent_bridge.model.prior import rule_encoder, scaling_encoder
from agent_bridge.training.examples import Examples, exact_examples, raw_examples, view_examples
from agent_bridge.training.fit_encoder import choose_recipe, fit_encoder
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS

LEAST_ROWS_TO_FIT = 100
"""With fewer rows than this, the graph searches the untrained model's features."""
_CHUNK_ROWS = 4096
_ALL_KEPT_ROWS = 20_000


def train(
    dataset: Dataset,
    config: Config | None = None,
    *,
    seed: int = 0,
    views: bool = True,
    progress: bool = False,
) -> OpponentModel:
    """Fit encoders and build graphs.

    `views=False` saves time, and leaves views to a simple rule.
    """
    if not len(dataset):
        raise DribblecastError("there are no rows to train on")
    config = config or load_config()
    trainer = _Trainer(dataset, config, seed, progress)
    with threadpool_limits(1):  # matrices this small only get slower on more threads
        if config.features == "raw":
            experts = [trainer.raw_expert()]
        else:
            experts = [trainer.exact_expert(), trainer.view_expert() if views else trainer.idle()]
    games, teams = (sorted(set(dataset[name].tolist())) for name in ("game", "team"))
    return OpponentModel(
        config, experts, seed, {"rows": len(dataset), "games": games, "teams": teams}
    )


class _Trainer:
    def __init__(self, dataset: Dataset, config: Config, seed: int, progress: bool) -> None:
        self._dataset, self._config, self._seed = dataset, config, seed
        self._physics = make_physics(dataset.main_physics())
        self._rng = np.random.default_rng(seed)
        self._hide_progress = None if progress else True

    def idle(self) -> Expert:
        return Expert(self._config, rule_encoder(), self._physics, self._seed)

    def raw_expert(self) -> Expert:
        examples = raw_examples(self._dataset, self._physics)
        usual = np.zeros((len(ACTIONS), 2))
        for action, part in np.ndindex(usual.shape):
            values = examples.parameters[examples.actions == action, part]
            usual[action, part] = (
                np.median(values[np.isfinite(values)]) if np.isfinite(values).any() else 0
            )
        return self._expert(
            "graph", scaling_encoder(examples.features.astype(float), usual), examples
        )

    def exact_expert(self) -> Expert:
        rows = len(self._dataset)
        examples = exact_examples(self._dataset, self._physics, self._rng)
        encoder = self._encoder("exact encoder", examples, exact=True)
        # The graph sees each real row once, with its past or without.
        picks = np.arange(rows) + rows * self._rng.integers(2, size=rows)
        return self._expert("exact graph", encoder, examples.take(picks))

    def view_expert(self) -> Expert:
        examples = view_examples(self._dataset, self._physics, self._rng, self._config.effort)
        encoder = self._encoder("view encoder", examples, exact=False)
        picks = self._rng.permutation(len(examples.actions))[
            : min(_ALL_KEPT_ROWS, 4 * len(self._dataset))
        ]
        return self._expert("view graph", encoder, examples.take(picks))

    def _encoder(self, title: str, examples: Examples, *, exact: bool) -> Encoder:
        rows, count = len(self._dataset), len(examples.actions)
        if rows < LEAST_ROWS_TO_FIT:
            return rule_encoder()
        recipe = choose_recipe(min(rows, count), count, exact, self._config.effort)
        with tqdm(desc=title, total=recipe.ticks, disable=self._hide_progress, leave=False) as bar:
            return fit_encoder(examples, recipe, self._rng, bar.update)

    def _expert(self, title: str, encoder: Encoder, examples: Examples) -> Expert:
        config, rows = self._config, len(examples.actions)
        if 0 < config.max_rows < rows:
            examples, rows = (
                examples.take(self._rng.permutation(rows)[: config.max_rows]),
                config.max_rows,
            )
        expert = Expert(config, encoder, self._physics, self._seed)
        # Keeping only the boundary saves much on many rows, but skews the vote of few.
        keep_all = config.vote == "nearby" and rows <= _ALL_KEPT_ROWS
        expert.trained.rules = expert.trained.rules._replace(keep_all=keep_all)
        nodes = np.empty(rows, np.int64)
        with tqdm(
            desc=title, total=rows, unit=" rows", disable=self._hide_progress, leave=False
        ) as bar:
            for start in range(0, rows, _CHUNK_ROWS):
                part = examples.take(slice(start, start + _CHUNK_ROWS))
                keys = search_keys(encoder, part.features, KEY_SIZES[config.features])
                nodes[start : start + len(keys)] = expert.trained.insert(
                    keys, part.actions[:, None]
                )
                bar.update(len(keys))
        expert.finish_training(nodes, examples.cases)
        return expert


def search_keys(encoder: Encoder, features: Array, size: int) -> Array:
    """What the graphs store for rows of features."""
    keys = np.empty((len(features), size), np.float32)
    key_rows(encoder, features, *new_work(), np.empty(len(ACTIONS)), keys)
    return keys
