"""The compiler for case retrieval's kernels."""

from pathlib import Path

import bg_core.jit

kernel = bg_core.jit.Compiler(Path(__file__).parent, Path(bg_core.jit.__file__).parent)
