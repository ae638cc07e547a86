"""What `eval`, `replay` and `demo` share: the streams that they send, and their printed scores."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agent_bridge.cli.inputs import read_rows
from agent_bridge.cli.options import add_inputs, add_json, between
from agent_bridge.cli.output import note, say, say_json, say_table
from agent_bridge.config import MAX_RESTARTS
from agent_bridge.errors import DribblecastError
from agent_bridge.recordings import read_recordings, recording_files
from agent_bridge.streams import Stream, exact_stream, view_files, view_streams
from logparse import Dataset, LogError
from logparse.formats.finding import find_inputs

_FORECAST_TITLES = {
    "ball_5": "ball after 5 cycles, energy score in m",
    "ball_10": "ball after 10 cycles",
    "player_10": "dribbler after 10 cycles",
    "receiver": "share of receivers named",
    "release_auc": "release, area under the ROC curve",
}


def add_scoring(parser: ArgumentParser) -> None:
    """The options that `read_streams` and `say_scores` take."""
    add_inputs(parser)
    parser.add_argument(
        "--views",
        type=Path,
        action="append",
        metavar="PATH",
        help="send these views or sidecars' recordings (a file or a folder) in place of the rows",
    )
    parser.add_argument(
        "--no-history",
        action="store_true",
        help="send each state alone: no cycle, nor for exact ones a scene",
    )
    parser.add_argument(
        "--no-scene", action="store_true", help="send neither the other players nor his reach"
    )
    parser.add_argument(
        "--no-forecast", action="store_true", help="score only the action, which is quicker"
    )
    parser.add_argument(
        "--restarts", type=between(int, 1, MAX_RESTARTS), metavar="N", help="exactly this r_a"
    )
    add_json(parser)


def read_games(options: Namespace) -> Dataset:
    """The rows of the inputs. Sidecars' recordings among them count as `--views`."""
    if recordings := recording_files(options.inputs):
        options.views = [*(options.views or ()), *recordings]
        options.inputs = [p for p in options.inputs if not recording_files([p]) or _holds_logs(p)]
    if not options.inputs:
        raise DribblecastError("give the game's log too; it tells what the dribblers really did")
    return read_rows(options).dataset


def _holds_logs(path: Path) -> bool:
    try:
        return path.is_dir() and bool(find_inputs([path]))
    except LogError:
        return False


def recorded_streams(dataset: Dataset, sources: Sequence[Path], **options: bool) -> list[Stream]:
    """Those of all tables of views and all sidecars' recordings. `options` are `view_streams`'s."""
    recordings = recording_files(sources)
    tables = [
        source
        for source in sources
        if not recording_files([source]) or (source.is_dir() and view_files([source]))
    ]
    recorded = read_recordings(dataset, recordings) if recordings else []
    streams = view_streams(dataset, tables, **options) if tables else []
    return streams + [each.stream for each in recorded]


def read_streams(options: Namespace, dataset: Dataset) -> list[Stream]:
    """The rows, or the recorded views of them."""
    sent = {"streamed": not options.no_history, "scene": not options.no_scene}
    if not all(sent.values()) and recording_files(options.views or ()):
        raise DribblecastError("a recording is sent as it was, without --no-history or --no-scene")
    if options.views:
        return recorded_streams(dataset, options.views, **sent)
    return [exact_stream(dataset, **sent)]


def say_headline(summary: Mapping[str, Any]) -> None:
    """The error beside the two simple baselines."""
    baselines = summary["baselines"]
    errors = {
        "dribblecast": summary["error"],
        "kick if in reach, else dash": baselines["kick_if_in_reach"],
        "always dash": baselines["always_dash"],
    }
    say_table(
        [f"{summary['rows']:,} rows", "error %"],
        [(name, 100 * error) for name, error in errors.items()],
    )
    low, high = summary["error_interval"]
    say(f"dribblecast's 95% interval: {100 * low:.2f} to {100 * high:.2f}%\n")
    if told := summary.get("recorded"):
        low, high = told["error_interval"]
        say(
            f"the players were told wrongly in {told['error']:.2%} of {told['rows']:,} rows "
            f"({low:.2%} to {high:.2%}); {told['misses']:,} requests went unanswered\n"
        )
    if forecast := summary.get("forecast"):
        rows = [(_FORECAST_TITLES[name], *scores.values()) for name, scores in forecast.items()]
        say_table(["forecast", "rows", "dribblecast", "plain rule"], rows)
    if "latency_ms" in summary:
        latency, labels = summary["latency_ms"], summary["labels"]
        say(f"round trip: p50 {latency['p50']:.3f} ms, p99 {latency['p99']:.3f} ms")
        say(f"missed: {summary['misses']:,} of {summary['requests']:,} requests")
        say(
            f"labelled: {labels['labelled']:,} of {labels['consecutive']:,} consecutive rows, "
            f"{labels['right']:,} rightly"
        )
        say(f"rows learned: {summary['learned']:,}\n")


def say_scores(summary: Mapping[str, Any], as_json: bool) -> None:
    """Everything that `eval` and `replay` measure."""
    for message in summary.get("warnings", {}).values():
        note(f"warning: {message}")
    if as_json:
        say_json(summary)
        return
    say_headline(summary)
    recall = {name: share and 100 * share for name, share in summary["recall"].items()}
    confusion = summary["confusion"]
    say_table(
        ["did \\ predicted", *confusion, "recall %"],
        [(did, *row.values(), recall[did]) for did, row in confusion.items()],
    )
    say_table(
        ["rows", "confidence", "accuracy"], [tuple(row.values()) for row in summary["calibration"]]
    )
    say(
        f"expected calibration error {summary['calibration_error']:.3f}, mean r_a "
        f"{summary['mean_restarts']:.1f}\n"
    )
    say(
        "next_ball foresaw {foreseen:,} of {made:,} hard kicks, and expected {expected:,}\n".format(
            **summary["hard_kicks"]
        )
    )
    for key, titles in (
        ("parameters", ["median error", "dribblecast", "class median"]),
        ("next_position", ["next position, mean error in m", "dribblecast", "coasting"]),
    ):
        if summary[key]:
            say_table(
                titles,
                [
                    (name.replace("_", " "), *errors.values())
                    for name, errors in summary[key].items()
                ],
            )
