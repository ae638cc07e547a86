"""A sidecar's life: claim, load, compile, listen, serve, save, leave."""

import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_bridge.errors import DribblecastError
from agent_bridge.model import Session
from agent_bridge.model.lessons import NO_LESSONS
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.compiling import start_workers, uncached
from agent_bridge.sidecar.endpoint import Endpoint
from agent_bridge.sidecar.library import GENERAL, Library
from agent_bridge.sidecar.locks import is_running
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.options import Options
from agent_bridge.sidecar.profile import Profile
from agent_bridge.sidecar.protocol import RequestError
from agent_bridge.sidecar.recorder import Recorder
from agent_bridge.sidecar.server import Server
from agent_bridge.sidecar.service import Service

if TYPE_CHECKING:
    from agent_bridge.cases.base import CaseBase

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_THREAD_SWITCH_S = 1e-4
_REFUSED = "a client has no CURVE key, an unknown one, or the wrong key for this sidecar"
_REHEARSAL = {
    "state": [10, 5, 8, 5, -0.35, 0, -0.6, 0, 180], "cycle": 1, "unum": 9, "horizon": 10,
    "defender": [5, 5, 0, 0, 0], "teammates": [[0, 0, 2, 0]], "opponents": [[0, 9, 7, 0]],
}  # fmt: skip


class Claims(NamedTuple):
    """What belongs to one player's sidecar alone."""

    endpoint: Endpoint
    profile: Profile | None


class Loaded(NamedTuple):
    """What all players' sidecars can share."""

    library: Library
    cases: "CaseBase | None"


def serve(options: Options) -> None:
    """Run until a signal, or until the followed process has ended."""
    started = time.monotonic()
    on_stop(lambda: sys.exit(0))  # nothing is learned yet, so leave at once
    with claimed(options) as claims:
        run(options, claims, load(options, hurry=not options.synch), started)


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


def load(options: Options, *, hurry: bool = False) -> Loaded:
    """Read the files, and compile the kernels. With `hurry`, those of forecasts and advice may
    still be compiling when this returns.
    """
    library = Library.load(options.model, options.config, untrained=options.untrained)
    models, cases = library.models.values(), None
    basic = [step for model in models for step in model.basic_steps()]
    if options.cases:
        from agent_bridge.cases.base import CaseBase

        basic.append((cases := CaseBase.load(options.cases)).warm_up)
    basic, extra = uncached(basic), uncached([s for model in models for s in model.extra_steps()])
    later = extra if hurry else []
    now = basic if later else extra + basic
    start_workers(now)()
    for step in now:
        step()
    if later:
        library.warm.clear()
        wait = start_workers(later)
        threading.Thread(target=_finish, args=(library, wait), daemon=True).start()
    else:
        rehearse(library)
    return Loaded(library, cases)


def _finish(library: Library, wait: Callable[[], None]) -> None:
    """Load what the workers compiled, through twins, since the models are answering by now."""
    try:
        wait()
        for model in library.models.values():
            model.twin(lessons=NO_LESSONS).warm_up()
    finally:
        library.warm.set()


def rehearse(library: Library) -> None:
    """Go the way of a request, so that the first real one waits for no compiler and no new page."""
    for model in library.models.values():
        for exact in (False, True):
            request = protocol.decode(protocol.encode({"op": "predict", **_REHEARSAL}))
            keys = protocol.given(request, _REHEARSAL)
            protocol.encode(model.predict(exact=exact, session=Session(), **keys).as_dict())


def run(
    options: Options,
    claims: Claims,
    loaded: Loaded,
    started: float,
    on_ready: Callable[[], object] = lambda: None,
) -> None:
    """Listen and answer. `started` is the time from which the start is reckoned."""
    endpoint, profile = claims
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(contextlib.closing(Log(options.log_json)))
        recorder, stops = None, list[bool]()
        service = Service(loaded.library, profile, loaded.cases, log, synch=options.synch)
        if options.record:
            try:
                recorder = Recorder(Path(options.record), options.record_mb, log)
                stack.callback(recorder.close)
            except DribblecastError as error:
                log.events.warning("playing without a recording", message=str(error))
        router = stack.enter_context(endpoint.listening())

        def wanted() -> bool:
            if refused := endpoint.count_refusals():
                log.now_and_then("connections refused", count=refused, message=_REFUSED)
            return not stops and is_running(options.follow)

        on_stop(lambda: stops.append(True))
        server = Server(service, router, log, wanted, recorder)
        # Full collections would stop the world for longer than a deadline, and a thread that
        # saves or logs must hand the interpreter back quickly.
        gc.freeze()
        sys.setswitchinterval(_THREAD_SWITCH_S)
        log.detach()
        log.events.info(
            "ready", endpoint=endpoint.address, pid=os.getpid(),
            models=" ".join(loaded.library.models), nodes=service.roster.nameless.model.nodes,
            trained_rows=loaded.library.models[GENERAL].about.get("rows", 0),
            profile=profile and str(profile.path), recording=recorder and str(recorder.path),
            seconds=round(time.monotonic() - started, 2),
        )  # fmt: skip
        on_ready()
        try:
            server.run()
        except RequestError as error:
            raise DribblecastError(f"the last lessons were not saved: {error}") from error
        unrecorded = {"unrecorded": recorder.dropped} if recorder else {}
        log.events.info("stopped", **service.stats(), **unrecorded)
