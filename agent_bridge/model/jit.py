"""The decorator for the model's kernels, which also call into the graph and the physics."""

from pathlib import Path

import bg_core
import logparse.physics
from dribblecast_jit import Compiler

kernel = Compiler(
    *(Path(file).parent for file in (__file__, bg_core.__file__, logparse.physics.__file__))
)
