"""How kernels are compiled and cached. All three packages share this one.

numba's own cache makes folders at import and raises if it cannot, misses edits to a callee in
another file, is tied to the source's path, and fails on a cut file or a full disk. Here a kernel is
one checksummed file, named after all source that it may call into. Whatever is wrong with that
file, the kernel is compiled again.

This is all that is used of numba's private interface, and why pyproject.toml bounds its version:

- `Dispatcher._cache`, since numba has no public way to put another cache in place of its own.
- The calls with which that cache turns machine code into bytes and back: `_reduce`, `_rebuild`,
  `serialize.dumps`, `has_dynamic_globals`, and the context's `refresh` and `magic_tuple`.
- The option `_nrt=False`. Kernels never allocate, and reference counting would cost two atomic
  operations for every array handed to a helper, and a third of the compile time.
- What `Dispatcher.compile` returns, in `entry_point`: finding the types of a prediction's
  arguments takes longer than the prediction.
"""

import contextlib
import fcntl
import hashlib
import os
import pickle
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
# Casts inside kernels, where these types behave as plain numbers.
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
u64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
f32: Callable[[Any], float] = np.float32  # type: ignore[assignment]
F = TypeVar("F", bound=Callable[..., Any])

SHIPPED_VARIABLE = "DRIBBLECAST_KERNELS"
"""Names a bundle's copy of a cache folder, which is read where it lies."""
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_CHECKSUM_BYTES = 32
_PATIENCE_S = 120
"""How long to wait for another process that compiles the same kernel. It may have been stopped."""


def cache_root() -> Path | None:
    """The first usable cache folder. It holds code, so nobody else may be able to write to it."""
    user = os.getuid()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    parents = (os.environ.get("NUMBA_CACHE_DIR"), home, os.environ.get("TMPDIR"), "/tmp")
    for parent in filter(None, parents):
        folder = Path(parent, f"dribblecast-{user}")
        if not folder.is_absolute():
            continue
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = folder.lstat()
            if status.st_uid == user and not status.st_mode & 0o022 and os.access(folder, os.W_OK):
                return folder
    return None


class Compiler:
    """Decorator for kernels that Python calls, whose callees all lie in the given folders."""

    def __init__(self, *folders: Path) -> None:
        digest = hashlib.sha256()
        for folder in (*folders, Path(__file__).parent):
            for source in sorted(folder.rglob("*.py")):
                digest.update(source.read_bytes())
        self._sources = digest.hexdigest()[:16]

    def __call__(self, function: F) -> F:
        kernel: Any = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
        if kernel is function:  # NUMBA_DISABLE_JIT
            return function
        cache = kernel._cache = _Cache(function, self._sources)
        compile_alone = kernel.compile

        def compile_in_turn(signature: Any) -> Any:
            try:
                return compile_alone(signature)
            finally:
                cache.release(signature)

        kernel.compile = compile_in_turn
        return cast(F, kernel)


class _Cache:
    """One kernel's files. Who misses one locks it while compiling, so the others wait and load."""

    cache_path = None  # numba's `stats` asks for it

    def __init__(self, function: Any, sources: str) -> None:
        self._function, self._sources = function, sources
        self._own_source = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).digest()
        self._claims: dict[Any, BinaryIO] = {}

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None. numba then compiles it, and calls `save_overload`."""
        context.refresh()
        name = self._file_name(signature, context)
        if (shipped := os.environ.get(SHIPPED_VARIABLE)) and (
            found := _load(Path(shipped, name), context)
        ):
            return found
        if (root := cache_root()) is None:
            return None
        if found := _load(root / name, context):
            return found
        with contextlib.suppress(OSError):
            (root / self._sources).mkdir(exist_ok=True)
            self._claims[signature] = claim = (root / name).open("ab", buffering=0)
            _wait_for_lock(claim)
        return _load(root / name, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep a kernel, if the disk allows and its code holds no address of this process."""
        claim = self._claims.get(signature)
        if claim and not compiled.library.has_dynamic_globals:
            content = dumps(compiled._reduce())
            with contextlib.suppress(OSError):
                claim.truncate(0)
                claim.write(hashlib.sha256(content).digest() + content)

    def release(self, signature: Any) -> None:
        """Let the next process have its turn."""
        if claim := self._claims.pop(signature, None):
            with contextlib.suppress(OSError):
                claim.close()

    def _file_name(self, signature: Any, context: Any) -> str:
        function = self._function
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        identity = (
            self._own_source, function.__code__.co_firstlineno, dumps(enclosed), signature,
            context.codegen().magic_tuple(), cast(Any, numba.config).BOUNDSCHECK,
            numba.__version__, np.__version__, sys.version_info,
        )  # fmt: skip
        key = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        return f"{self._sources}/{function.__name__}-{key}.kernel"


def _load(path: Path, context: Any) -> Any:
    with contextlib.suppress(OSError, ImportError, AttributeError):  # or a record's class has moved
        stored = path.read_bytes()
        checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(content).digest() == checksum:
            return CompileResult._rebuild(context, *pickle.loads(content))
    return None


def _wait_for_lock(file: BinaryIO) -> None:
    give_up = time.monotonic() + _PATIENCE_S
    while time.monotonic() < give_up:
        try:
            return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.05)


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
