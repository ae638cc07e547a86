"""The commands `serve` and `replay`."""

from argparse import Namespace

from agent_bridge.client import default_endpoint
from agent_bridge.errors import DribblecastError


def serve(options: Namespace) -> None:
    """Run a sidecar."""
    from agent_bridge.sidecar import process
    from agent_bridge.sidecar.endpoint import Curve

    if (options.curve_key is None) != (options.curve_clients is None):
        raise DribblecastError("--curve-key and --curve-clients go together")
    curve = options.curve_key and Curve(options.curve_key, options.curve_clients)
    given = {**vars(options), "bind": options.bind or default_endpoint(), "curve": curve}
    process.serve(process.Options(*(given[name] for name in process.Options._fields)))


def replay(options: Namespace) -> None:
    """Print a running sidecar's scores."""
    from tqdm import tqdm

    from agent_bridge.cli.inputs import read_streams
    from agent_bridge.cli.output import say_scores
    from agent_bridge.evaluation import replay as wire

    streams = read_streams(options)
    with tqdm(
        total=sum(len(stream.queries) for stream in streams), disable=None, leave=False
    ) as bar:
        result = wire.replay(
            options.endpoint or default_endpoint(), streams, timeout_ms=options.deadline_ms,
            real_time=options.real_time, tick=bar.update, learn=not options.no_learn,
            restarts=options.restarts,
        )  # fmt: skip
    say_scores(result.summary(), options.json)
