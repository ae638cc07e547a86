"""A folder that holds the sidecar, its libraries and the running Python, for machines without
one.
"""

import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import bg_core
import dribblecast_jit
import logparse
from agent_bridge.errors import DribblecastError

_PACKAGE = Path(__file__).parent.parent
_SERVING = ("numpy", "numba", "llvmlite", "msgpack", "pyzmq", "structlog")
_UNUSED = shutil.ignore_patterns(
    "__pycache__", "site-packages", "dist-packages", "test", "idlelib", "tkinter", "turtledemo",
    "ensurepip", "lib2to3", "config-*", "_tkinter*", "_test*", "sitecustomize.py",
)  # fmt: skip
_GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|mvec))\.so")
_WARM_UP = """
from agent_bridge.model import load_model
from dribblecast_jit import cache_root
load_model().warm_up()
print(cache_root())
"""


def make_bundle(folder: Path) -> None:
    """It runs on Linux of this architecture, with this machine's glibc or a later one."""
    if sys.platform != "linux":
        raise DribblecastError("a bundle can be made only on Linux")
    if folder.exists():
        raise DribblecastError(f"{folder} exists already")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        root = Path(scratch, "bundle").resolve()
        _copy_python(root)
        _copy_libraries(root)
        shutil.copytree(_PACKAGE / "launch", root / "bin", dirs_exist_ok=True)
        (root / "bin" / "bundled").rename(root / "bin" / "dribblecast")
        _compile(root, Path(scratch).resolve())
        subprocess.run(["chmod", "-R", "a+rX", root], check=True)
        root.rename(folder)


def _copy_python(root: Path) -> None:
    standard = Path(sysconfig.get_path("stdlib"))
    library = root / "python" / sys.platlibdir / standard.name
    shutil.copytree(standard, library, ignore=_UNUSED, ignore_dangling_symlinks=True)
    (root / "python" / "bin").mkdir()
    shutil.copy(sys.executable, root / "python" / "bin" / "python")
    for name in _SERVING:
        for file in importlib.metadata.files(name) or ():
            if not {"..", "tests", "__pycache__"} & set(file.parts):
                (root / "site" / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file.locate(), root / "site" / file)
    for package in (
        _PACKAGE,
        Path(bg_core.__file__).parent,
        Path(logparse.__file__).parent,
        Path(dribblecast_jit.__file__).parent,
    ):
        shutil.copytree(
            package, root / "site" / package.name, ignore=shutil.ignore_patterns("__pycache__")
        )


def _copy_libraries(root: Path) -> None:
    """Every shared library that the interpreter and the modules need, except glibc's own."""
    binaries = [Path(sys.executable).resolve(), *root.rglob("*.so")]
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    (root / "lib").mkdir()
    for name, path in set(re.findall(r"(?m)^\s*([^/\s]+) => (/.*) \(0x", listing)):
        if not _GLIBC.match(name) and not Path(path).is_relative_to(root):
            shutil.copy(path, root / "lib" / name)


def _compile(root: Path, scratch: Path) -> None:
    """Byte code and kernels, since a read-only bundle could keep neither."""

    def python(*arguments: str | Path) -> str:
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(scratch)}
        command = [root / "bin" / "dribblecast", "--python", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise DribblecastError(
                f"the bundled Python failed: {(done.stderr or done.stdout)[-1000:]}"
            )
        return done.stdout.strip()

    python(
        "-m",
        "compileall",
        "-q",
        "-j0",
        "--invalidation-mode=unchecked-hash",
        root / "python",
        root / "site",
    )
    shutil.copytree(python("-c", _WARM_UP), root / "kernels")
