"""Logs and physics of the RoboCup 2D simulator, as numpy arrays.

`read_log` gives a game's frames, `read_messages` its commands, and `collect` a dataset of dribbles.
All three take compressed files and archives. A `Log` and a `Dataset` have `to_pandas`.
"""

from logparse.datasets.dataset import Dataset
from logparse.datasets.inputs import collect
from logparse.errors import LogError
from logparse.formats.commands import read_messages
from logparse.formats.frames import PLAY_MODES, Frames, Header
from logparse.formats.reader import Log, read_log, stream_log
from logparse.physics.forward import step
from logparse.physics.inverse import infer_action
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS, STATE_NAMES

__all__ = [
    "ACTIONS", "PLAY_MODES", "STATE_NAMES", "Dataset", "Frames", "Header", "Log", "LogError",
    "collect", "infer_action", "make_physics", "read_log", "read_messages", "step", "stream_log",
]  # fmt: skip
