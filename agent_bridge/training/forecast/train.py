"""Training a whole forecaster from a dataset."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from agent_bridge.config import Config
from agent_bridge.model.forecast.forecaster import Forecaster, new_graph
from agent_bridge.model.forecast.foresight import Foresight
from agent_bridge.model.forecast.paths import OWN
from agent_bridge.model.forecast.sequels import NEEDED_CYCLES
from agent_bridge.streams import Stream, exact_stream
from agent_bridge.training.fitting import Schedule
from agent_bridge.training.forecast.branches import fit_branches, new_networks, pick_options
from agent_bridge.training.forecast.examples import (
    make_examples,
    row_weights,
    sequels_of,
    usable_rows,
)
from agent_bridge.training.forecast.receivers import fit_receivers, receiver_chances
from bg_core.store import GraphStore
from logparse.datasets.dataset import Dataset
from logparse.physics.parameters import make_physics

_MOST_NODES = 40_000


def train_forecaster(
    dataset: Dataset,
    recorded: Sequence[Stream],
    base: Forecaster | None,
    config: Config,
    rng: np.random.Generator,
    *,
    progress: bool = False,
) -> Forecaster | None:
    """Fit the networks, going on from those of `base`, and store the rows' sequels in a graph.

    Rows without sequels, as in a dataset of version 1, leave it at `base`.
    """
    dataset = usable_rows(dataset, rng)
    if not len(dataset):
        return base
    physics = make_physics(dataset.main_physics())
    examples = make_examples(dataset, recorded, physics, rng)
    passes = int(((dataset["release_in"] == 0) & (dataset["receiver"] > 0)).sum())
    if base and (examples.taken != OWN).any() and not base.networks["receiver"].inputs:
        base = None  # it has never seen a team-mate, and has no inputs for one
    first, second = _schedules(passes, row_weights(dataset).sum(), base is None, config.effort)
    total, hidden = first.steps + second.steps, None if progress else True
    with tqdm(total=total, desc="forecasts", unit=" steps", disable=hidden, leave=False) as bar:
        receiver = fit_receivers(
            examples, base.networks["receiver"] if base else None, first, rng, bar.update
        )
        chances = receiver_chances(receiver, examples.options)
        picked = pick_options(examples, chances, float(physics["ball_decay"][0]))
        weights = examples.weights
        for kind in (examples.exact, ~examples.exact):
            weights[kind] /= weights[kind].sum()
        del examples
        start = base.networks if base else new_networks(picked, rng)
        networks = {
            "receiver": receiver,
            **fit_branches(start, picked, weights, second, rng, bar.update),
        }
    return Forecaster(networks, physics, _graph_of(dataset, Forecaster(networks, physics), rng))


def _schedules(passes: int, rows: float, afresh: bool, effort: float) -> tuple[Schedule, Schedule]:
    """For the receivers and for the branches. A base is changed less, the fewer rows there are."""

    def steps(wanted: float, most: int) -> int:
        return max(1, round(effort * min(wanted, most)))

    if afresh:
        return (
            Schedule(steps(200 + passes, 5000), 64, 5e-3, noise=0.25, decay=1.0),
            Schedule(steps(300 + rows / 10, 8000), 128, 4e-3, noise=0.2, decay=0.5),
        )
    return (
        Schedule(steps(passes / 5, 2000), 64, 1.5e-3 * min(passes / 500, 1), noise=0.25, decay=1.0),
        Schedule(steps(rows / 20, 3000), 128, 1e-3 * min(rows / 5000, 1), noise=0.2, decay=0.5),
    )


def _graph_of(dataset: Dataset, forecaster: Forecaster, rng: np.random.Generator) -> GraphStore:
    """The sequels of exact states, in random order. Views find them as well."""
    weights = row_weights(dataset) * np.isfinite(dataset["ball_path"][:, NEEDED_CYCLES - 1, 0])
    chances = weights * _MOST_NODES / max(weights.sum(), 1)
    stream = exact_stream(dataset)
    stream.rows[rng.random(len(dataset)) >= chances] = -1
    foresight = Foresight(forecaster, 1)
    nodes = [foresight.nodes_for(sequels) for _, sequels in sequels_of(stream, forecaster.physics)]
    keys, labels = map(np.concatenate, zip(*nodes, strict=True))
    graph, order = new_graph(), rng.permutation(len(keys))
    graph.insert(keys[order], labels[order])
    graph.compact()
    return graph
