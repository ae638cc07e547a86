"""A sidecar's life: claim, load, compile, listen, serve, save, leave."""

import contextlib
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model.files import SHIPPED_MODEL, load_model
from agent_bridge.model.opponent import OpponentModel
from agent_bridge.sidecar.endpoint import Endpoint
from agent_bridge.sidecar.locks import is_running
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.options import Options
from agent_bridge.sidecar.profile import Profile
from agent_bridge.sidecar.protocol import RequestError
from agent_bridge.sidecar.server import Server
from agent_bridge.sidecar.service import Service

if TYPE_CHECKING:
    from agent_bridge.cases.base import CaseBase

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_THREAD_SWITCH_S = 1e-4
_REFUSED = "a client has no CURVE key, an unknown one, or the wrong key for this sidecar"


class Claims(NamedTuple):
    """What belongs to one player's sidecar alone."""

    endpoint: Endpoint
    profile: Profile | None


class Loaded(NamedTuple):
    """What all players' sidecars can share."""

    model: OpponentModel
    cases: "CaseBase | None"


def serve(options: Options) -> None:
    """Run until a signal, or until the followed process has ended."""
    started = time.monotonic()
    on_stop(lambda: sys.exit(0))  # nothing is learned yet, so leave at once
    with claimed(options) as claims:
        run(options, claims, load(options), started)


def on_stop(action: Callable[[], object]) -> None:
    """Call `action` on each of the stop signals that whoever started this does not ignore."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: action())


@contextlib.contextmanager
def claimed(options: Options) -> Iterator[Claims]:
    """Hold the endpoint, and the player's place in the profile."""
    with contextlib.ExitStack() as stack:
        endpoint, profile = stack.enter_context(contextlib.closing(Endpoint(options))), None
        if options.profile:
            profile = Profile(options.profile, options.player, options.follow, endpoint.path)
            stack.callback(profile.close)
        yield Claims(endpoint, profile)


def load(options: Options) -> Loaded:
    """Read the files, and compile the kernels."""
    config = load_config(options.config or "default")
    # The shipped model is of the default kind, so a config of another kind starts from nothing.
    if options.untrained or not (options.model or config.shapes_like(load_config())):
        model = OpponentModel.untrained(config)
    else:
        model = load_model(options.model or SHIPPED_MODEL, options.config)
    model.warm_up()
    cases = None
    if options.cases:
        from agent_bridge.cases.base import CaseBase

        cases = CaseBase.load(options.cases)
        cases.warm_up()
    return Loaded(model, cases)


def run(
    options: Options,
    claims: Claims,
    loaded: Loaded,
    started: float,
    on_ready: Callable[[], object] = lambda: None,
) -> None:
    """Listen and answer. `started` is the time from which the start is reckoned."""
    endpoint, profile = claims
    if profile:
        loaded.model.replay(profile.load())
    service, stops = Service(loaded.model, profile, loaded.cases), []
    with contextlib.closing(Log(options.log_json)) as log, endpoint.listening() as router:

        def wanted() -> bool:
            if refused := endpoint.count_refusals():
                log.now_and_then("connections refused", count=refused, message=_REFUSED)
            return not stops and is_running(options.follow)

        on_stop(lambda: stops.append(True))
        server = Server(service, router, log, wanted, synch=options.synch)
        # Full collections would stop the world for longer than a deadline, and a thread that
        # saves or logs must hand the interpreter back quickly.
        gc.freeze()
        sys.setswitchinterval(_THREAD_SWITCH_S)
        log.detach()
        log.events.info(
            "ready", endpoint=endpoint.address, pid=os.getpid(), nodes=service.model.nodes,
            trained_rows=service.model.about.get("rows", 0), profile=profile and str(profile.path),
            seconds=round(time.monotonic() - started, 2),
        )  # fmt: skip
        on_ready()
        try:
            server.run()
        except RequestError as error:
            raise DribblecastError(f"the last lessons were not saved: {error}") from error
        log.events.info("stopped", **service.stats())
