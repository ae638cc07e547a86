"""How kernels are compiled and cached. All three packages share this one.

numba's own cache raises at import when no folder is writable, and misses edits to a callee in
another file. Here the cache folder is named after every source file that a kernel may call into.
"""

import functools
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
# Casts inside kernels, where these types behave as plain numbers.
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
u64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
f32: Callable[[Any], float] = np.float32  # type: ignore[assignment]
F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they run without numba's reference counting: it would cost two
# atomic operations for every array handed to a helper, and a third of the compile time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


@functools.cache
def cache_root() -> Path | None:
    """The first usable cache folder. It holds code, so nobody else may be able to write to it."""
    user = os.getuid()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    parents = (os.environ.get("NUMBA_CACHE_DIR"), home, os.environ.get("TMPDIR"), "/tmp")
    for parent in filter(None, parents):
        folder = Path(parent, f"dribblecast-{user}")
        if not folder.is_absolute():
            continue
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = folder.lstat()
            if status.st_uid == user and not status.st_mode & 0o022:
                tempfile.TemporaryFile(dir=folder).close()
                return folder
        except OSError:
            continue
    return None


class Compiler:
    """Decorator for kernels that Python calls, whose callees all lie in the given folders."""

    def __init__(self, *folders: Path) -> None:
        digest = hashlib.sha256()
        for folder in (*folders, Path(__file__).parent):
            for source in sorted(folder.rglob("*.py")):
                digest.update(source.read_bytes())
        root = cache_root()
        self.cache_folder = root / digest.hexdigest()[:16] if root else None
        self._source = str(folders[0])

    def cache_key(self) -> str:
        """What else numba tells cached kernels apart by."""
        return repr((self._source, numba.__version__, sys.version_info, llvm.get_host_cpu_name()))

    def __call__(self, function: F) -> F:
        compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
        if self.cache_folder is not None:
            config: Any = numba.config
            previous, config.CACHE_DIR = config.CACHE_DIR, str(self.cache_folder)
            try:
                compiled.enable_caching()
            finally:
                config.CACHE_DIR = previous
        return cast(F, compiled)


def helper(function: F) -> F:
    """Let kernels call `function`. From Python it stays an ordinary function."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inline(function: F) -> F:
    """A `helper` that is always inlined. The helpers that it calls are compiled once more."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def entry_point(function: F, *example: Any) -> F:
    """Compile a kernel for the types of `example`, and skip numba's type dispatch from then on.

    The result does not check its arguments: it must only ever be given those same types.
    """
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, example))))
