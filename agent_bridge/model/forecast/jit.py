"""The decorator for the forecaster's kernels."""

from pathlib import Path

import bg_core
import logparse.physics
from dribblecast_jit import Compiler

kernel = Compiler(
    Path(__file__).parents[1],
    *(Path(file).parent for file in (bg_core.__file__, logparse.physics.__file__)),
)
