"""Training a whole model from a dataset."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_limits

from agent_bridge.config import Config, load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.expert import Expert
from agent_bridge.model.opponent import OpponentModel
from agent_bridge.model.prior import rule_encoder
from agent_bridge.streams import Stream
from agent_bridge.training.experts import ExpertTrainer
from logparse.datasets.dataset import Dataset
from logparse.datasets.fingerprints import fingerprint
from logparse.physics.parameters import make_physics


def train(
    dataset: Dataset,
    config: Config | None = None,
    *,
    seed: int = 0,
    base: OpponentModel | None = None,
    recorded: Sequence[Stream] = (),
    views: bool = True,
    progress: bool = False,
) -> OpponentModel:
    """Fit encoders and build graphs.

    `views=False` saves time, and leaves views to a simple rule.
    """
    if not len(dataset):
        raise DribblecastError("there are no rows to train on")
    config, physics = config or load_config(), make_physics(dataset.main_physics())
    exact, viewed = (ExpertTrainer(dataset, config, physics, seed, progress=progress) for _ in "ab")
    first, second = [expert.encoder for expert in base.experts] if base else (None, None)
    # Matrices this small only get slower on more threads, so the parts run side by side instead.
    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        if config.features == "raw":
            experts = [exact.raw()]
        elif views:
            jobs = pool.submit(exact.exact, first), pool.submit(viewed.viewed, second, recorded)
            experts = [job.result() for job in jobs]
        else:
            experts = [exact.exact(first), Expert.without_cases(rule_encoder(), config, seed)]
    games, teams = (sorted(set(dataset[name].tolist())) for name in ("game", "team"))
    about = {"rows": len(dataset), "games": games, "teams": teams}
    return OpponentModel(config, experts, physics, seed, about, seen=fingerprint(dataset))
