"""What our own sidecars saw and said in the recorded games."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import msgpack
import numpy as np

from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.intervals import Share
from agent_bridge.evaluation.metrics import tie_to_truth
from agent_bridge.recordings import Recorded
from agent_bridge.report.answers import describe_answer, rounded
from agent_bridge.streams import query_arguments
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset
from logparse.physics.state import BX, PVX

_SHOWN_IN_A_SPELL = 3


class Sidecars:
    """Recordings, each under the number of the player who made it, where that can be told."""

    def __init__(self, recorded: Sequence[Recorded]) -> None:
        self._by_name: dict[str, list[Recorded]] = defaultdict(list)
        numbered = [(_asker(record), record) for record in recorded]
        for unum, record in sorted(numbered, key=lambda pair: pair[0]):
            self._by_name[f"Our number {unum}" if unum else record.source.stem].append(record)

    def scores(self) -> list[dict[str, Any]]:
        """For all together and for each: how often it was asked, late and wrong."""
        everybody = [record for records in self._by_name.values() for record in records]
        groups = {"All": everybody} if len(self._by_name) > 1 else {}
        return [_score(name, records) for name, records in (groups | self._by_name).items()]

    def covered(self, dataset: Dataset) -> Array:
        """A mask of the rows in whose cycle any of them was asked."""
        mask = np.zeros(len(dataset), bool)
        for record in (record for records in self._by_name.values() for record in records):
            asked = np.isin(dataset["cycle"], record.stream.queries["cycle"])
            mask |= asked & (dataset["game"] == record.stream.dataset["game"][0])
        return mask

    def add_to(self, episode: dict[str, Any]) -> None:
        """Give an episode and its steps the `sidecars` that came nearest to the ball."""
        steps = {step["cycle"]: step for step in episode["steps"]}
        found = []
        for name, records in self._by_name.items():
            for record in records:
                if record.stream.dataset["game"][0] != episode["game"]:
                    continue
                queries = record.stream.queries
                about_him = (queries["unum"] == episode["unum"]) | ~(queries["unum"] > 0)
                asked = np.flatnonzero(about_him & np.isin(queries["cycle"], list(steps)))
                if len(asked):
                    balls = queries["state"][asked, BX:PVX]
                    gaps = np.linalg.norm(_places(queries[asked]) - balls, axis=1)
                    found.append((np.nan_to_num(gaps, nan=np.inf).min(), name, record, asked))
        found.sort(key=lambda entry: entry[0])
        nearest = found[:_SHOWN_IN_A_SPELL]
        episode["sidecars"] = list(dict.fromkeys(name for _, name, _, _ in nearest))
        for _, name, record, asked in nearest:
            for k in asked.tolist():
                step = steps[record.stream.queries["cycle"][k]]
                step.setdefault("sidecars", {})[name] = _exchange(record, k)


def _places(queries: Array) -> Array:
    """Where the asking player believed himself to be."""
    return np.where(np.isnan(queries["observer"]), queries["defender"][:, :2], queries["observer"])


def _asker(record: Recorded) -> int:
    """The number of the log's player who mostly stood there; 0 if the queries do not tell."""
    queries, rows, game = record.stream
    gaps = np.linalg.norm(game["teammates"][rows] - _places(queries)[:, None], axis=2)
    gaps = gaps[(rows >= 0) & np.isfinite(gaps).any(axis=1)]
    votes = Counter(np.nanargmin(gaps, axis=1).tolist()).most_common(1)
    return votes[0][0] + 1 if votes and 2 * votes[0][1] > len(gaps) else 0


def _score(name: str, records: Sequence[Recorded]) -> dict[str, Any]:
    scored = tie_to_truth([r.stream for r in records], [r.answers for r in records])
    games = np.unique(scored.truth["game"].astype(str), return_inverse=True)[1]
    return {
        "name": name,
        "asked": sum(len(record.answers) for record in records),
        "missed": sum(np.isnan(record.answers["action"]).sum() for record in records),
        "error": Share.among(scored.wrong, games << 32 | scored.truth["episode"], games),
    }


def _exchange(record: Recorded, k: int) -> dict[str, Any]:
    request = query_arguments(record.stream.queries[k])
    others = [*request.get("teammates", ()), *request.get("opponents", ())]
    seen = {"state": rounded(request["state"]), "seen": rounded([p[:2] for p in others], 1)}
    if np.isnan(record.answers["action"][k]):
        return seen
    try:
        return seen | describe_answer(request, msgpack.unpackb(record.replies[k]))
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise DribblecastError(f"{record.source}: a damaged recording ({error!r:.80})") from error
