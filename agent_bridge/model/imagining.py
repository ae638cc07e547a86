"""Exact lessons as a defender would have seen them, so that they teach the view model too."""

import functools
import math
import zlib
from typing import Any

import numpy as np

from agent_bridge.model.queries import QueryWriter
from agent_bridge.model.session import INVALID, Session
from dribblecast_jit import Array, entry_point
from logparse.datasets.sensing import DRAWS, LEAD_IN, watch
from logparse.datasets.simulated_views import rewound
from logparse.physics.state import AGES, KICK, POS_AGE, STATE_NAMES

_LONGEST_RUN = LEAD_IN + 20
_AHEAD = np.maximum(LEAD_IN - np.arange(_LONGEST_RUN), 0)
_ROWS = np.zeros(_LONGEST_RUN, np.int64)


class Onlooker:
    """An imagined defender, who watches each run of consecutive lessons from a new place.

    What he sees depends on the lessons alone, so a model that is loaded again is the same.
    """

    def __init__(self, physics: Array) -> None:
        self._physics, self._session, self._writer = physics, Session(), QueryWriter()
        self._truths, self._views = np.zeros((2, _LONGEST_RUN, len(STATE_NAMES)))
        self._ages, self._eyes = np.zeros((_LONGEST_RUN, AGES)), np.zeros((_LONGEST_RUN, 2))
        self._draws, self._defenders = np.zeros((_LONGEST_RUN, DRAWS)), np.zeros((1, 11, 2))
        self._length, self._clock, self._expected = 0, 0, (math.nan, math.nan)

    def _arguments(self, length: int) -> tuple[Any, ...]:
        given = self._defenders, _ROWS, _AHEAD, self._draws, self._physics[0]
        return self._truths[:length], *given, self._views, self._ages, self._eyes

    @functools.cached_property
    def watch(self) -> Any:
        """The kernel, compiled or loaded when it is first needed."""
        return entry_point(watch, *self._arguments(0))

    def view_of(self, lesson: Array) -> Array | None:
        """For an array of one exact lesson, that of his view. None if he would not believe it."""
        track = lesson[0]["track"]
        query, first = track["query"], self._length
        cycle, unum = float(query["cycle"]), float(query["unum"])
        if (cycle, unum) != self._expected or first == _LONGEST_RUN:
            first, self._length, self._clock = 0, LEAD_IN, self._clock + _LONGEST_RUN
            start = np.tile(query["state"], (LEAD_IN, 1))
            self._truths[:LEAD_IN] = rewound(start, _AHEAD[:LEAD_IN], self._physics[0])
            np.random.default_rng(zlib.crc32(start.tobytes())).random(out=self._draws)
            self._defenders[0] = query["teammates"][:, :2]
        self._truths[self._length] = query["state"]
        self._length, self._expected = self._length + 1, (cycle + 1, unum)
        self.watch(*self._arguments(self._length))
        for row in range(first, self._length):
            self._clock += 1
            noticed = row == self._length - 1 and self._ages[row, POS_AGE] == 0
            keys = {
                "cycle": self._clock % 2**30, "unum": unum if unum > 0 else 1,
                "ages": self._ages[row], "observer": self._eyes[row],
                "kicked": noticed and track["last_action"] == KICK,
            }  # fmt: skip
            self._writer.write(self._views[row], False, keys)
            self._session.take_in(self._writer.query, self._physics)
        if self._session.outcome == INVALID:
            return None
        seen = lesson.copy()
        seen["track"] = self._session.track
        for key in ("reach", "teammates", "opponents"):
            seen["track"]["query"][key] = query[key]
        return seen
