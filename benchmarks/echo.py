"""The floor under any sidecar: its own socket calls and codec, with nothing between them.

`python -m benchmarks.echo ENDPOINT` serves until it is killed.
"""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import msgspec
import zmq

from agent_bridge.sidecar.spawn import Running


@contextlib.contextmanager
def running_echo() -> Iterator[Running]:
    """An echo that `Client` can ask."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        endpoint = f"ipc://{folder}/echo"
        with subprocess.Popen([sys.executable, "-m", __name__, endpoint]) as process:
            try:
                yield Running(endpoint, process)
            finally:
                process.kill()


def _serve(endpoint: str) -> None:
    router = zmq.Context().socket(zmq.ROUTER)
    unpack, pack = msgspec.msgpack.Decoder().decode, msgspec.msgpack.Encoder().encode
    more, send_more = zmq.RCVMORE, int(zmq.SNDMORE)
    router.set(zmq.RCVTIMEO, 200)
    router.bind(endpoint)
    while True:
        try:
            client = router.recv()
        except zmq.Again:
            continue
        body = router.recv()
        while router.getsockopt(more):
            body = router.recv()
        reply = unpack(body)
        reply["ok"] = True
        body = pack(reply)
        router.send(client, send_more)
        router.send(body)


if __name__ == "__main__":
    _serve(sys.argv[1])
