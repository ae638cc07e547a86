"""The decorator for case retrieval's kernels."""

from pathlib import Path

import bg_core
from dribblecast_jit import Compiler

kernel = Compiler(Path(__file__).parent, Path(bg_core.__file__).parent)
