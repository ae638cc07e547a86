"""Paths and small helpers that many tests use."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

import agent_bridge

DATA = Path(__file__).parent / "data"
PACKAGE = Path(agent_bridge.__file__).parent
SHARED = Path(__file__).parents[2] / "shared"
MATCH = DATA / "match.rcg.gz"
DRILL, OTHER_DRILL = (PACKAGE / "data" / f"demo-{name}.rcg.gz" for name in ("train", "test"))

RUNNING = [10.0, 5.0, 8.0, 5.0, -0.35, 0.0, -0.6, 0.0, 180.0]
"""A dribbler who runs straight after the ball."""

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the full recordings are not in ../shared"
)


def missing(what):
    """Skip a test that lacks a tool, but fail in CI, which must run every test."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    """The path of a program that a test cannot do without."""
    return shutil.which(name) or missing(name)


def inflated(name):
    return gzip.decompress((DATA / name).read_bytes())


def written(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
