"""What the parsers of all game-log formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from logparse.errors import LogError
from logparse.formats.frames import Frames, Header
from logparse.formats.source import Source

MAX_DAMAGED_RECORDS = 1000
MAX_RECORDS_WITHOUT_FRAME = 100_000


class Parser(ABC):
    """Turns the bytes of one log into blocks of frames, and fills in its header on the way."""

    def __init__(self, source: Source, header: Header) -> None:
        self.source = source
        self.header = header
        self.play_mode = 0
        self.last_cycle: int | None = None
        self._damaged_after: list[int | None] = []
        self._ends_damaged = False
        self._frameless = 0

    @abstractmethod
    def blocks(self, pieces: Iterator[bytes]) -> Iterator[Frames]:
        """Frames in order. A stoppage of -1 is left for the caller to count."""

    def saw_frame(self, cycle: int) -> None:
        """Note that a whole frame has been read."""
        self.last_cycle = cycle
        self._ends_damaged = False
        self._frameless = 0
        self.source.found_content()

    def saw_other(self) -> None:
        """Note a record that is not a frame."""
        self._frameless += 1
        if self._frameless > MAX_RECORDS_WITHOUT_FRAME:
            raise LogError(f"no frame within the limit of {MAX_RECORDS_WITHOUT_FRAME:,} records")

    def saw_damage(self) -> None:
        """Note a record that cannot be read."""
        self._damaged_after.append(self.last_cycle)
        self._ends_damaged = True
        if len(self._damaged_after) > MAX_DAMAGED_RECORDS:
            raise LogError(
                f"more than {MAX_DAMAGED_RECORDS} unreadable records, the first "
                f"{_place(self._damaged_after[0])}"
            )

    def notes(self) -> list[str]:
        """What a user must know about a log that has been read to its end."""
        notes = []
        inside = self._damaged_after[: -1 if self._ends_damaged else None]
        if inside:
            notes.append(f"skipped {len(inside)} damaged record(s), the first {_place(inside[0])}")
        if self._ends_damaged or self.source.cut_short:
            notes.append(f"truncated: the log breaks off {_place(self.last_cycle)}")
        if self.source.padded:
            notes.append(f"padded with NUL bytes: the log ends {_place(self.last_cycle)}")
        return notes


def _place(cycle: int | None) -> str:
    return "before its first frame" if cycle is None else f"after cycle {cycle}"
