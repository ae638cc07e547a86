"""Training the experts: an encoder, and then a graph of the rows as it sees them."""

from collections.abc import Iterable, Sequence

import numpy as np
from tqdm import tqdm

from agent_bridge.config import Config
from agent_bridge.model.batch import keys_of
from agent_bridge.model.encoder import Encoder
from agent_bridge.model.expert import Expert, new_graph
from agent_bridge.model.features import EXACT_NAMES, RAW_NAMES, VIEW_NAMES
from agent_bridge.model.prior import rule_encoder, scaling_encoder
from agent_bridge.model.records import CASE
from agent_bridge.streams import Stream
from agent_bridge.training.examples import ALONE, Describer, Examples, has_types, pieces_of
from agent_bridge.training.fit_encoder import fit_encoder
from agent_bridge.training.jobs import end_if_unwanted
from agent_bridge.training.recipes import choose_recipe
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.state import DASH, KICK, TURN

LEAST_ROWS_TO_FIT = 100
"""With fewer rows than this, the encoder stays that of the base, or the untrained one."""
_ALL_KEPT_ROWS = 20_000


class ExpertTrainer:
    """Trains one expert on one dataset."""

    def __init__(
        self, dataset: Dataset, config: Config, physics: Array, seed: int, *, progress: bool = False
    ) -> None:
        self._dataset, self._config, self._physics, self._seed = dataset, config, physics, seed
        self._rng = np.random.default_rng(seed)
        self._hide_progress = None if progress else True

    def raw(self) -> Expert:
        """The paper's: the nine numbers scaled to their range, and the usual parameters."""
        describer = Describer(RAW_NAMES, self._physics, self._rng)
        parts = [describer.of_rows(piece, ALONE) for piece in pieces_of(self._dataset)]
        examples = Examples.join(parts)

        def usual(action: int, part: int) -> float:
            values = examples.parameters[examples.actions == action, part]
            return float(np.nanmedian(values)) if np.isfinite(values).any() else 0.0

        parameters = {
            "kicks": [0.0, usual(KICK, 0), usual(KICK, 1)],
            "dash": [usual(DASH, 0), usual(DASH, 1)],
            "turn": [usual(TURN, 1)],
        }
        encoder = scaling_encoder(examples.features.astype(float), parameters)
        return self.graph(encoder, parts, len(self._dataset))

    def exact(self, base: Encoder | None) -> Expert:
        """For exact states."""
        return self.exact_graph(self.exact_encoder(base))

    def exact_graph(self, encoder: Encoder) -> Expert:
        """Offer its graph each row once."""
        describer = Describer(encoder.network.inputs, self._physics, self._rng)
        return self.graph(encoder, describer.each_row_once(self._dataset), len(self._dataset))

    def exact_encoder(self, base: Encoder | None) -> Encoder:
        """Its encoder alone."""
        describer = self._describer(base, EXACT_NAMES)
        if len(self._dataset) < LEAST_ROWS_TO_FIT:
            return base or rule_encoder()
        return self._fit(describer, describer.exact(self._dataset), base, exact=True)

    def viewed(self, base: Encoder | None, recorded: Sequence[Stream]) -> Expert:
        """For views, from recorded and simulated ones. The graph is offered a sample."""
        few = len(self._dataset) < LEAST_ROWS_TO_FIT
        encoder = base or rule_encoder()
        describer = self._describer(encoder if few else base, VIEW_NAMES)
        examples = describer.viewed(self._dataset, recorded, self._config.effort)
        if not few:
            encoder = self._fit(describer, examples, base, exact=False)
        count = min(_ALL_KEPT_ROWS, 4 * len(self._dataset), len(examples.cases))
        picks = self._rng.permutation(len(examples.cases))[:count]
        return self.graph(encoder, [examples.take(picks)], count)

    def _describer(self, base: Encoder | None, names: Sequence[str]) -> Describer:
        return Describer(base.network.inputs if base else names, self._physics, self._rng)

    def _fit(
        self, describer: Describer, examples: Examples, base: Encoder | None, *, exact: bool
    ) -> Encoder:
        count, effort = len(examples.cases), self._config.effort
        rows = min(len(self._dataset), count)
        kind = {"exact": exact, "matches": has_types(self._dataset), "tuning": base is not None}
        recipe = choose_recipe(rows, count, effort=effort, **kind)
        title, ticks = "exact states" if exact else "views", recipe.schedule.steps + recipe.rounds
        with tqdm(desc=title, total=ticks, disable=self._hide_progress, leave=False) as bar:
            return fit_encoder(describer.names, examples, recipe, self._rng, bar.update, base)

    def graph(self, encoder: Encoder, parts: Iterable[Examples], rows: int) -> Expert:
        """Offer a new graph examples with the encoder's inputs, of which there are `rows`."""
        config, chosen = self._config, np.ones(rows, bool)
        if 0 < config.max_rows < rows:
            chosen[self._rng.permutation(rows)[config.max_rows :]] = False
        # Keeping only the boundary saves much on many rows, but skews the vote of few.
        keep_all = config.vote == "nearby" and chosen.sum() <= _ALL_KEPT_ROWS
        graph = new_graph(config, encoder.key_size, self._seed, keep_all=bool(keep_all))
        stored, first = [], 0
        with tqdm(desc="graph", total=rows, disable=self._hide_progress, leave=False) as bar:
            for part in parts:
                offered = part.take(chosen[first : (first := first + len(part.cases))])
                nodes = graph.insert(keys_of(encoder, offered.features), offered.actions[:, None])
                stored.append((nodes[nodes >= 0], offered.cases[nodes >= 0]))
                bar.update(len(part.cases))
                end_if_unwanted()
        cases = np.empty(len(graph), CASE)
        for nodes, own in stored:
            cases[nodes] = own  # equal rows may share a node
        graph.compact()
        return Expert(encoder, graph, cases)
