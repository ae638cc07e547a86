"""Running fits side by side, so that Ctrl-C or one's failure soon ends them all."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import Any

_this_thread = threading.local()


def end_if_unwanted() -> None:
    """Long loops call this. It raises in a job whose result is no longer waited for."""
    if any(flag.is_set() for flag in getattr(_this_thread, "flags", ())):
        raise CancelledError


def run_jobs(jobs: Mapping[str, Callable[[], Any]], workers: int) -> dict[str, Any]:
    """Each job's result under its name. They start in order."""
    unwanted = threading.Event()
    flags = (*getattr(_this_thread, "flags", ()), unwanted)  # a job may run jobs of its own

    def run(job: Callable[[], Any]) -> Any:
        _this_thread.flags = flags
        end_if_unwanted()
        return job()

    with ThreadPoolExecutor(workers) as pool:
        try:
            futures = {name: pool.submit(run, job) for name, job in jobs.items()}
            for future in wait(futures.values(), return_when=FIRST_EXCEPTION).done:
                future.result()
            return {name: future.result() for name, future in futures.items()}
        finally:
            unwanted.set()
