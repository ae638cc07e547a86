import errno
import os
import signal
import subprocess
import sys

import pytest

from logparse.formats import atomic
from logparse.formats.atomic import replace_atomically
from support import written

WRITER = """
import runpy, signal, sys
with runpy.run_path(sys.argv[1])["replace_atomically"](sys.argv[2]) as file:
    file.write(b"new")
    signal.raise_signal(int(sys.argv[3]))
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_process_and_leaves_only_the_old_file(number, tmp_path):
    path = written(tmp_path / "a.npz", "old")
    ended = subprocess.run(
        [sys.executable, "-c", WRITER, atomic.__file__, path, str(int(number))],
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert ended.returncode == -number
    assert (os.listdir(tmp_path), path.read_text()) == (["a.npz"], "old")


def test_a_full_disk_is_named_and_leaves_only_the_old_file(tmp_path):
    path, handler = written(tmp_path / "a.npz", "old"), signal.getsignal(signal.SIGTERM)
    with pytest.raises(OSError, match=r"No space left.*a\.npz"), replace_atomically(path) as file:
        file.write(b"new")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert (os.listdir(tmp_path), path.read_text()) == (["a.npz"], "old")
    assert signal.getsignal(signal.SIGTERM) == handler


def test_the_longest_name(tmp_path):
    with replace_atomically(path := tmp_path / ("ü" * 127)) as file:
        file.write(b"new")
    assert path.read_text() == "new"
