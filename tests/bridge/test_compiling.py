"""How `serve` fills an empty compile cache."""

import os
import subprocess
import sys

import pytest

from agent_bridge.sidecar.library import Library
from agent_bridge.sidecar.locks import Lock, is_running
from agent_bridge.sidecar.service import Service
from sidecars import ask_directly, eventually
from support import RUNNING, written

PROGRAM = """
import os, signal, sys
from pathlib import Path
from agent_bridge.sidecar.compiling import start_workers, uncached
from agent_bridge.sidecar.locks import Lock
from dribblecast_jit import Compiler

@Compiler()
def double(x):
    return x + x

lock = Lock.try_for(Path(sys.argv[1]))
steps = [lambda: double(1), lambda: double(1.5)]
print(len(uncached(steps)), flush=True)
start_workers(steps)()
print(len(uncached(steps)), flush=True)
start_workers([lambda: print(os.getpid(), flush=True) or signal.pause()])()
"""


def test_workers_fill_the_cache_hold_no_lock_and_end_with_the_sidecar(tmp_path):
    command = [sys.executable, written(tmp_path / "program.py", PROGRAM), tmp_path / "lock"]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as sidecar:
        before, after, worker = (int(sidecar.stdout.readline()) for _ in range(3))
        sidecar.kill()
    Lock.try_for(tmp_path / "lock").release()
    assert (before, after) == (2, 0)
    assert eventually(lambda: not is_running(worker))


@pytest.mark.parametrize("keys", [{"horizon": 5}, {"defender": [5, 5, 0, 0, 0]}])
def test_actions_are_predicted_while_the_rest_is_compiled(keys):
    (library := Library.load(None, None)).warm.clear()
    service = Service(library)
    reply = ask_directly(service, state=RUNNING, deadline_ms=1000, **keys)
    assert (reply["action"], reply["warning"]["code"]) == ("dash", "warming_up")
    assert ask_directly(service, op="ping")["warming_up"]
    library.warm.set()
    reply = ask_directly(service, state=RUNNING, deadline_ms=1000, **keys)
    assert reply.keys() & {"scenarios", "advice", "warning"} in ({"scenarios"}, {"advice"})
