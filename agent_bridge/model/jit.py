"""The compiler for kernels that call into all three packages."""

from pathlib import Path

import bg_core.jit
import logparse.jit

kernel = bg_core.jit.Compiler(
    *(Path(file).parent for file in (__file__, bg_core.jit.__file__, logparse.jit.__file__))
)
