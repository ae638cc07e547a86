"""The decorator for this package's kernels, which call into the adviser."""

from pathlib import Path

from agent_bridge.model.advice.jit import FOLDERS
from dribblecast_jit import Compiler

kernel = Compiler(Path(__file__).parent, *FOLDERS)
