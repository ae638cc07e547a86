"""The decorator for the adviser's kernels, which also call into the model and the physics."""

from pathlib import Path

import bg_core
import logparse.physics
from dribblecast_jit import Compiler

FOLDERS = (
    Path(__file__).parents[1],
    *(Path(file).parent for file in (bg_core.__file__, logparse.physics.__file__)),
)
kernel = Compiler(*FOLDERS)
