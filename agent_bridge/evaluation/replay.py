"""Playing streams against running sidecars, through the client."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.client import Client
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.forecasts import HORIZON, SCENARIOS, ForecastScores
from agent_bridge.evaluation.metrics import Scored, summarise, tie_to_truth
from agent_bridge.model.records import ANSWER, blank
from agent_bridge.sidecar.spawn import connect
from agent_bridge.streams import Stream, query_arguments
from dribblecast_jit import Array
from logparse.physics.state import ACTIONS

CYCLE_S = 0.1
_LONGEST_PAUSE_CYCLES = 10


class Replayed(NamedTuple):
    """What came back."""

    scored: Scored
    latencies_ms: Array
    """For each request; NaN for a miss."""
    labels: dict[str, int]
    """Consecutive rows, how many of them the sidecar labelled, and how many rightly."""
    learned: int
    warnings: dict[str, str]
    """The sidecar's, by their codes."""

    def summary(self) -> dict[str, Any]:
        """The figures of `eval`, and those of the wire."""
        answered = self.latencies_ms[~np.isnan(self.latencies_ms)]
        if not len(answered):
            raise DribblecastError("no request was answered in time")
        return summarise(self.scored) | {
            "requests": len(self.latencies_ms),
            "misses": len(self.latencies_ms) - len(answered),
            "latency_ms": {f"p{rank}": float(np.percentile(answered, rank)) for rank in (50, 99)},
            "labels": self.labels,
            "learned": self.learned,
            "warnings": self.warnings,
        }


def replay(
    endpoint: str,
    streams: Sequence[Stream],
    *,
    timeout_ms: float = 5.0,
    real_time: bool = False,
    forecasts: ForecastScores | None = None,
    tick: Callable[[], object] = lambda: None,
    **fields: Any,
) -> Replayed:
    """Give each stream its own client, and send one game after another, in order of play.

    With `forecasts`, it also asks for those, and they are scored there.
    """
    if forecasts:
        fields |= {"horizon": HORIZON, "scenarios": SCENARIOS}
    with connect(endpoint) as probe:
        learned = (probe.stats() or {}).get("learned", 0)
        answers = [blank(ANSWER, len(stream.queries)) for stream in streams]
        labels = [np.full(len(stream.queries), -1) for stream in streams]
        latencies, warnings = [], {}
        for game in dict.fromkeys(id(stream.dataset) for stream in streams):
            numbers = [
                number for number, stream in enumerate(streams) if id(stream.dataset) == game
            ]
            clients = {number: Client(endpoint, timeout_ms) for number in numbers}
            start = time.monotonic()
            for due, number, row in _schedule(streams, numbers):
                if real_time:
                    time.sleep(max(0.0, start + due * CYCLE_S - time.monotonic()))
                arguments = query_arguments(streams[number].queries[row])
                sent = time.perf_counter()
                reply = clients[number].predict(**arguments, **fields)
                latencies.append((time.perf_counter() - sent) * 1e3 if reply else np.nan)
                if forecasts:
                    forecasts.add(streams[number], row, reply)
                if reply:
                    answers[number][row] = answer_of(reply)
                    if "warning" in reply:
                        warnings[reply["warning"]["code"]] = reply["warning"]["message"]
                    if "previous_action" in reply:
                        labels[number][row] = ACTIONS.index(reply["previous_action"])
                tick()
            for client in clients.values():
                client.close()
        learned = (probe.stats() or {}).get("learned", learned) - learned
    return Replayed(
        tie_to_truth(streams, answers),
        np.array(latencies),
        _count_labels(streams, labels),
        learned,
        warnings,
    )


def _schedule(streams: Sequence[Stream], numbers: list[int]) -> list[tuple[float, int, int]]:
    """(cycle since the start, stream, row), with long pauses cut short."""
    events = [
        (cycle, number, row)
        for number in numbers
        for row, cycle in enumerate(streams[number].queries["cycle"].tolist())
    ]
    if len(numbers) > 1:
        events.sort(key=lambda event: np.nan_to_num(event[0]))
    steps = np.nan_to_num(np.diff([event[0] for event in events], prepend=np.nan), nan=1)
    times = np.cumsum(np.where(steps < 0, 1, np.minimum(steps, _LONGEST_PAUSE_CYCLES)))
    return [(due, *event[1:]) for due, event in zip(times.tolist(), events, strict=True)]


def answer_of(reply: Mapping[str, Any]) -> tuple[Any, ...]:
    """A reply's prediction, as the fields of an `ANSWER`."""

    def numbers(params: Mapping[str, float]) -> tuple[float, float]:
        return params.get("power", 0.0), params["moment" if "moment" in params else "direction"]

    powers, angles = zip(*(numbers(reply["all_params"][name]) for name in ACTIONS), strict=True)
    power, angle = numbers(reply["params"])
    fields = {
        **reply, "probs": [reply["probs"][name] for name in ACTIONS], "power": power,
        "angle": angle, "powers": powers, "angles": angles,
        "action": ACTIONS.index(reply["action"]),
    }  # fmt: skip
    return tuple(fields.get(name, np.nan) for name in ANSWER.names or ())


def _count_labels(streams: Sequence[Stream], labels: Sequence[Array]) -> dict[str, int]:
    counts = {"consecutive": 0, "labelled": 0, "right": 0}
    for stream, own in zip(streams, labels, strict=True):
        paired = stream.consecutive()
        given = own[1:][paired]
        counts["consecutive"] += len(given)
        counts["labelled"] += int((given >= 0).sum())
        counts["right"] += int((given == stream.dataset.actions[stream.rows[:-1][paired]]).sum())
    return counts
