"""A sidecar's life: claim, load, compile, listen, serve, save, leave."""

import contextlib
import gc
import os
import signal
import sys
import time
from pathlib import Path
from typing import NamedTuple

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.opponent import OpponentModel
from agent_bridge.model.store import SHIPPED_MODEL, load_model
from agent_bridge.sidecar.endpoint import Curve, Endpoint
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.profile import Profile
from agent_bridge.sidecar.protocol import RequestError
from agent_bridge.sidecar.server import Server
from agent_bridge.sidecar.service import Service

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_THREAD_SWITCH_S = 1e-4


class Options(NamedTuple):
    """The options of `dribblecast serve`."""

    bind: str
    model: str | None = None
    config: str | None = None
    untrained: bool = False
    profile: str | None = None
    cases: Path | None = None
    follow: int | None = None
    allow_remote: bool = False
    curve: Curve | None = None
    log_json: bool = False


def serve(options: Options) -> None:
    """Run until a signal, or until the followed process has ended."""
    started, log = time.monotonic(), Log(options.log_json)
    stop_signals = [
        number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN
    ]
    for number in stop_signals:
        signal.signal(number, lambda *_: sys.exit(0))  # nothing is learned yet, so leave at once
    with contextlib.ExitStack() as stack:
        stack.callback(log.close)
        endpoint = Endpoint(options.bind, allow_remote=options.allow_remote, curve=options.curve)
        stack.callback(endpoint.close)
        profile = (
            stack.enter_context(contextlib.closing(Profile(options.profile)))
            if options.profile
            else None
        )
        service = _load(options, profile)

        received: list[int] = []
        for number in stop_signals:
            signal.signal(number, lambda number, _: received.append(number))
        server = Server(
            service,
            endpoint.bind(),
            log.events,
            lambda: not received and _is_running(options.follow),
        )
        # Full collections would stop the world for longer than a deadline, and a thread that
        # saves or logs must hand the interpreter back quickly.
        gc.freeze()
        sys.setswitchinterval(_THREAD_SWITCH_S)
        log.detach()
        log.events.info(
            "ready", endpoint=endpoint.address, nodes=service.model.nodes,
            trained_rows=service.model.about.get("rows", 0), profile=profile and str(profile.path),
            seconds=round(time.monotonic() - started, 2),
        )  # fmt: skip
        try:
            server.run()
        except RequestError as error:
            raise DribblecastError(f"the last lessons were not saved: {error}") from error
        log.events.info("stopped", **service.stats())


def _load(options: Options, profile: Profile | None) -> Service:
    lessons = profile.load() if profile else None
    config = load_config(options.config or "default")
    if options.untrained and options.model:
        raise DribblecastError("give MODEL or --untrained, not both")
    # The shipped model is of the default kind, so a config of another kind starts from nothing.
    if options.untrained or not (options.model or config.shapes_like(load_config())):
        model = OpponentModel.untrained(config)
        if lessons is not None:
            model.replay(lessons)
    else:
        model = load_model(options.model or SHIPPED_MODEL, options.config, lessons)
    model.warm_up()
    cases = None
    if options.cases:
        from agent_bridge.cases.base import CaseBase

        cases = CaseBase.load(options.cases)
        cases.warm_up()
    return Service(model, profile, cases)


def _is_running(process: int | None) -> bool:
    if process is None:
        return True
    try:
        os.kill(process, 0)
    except PermissionError:
        pass
    except ProcessLookupError:
        return False
    with contextlib.suppress(OSError):  # it has ended, but its parent has not noticed yet
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    return True
