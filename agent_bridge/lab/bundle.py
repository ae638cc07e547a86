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
from typing import Any

import bg_core
import dribblecast_jit
import logparse
from agent_bridge.errors import DribblecastError

_PACKAGE = Path(__file__).parent.parent
_SERVING = ("numpy", "numba", "llvmlite", "msgpack", "msgspec", "pyzmq", "structlog")
_UNUSED = shutil.ignore_patterns(
    "__pycache__", "site-packages", "dist-packages", "test", "idlelib", "tkinter", "turtledemo",
    "ensurepip", "lib2to3", "config-*", "_tkinter*", "_test*", "sitecustomize.py",
)  # fmt: skip
_GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|mvec))\.so")
_WARM_UP = """
from agent_bridge.sidecar import options, process
from dribblecast_jit import cache_root
process.load(options.Options(bind=""))
print(cache_root())
"""


def make_bundle(folder: Path) -> None:
    """It runs on Linux of this architecture, with this machine's glibc or a later one."""
    if sys.platform != "linux":
        raise DribblecastError("a bundle can be made only on Linux")
    if os.path.lexists(folder):
        raise DribblecastError(f"{folder} exists already")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        root = Path(scratch, "bundle").resolve()
        _copy_python(root)
        _copy_libraries(root)
        _copy_tree(_PACKAGE / "launch", root / "bin")
        (root / "bin" / "bundled").rename(root / "bin" / "dribblecast")
        _compile(root, Path(scratch).resolve())
        subprocess.run(["chmod", "-R", "a+rX", root], check=True)
        root.rename(folder)


def _copy_python(root: Path) -> None:
    standard = Path(sysconfig.get_path("stdlib"))
    library = root / "python" / sys.platlibdir / standard.name
    _copy_tree(standard, library, _UNUSED)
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
        _copy_tree(package, root / "site" / package.name, shutil.ignore_patterns("__pycache__"))


def _copy_tree(source: Path, target: Path, ignore: Any = None) -> None:
    """`copytree` goes on after a failure, and then reports every file."""
    try:
        shutil.copytree(source, target, ignore=ignore, ignore_dangling_symlinks=True)
    except shutil.Error as error:
        raise DribblecastError(f"cannot write the bundle: {error.args[0][0][2]}") from error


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
            cause = (done.stderr or done.stdout).strip().rpartition("\n")[2]
            raise DribblecastError(f"the bundled Python failed ({done.returncode}): {cause}")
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
    Path(python("-c", _WARM_UP)).rename(root / "kernels")
    # A full disk does not stop a compile, so see that nothing is left to compile.
    if any(Path(python("-c", _WARM_UP)).iterdir()):
        raise DribblecastError("the compiled kernels could not be written; is the disk full?")
