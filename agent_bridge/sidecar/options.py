"""The options of `dribblecast serve`. Nothing heavy is imported here."""

from typing import NamedTuple

RECORD_MB = 100


class Options(NamedTuple):
    """Plain values only, so that they can be sent to a warm parent as JSON."""

    bind: str
    model: str | None = None
    config: str | None = None
    untrained: bool = False
    cases: str | None = None
    profile: str | None = None
    player: int | None = None
    record: str | None = None
    record_mb: float = RECORD_MB
    follow: int | None = None
    synch: bool = False
    allow_remote: bool = False
    curve_key: str | None = None
    curve_clients: str | None = None
    log_json: bool = False
