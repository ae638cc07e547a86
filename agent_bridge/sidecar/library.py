"""The models that a sidecar can choose from, by a team's name or by how well they fit its play."""

import math
import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model import OpponentModel, load_model
from agent_bridge.model.files import SHIPPED_MODEL
from agent_bridge.sidecar.profile import team_key
from dribblecast_jit import Array
from logparse.formats.archive import archive_kind, is_archive

GENERAL = "default"
"""The name of the model for an opponent of whom nothing is known."""
MAX_MODELS = 64
_MODEL_SUFFIXES = (".model", ".npz")
_LEAST_CHANCE = 0.01
"""One misread transition must not outweigh many."""
_MEMORY = 500
"""Transitions over which evidence fades, so that one sidecar can meet several teams in turn."""
_LEAD = 4.0
"""How much higher another model's log-likelihood must be, for a change."""


class Library:
    """Models by name. They never learn, so forked sidecars go on sharing their memory."""

    def __init__(self, models: Mapping[str, OpponentModel]) -> None:
        """One of them is named `GENERAL`."""
        self.models = dict(models)
        teams = {name: model.about.get("teams", ()) for name, model in self.models.items()}
        only = {name: team_key(str(t[0])) for name, t in teams.items() if len(t) == 1}
        counts = Counter(only.values())
        self._by_team = {team: name for name, team in only.items() if counts[team] == 1}
        self._by_team |= {name: name for name in self.models}
        self._spares: dict[str, list[OpponentModel]] = {}
        self.warm = threading.Event()
        """Clear while the kernels of forecasts and advice are still being compiled."""
        self.warm.set()

    @classmethod
    def load(cls, source: str | None, config: str | None, *, untrained: bool = False) -> "Library":
        """From a model file, a folder of them, or nothing. `config` says how all are served."""
        if source and not Path(source).is_dir():
            return cls({GENERAL: load_model(source, config)})
        files = _model_files(Path(source)) if source else {}
        models = {name: load_model(file, config) for name, file in files.items()}
        if GENERAL not in models:
            settings = load_config(config or "default")
            # The shipped model is of the default kind, so another kind starts from nothing.
            from_nothing = untrained or not settings.shapes_like(load_config())
            general = OpponentModel.untrained(settings) if from_nothing else None
            models[GENERAL] = general or load_model(SHIPPED_MODEL, config)
        return cls(models)

    def named(self, team: str) -> str | None:
        """The model whose file is named after `team`, or the one trained on that team alone."""
        return self._by_team.get(team)

    def learner(self, name: str) -> OpponentModel:
        """A twin of a model that has learned nothing yet."""
        spares = self._spares.get(name)
        return spares.pop() if spares else self._twin(name)

    def _twin(self, name: str) -> OpponentModel:
        twin = self.models[name].twin()
        for step in twin.basic_steps() + (twin.extra_steps() if self.warm.is_set() else []):
            step()
        return twin

    def make_spares(self) -> None:
        """Make the learners of a usual match ahead. That of a merged model takes a while."""
        for name in self.models:
            self._spares[name] = [self._twin(name) for _ in range(2 if name == GENERAL else 1)]


class Fit:
    """How well each model of a library has foreseen one opponent's actions."""

    def __init__(self, library: Library) -> None:
        self._models = library.models
        self.scores = dict.fromkeys(library.models, 0.0)

    def add(self, lesson: Array) -> None:
        """Weigh one transition."""
        for name, model in self._models.items():
            evidence = math.log(max(model.chance_of(lesson), _LEAST_CHANCE))
            self.scores[name] = self.scores[name] * (1 - 1 / _MEMORY) + evidence

    def best(self, current: str) -> str:
        """`current`, unless another model is clearly better."""
        leader = max(self.scores, key=self.scores.__getitem__)
        return leader if self.scores[leader] > self.scores[current] + _LEAD else current


def _model_files(folder: Path) -> dict[str, Path]:
    """By name without the suffix. A damaged model is an error, and other files are passed over."""
    found: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        if file.name.startswith(".") or not file.is_file():
            continue
        suffixed = file.suffix.lower() in _MODEL_SUFFIXES
        if (suffixed or (is_archive(file) and file.suffix.lower() != ".zip")) and (
            archive_kind(file) == "model"
        ):
            name = team_key(file.stem if suffixed else file.name)
            if name in found:
                raise DribblecastError(f"{found[name]} and {file} are both for the team {name}")
            found[name] = file
    if not 0 < len(found) <= MAX_MODELS:
        raise DribblecastError(f"{folder} holds {len(found)} models, not 1 to {MAX_MODELS}")
    return found
