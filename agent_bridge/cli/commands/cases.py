"""The commands of `dribblecast cases`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from agent_bridge.cases import rates
from agent_bridge.cases.base import CaseBase, Matches
from agent_bridge.cases.picture import draw_overlay
from agent_bridge.cases.situations import Situations
from agent_bridge.cases.sources import read_situations
from agent_bridge.cli.inputs import check_output, file_progress
from agent_bridge.cli.options import add_command, add_json, add_output, between, positive
from agent_bridge.cli.output import note, say, say_json, say_table
from agent_bridge.errors import DribblecastError
from dribblecast_jit import Array

_NOTHING = "no case is within range; try a larger --range, or --relax"
_metres = between(float, 0, 1000)


def add_options(group: ArgumentParser) -> None:
    """Declare the four commands and their options."""
    cases = group.add_subparsers(dest="verb", required=True, metavar="COMMAND")
    build = add_command(cases, "build", "sample recordings into a case file")
    query = add_command(cases, "query", "list the cases nearest to a moment of a recording")
    show = add_command(cases, "show", "draw a moment and its nearest case on one pitch")
    evaluate = add_command(
        cases,
        "evaluate",
        "measure how often queries find a case, leaving one match out",
    )
    for parser in (build, evaluate):
        _add_recordings(parser)
        parser.add_argument(
            "--interval",
            type=between(float, 0, 1e6),
            default=3.0,
            metavar="SECONDS",
            help="between cases; 0 for every frame (default: 3)",
        )
    for parser in (query, show):
        _add_case_query(parser)
    add_output(build, "CASES", "the case file")
    build.add_argument(
        "--no-align", action="store_true", help="order players by shirt number, not by role"
    )
    query.add_argument(
        "--count", type=positive, default=10, metavar="N", help="the most results (default: 10)"
    )
    add_json(query)
    add_output(show, "PICTURE", "a .png, .svg or .pdf file")
    add_json(evaluate)


def _add_case_query(parser: ArgumentParser) -> None:
    parser.add_argument("cases", type=Path, metavar="CASES", help="a file from `cases build`")
    _add_recordings(parser)
    parser.add_argument(
        "--at",
        type=between(float, 0, 1e9),
        required=True,
        metavar="SECONDS",
        help="the query's time in the recording; cycle / 10 in a log",
    )
    parser.add_argument(
        "--range", type=_metres, metavar="M", help="how far each object may be from its partner"
    )
    parser.add_argument(
        "--radius", type=_metres, metavar="M", help="count only players this near the ball"
    )
    parser.add_argument(
        "--growth",
        type=between(float, 0, 10),
        default=0.0,
        metavar="M",
        help="extra range for each metre from the ball",
    )
    parser.add_argument(
        "--within", type=_metres, metavar="M", help="the range of players outside the radius"
    )
    parser.add_argument(
        "--relative", action="store_true", help="compare places relative to the ball"
    )
    parser.add_argument(
        "--relax",
        action="store_true",
        help="widen the range and shrink the radius until a case is found",
    )
    parser.add_argument("--no-mirror", action="store_true", help="do not try mirror images")


def _add_recordings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a log, a folder of logs, or a wide CSV or parquet table",
    )
    parser.add_argument(
        "--provider",
        metavar="NAME",
        help="read the inputs as one match with this kloppy loader, such as tracab",
    )
    parser.add_argument(
        "--rate",
        type=between(float, 0.01, 1000),
        metavar="HZ",
        help="a wide table's frames a second (default: 25)",
    )


def run(options: Namespace) -> None:
    """Run the chosen one."""
    {"build": _build, "query": _query, "show": _show, "evaluate": _evaluate}[options.verb](options)


def _read(options: Namespace, interval_s: float) -> Situations:
    notes: list[str] = []
    with file_progress() as progress:
        situations = read_situations(
            options.inputs,
            interval_s,
            notes,
            provider=options.provider,
            rate=options.rate,
            progress=progress,
        )
    for text in notes:
        note(text)
    return situations


def _build(options: Namespace) -> None:
    """Write a case file."""
    check_output(options)
    base = CaseBase(_read(options, options.interval), align=not options.no_align)
    base.save(options.output)
    say(
        f"wrote {options.output}: {len(base):,} cases from {len(set(base.situations.sources))} "
        "match(es)"
    )


def _search(options: Namespace, count: int) -> tuple[CaseBase, Array, Matches]:
    base, moments = CaseBase.load(options.cases), _read(options, 0)
    if len(set(moments.sources)) > 1:
        raise DribblecastError("give one recording to take the query from")
    nearest = np.abs(moments.times - options.at).argmin()
    if abs(moments.times[nearest] - options.at) > 1:
        raise DribblecastError(
            f"no frame near {options.at:g} s; they run from {moments.times.min():g} to "
            f"{moments.times.max():g} s"
        )
    asked = {
        name: getattr(options, name)
        for name in ("range", "radius", "growth", "within", "relative", "relax")
    }
    frame = moments.frames[nearest]
    return base, frame, base.query(frame, count, mirror=not options.no_mirror, **asked)


def _terms(matches: Matches) -> str:
    scope = "whole pitch" if matches.radius is None else f"radius {matches.radius:.3g} m"
    return f"{scope}, {'any range' if matches.range is None else f'range {matches.range:.3g} m'}"


def _query(options: Namespace) -> None:
    """List matches."""
    base, _, matches = _search(options, options.count)
    found = base.describe(matches)
    if options.json:
        say_json(found)
    elif found["cases"]:
        columns = ("source", "time_s", "distance", "flipped", "swapped", "event")
        say_table(
            columns,
            [
                [str(c[name]) if type(c[name]) is bool else c[name] for name in columns]
                for c in found["cases"]
            ],
        )
        say(_terms(matches))
    else:
        say(_NOTHING)


def _show(options: Namespace) -> None:
    """Draw the best match."""
    check_output(options)
    base, frame, matches = _search(options, 1)
    if not len(matches.ids):
        raise DribblecastError(_NOTHING)
    case = base.describe(matches)["cases"][0]
    title = (
        f"{case['source']} at {case['time_s']:.1f} s: {case['distance']:.2f} m RMS "
        f"({_terms(matches)})"
    )
    draw_overlay(options.output, frame, base.as_asked(matches)[0][0], title, matches.radius)
    say(f"wrote {options.output}: {title}")


def _evaluate(options: Namespace) -> None:
    """Print the paper's Table I and its global match rates, for each way of matching."""
    situations = _read(options, options.interval)
    with tqdm(total=len(situations.frames), unit=" queries", disable=None, leave=False) as bar:
        found = rates.match_rates(situations, bar.update)
    if options.json:
        say_json(found)
        return
    left_out = "one match" if len(set(situations.sources)) > 1 else "one fifth of the only match"
    say(
        f"{len(situations.frames):,} situations, leaving out {left_out} at a time. Queries with "
        "a match, in %.\n"
    )
    for name, variant in found.items():
        rows = [
            (f"range {size} m", *(f"{share:.1f}" for share in row.values()))
            for size, row in variant["local"].items()
        ]
        say_table([name, *(f"radius {radius} m" for radius in rates.LOCAL_RADII)], rows)
    rows = [
        (name, *(f"{share:.1f}" for share in variant["global"].values()))
        for name, variant in found.items()
    ]
    say_table(["whole pitch", *(f"range {size} m" for size in rates.GLOBAL_RANGES)], rows)
