"""The decorator for this package's kernels."""

from pathlib import Path

from dribblecast_jit import Compiler

kernel = Compiler(Path(__file__).parent)
