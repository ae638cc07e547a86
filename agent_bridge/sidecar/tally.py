"""A sidecar's counters: how many answers, how quick, and how often wrong."""

import resource
import sys
import time
from collections import Counter, deque

from agent_bridge.sidecar.protocol import Message

_LATENCY_WINDOW = 1024
_COUNTS = ("requests", "predictions", "errors", "shed", "late", "labelled", "scored", "wrong")


class Tally:
    """Counts since the start."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.not_learned: Counter[str] = Counter()
        """States that taught nothing, by cause."""
        self.warnings: dict[str, str] = {}
        """Those that clients were given, by code."""
        self.latencies_ns: deque[int] = deque(maxlen=_LATENCY_WINDOW)
        self._started = time.monotonic()

    def summary(self) -> Message:
        """The keys of `stats` that do not depend on the model."""
        counts, latencies = self.counts, sorted(self.latencies_ns) or [0]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return {
            **{name: counts[name] for name in _COUNTS},
            "running_error": counts["wrong"] / counts["scored"] if counts["scored"] else None,
            "warnings": self.warnings,
            "misses": counts["shed"] + counts["late"],
            "latency_ms": {
                f"p{rank}": latencies[len(latencies) * rank // 100] / 1e6 for rank in (50, 99)
            },
            "peak_memory_mb": peak / (1e6 if sys.platform == "darwin" else 1e3),
            "uptime_s": round(time.monotonic() - self._started, 3),
        }
