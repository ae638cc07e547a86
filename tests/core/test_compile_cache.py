"""The compile cache: whatever happens to it, kernels run."""

import importlib.util
import os
import resource
import shutil
import signal
import threading

import numba
import pytest

import dribblecast_jit

SOURCE = """
from pathlib import Path
from dribblecast_jit import Compiler

@Compiler(Path(__file__).parent)
def double(x):
    return x + x
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / f"dribblecast-{os.getuid()}"


@pytest.fixture
def package(tmp_path, cache):
    (folder := tmp_path / "package").mkdir()
    (folder / "kernels.py").write_text(SOURCE)
    return folder


def imported(folder):
    """The kernel, as a new process would find it."""
    spec = importlib.util.spec_from_file_location(__name__, folder / "kernels.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.double


def compiles(folder):
    double = imported(folder)
    assert double(21) == 42
    return bool(double.stats.cache_misses)


def test_an_import_makes_no_folder_and_a_call_compiles_once(package, cache):
    imported(package)
    assert not cache.parent.exists()
    assert [compiles(package), compiles(package)] == [True, False]


def test_an_edit_to_another_file_compiles_again(package):
    compiles(package)
    (package / "callee.py").write_text("CHANGED = 1")
    assert compiles(package)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:-9] + bytes(9)])
def test_a_damaged_file_is_replaced(package, cache, damage):
    compiles(package)
    (file,) = cache.rglob("*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    assert [compiles(package), compiles(package)] == [True, False]


def test_the_cache_may_be_deleted_while_running(package, cache):
    double = imported(package)
    assert double(1) == 2
    shutil.rmtree(cache.parent)
    assert double(1.5) == 3
    assert len(list(cache.rglob("*.kernel"))) == 1


def test_a_full_disk_costs_only_the_cache(package):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        outcomes = [compiles(package), compiles(package)]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert outcomes == [True, True]


def test_shipped_kernels_fit_a_copy_with_other_paths_and_times(package, cache, monkeypatch):
    compiles(package)
    monkeypatch.setenv("DRIBBLECAST_KERNELS", str(cache.rename(package.parent / "shipped")))
    copy = shutil.copytree(package, package.parent / "copy")
    os.utime(copy / "kernels.py", (0, 0))
    assert not compiles(copy)
    assert not cache.exists()


def test_a_second_start_waits_for_the_first_to_compile(package, monkeypatch):
    first, signature = imported(package), (numba.int64,)
    assert first._cache.load_overload(signature, first.targetctx) is None
    compiled = numba.njit(signature)(first.py_func).overloads[signature]
    waiting = threading.Event()

    def finish_meanwhile(_):
        waiting.set()
        first._cache.save_overload(signature, compiled)
        first._cache.release(signature)

    monkeypatch.setattr(dribblecast_jit.time, "sleep", finish_meanwhile)
    assert not compiles(package)
    assert waiting.is_set()


def test_a_failed_compile_keeps_nobody_waiting(package, monkeypatch):
    monkeypatch.setattr(dribblecast_jit.time, "sleep", lambda _: pytest.fail("it waited"))
    for double in (imported(package), imported(package)):
        with pytest.raises(numba.TypingError):
            double(None)
