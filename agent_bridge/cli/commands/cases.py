"""The commands of `dribblecast cases`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from agent_bridge.cases import rates
from agent_bridge.cases.base import CaseBase
from agent_bridge.cases.moments import caption, cycle, cycle_text, find_moment, whereabouts
from agent_bridge.cases.picture import draw_overlay
from agent_bridge.cases.results import Matches
from agent_bridge.cases.situations import LOOK_AHEAD_S, Situations
from agent_bridge.cases.sources import read_situations
from agent_bridge.cli.inputs import check_output, file_progress
from agent_bridge.cli.options import add_command, add_json, add_output, between, positive
from agent_bridge.cli.output import note, say, say_json, say_table
from agent_bridge.errors import DribblecastError
from logparse.datasets.inputs import check_teams
from logparse.formats.frames import SIDES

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
    moment = parser.add_mutually_exclusive_group(required=True)
    moment.add_argument(
        "--cycle",
        type=cycle,
        metavar="N[,STOPPAGE]",
        help="the query's cycle in a log; 3842,5 is the fifth frame after the clock stopped",
    )
    moment.add_argument(
        "--at",
        type=between(float, 0, 1e9),
        metavar="SECONDS",
        help="the query's time in the recording; cycle / 10 in a log",
    )
    parser.add_argument(
        "--apart",
        type=between(float, 0, 1e6),
        default=LOOK_AHEAD_S,
        metavar="SECONDS",
        help="the least time between two results from one match (default: 3)",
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
        help="a log, a wide table, an archive or folder of those, or a table of tracking data",
    )
    parser.add_argument(
        "--team",
        action="append",
        default=[],
        metavar="NAME",
        help="only cases from this team's matches; may be repeated",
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
        help="a tracking table's frames a second (default: 25)",
    )


def run(options: Namespace) -> None:
    """Run the chosen one."""
    {"build": _build, "query": _query, "show": _show, "evaluate": _evaluate}[options.verb](options)


def _read(options: Namespace, interval_s: float, teams: Sequence[str] = ()) -> Situations:
    notes: list[str] = []
    with file_progress() as progress:
        situations = read_situations(
            options.inputs,
            interval_s,
            notes,
            teams=teams,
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
    base = CaseBase(_read(options, options.interval, options.team), align=not options.no_align)
    base.save(options.output)
    say(
        f"wrote {options.output}: {len(base):,} cases from {len(set(base.situations.sources))} "
        "match(es)"
    )


def _search(options: Namespace, count: int) -> tuple[CaseBase, Situations, Matches]:
    """The cases, the one situation that was asked about, and what matches it."""
    base = CaseBase.load(options.cases)
    if options.team:
        if not (teams := set(np.unique(base.situations.teams).tolist()) - {""}):
            raise DribblecastError(f"{options.cases} names no teams; build it again for --team")
        check_teams(options.team, teams)
    asked = find_moment(_read(options, 0), options.cycle, options.at)
    names = ("range", "radius", "growth", "within", "relative", "relax", "apart", "team")
    matches = base.query(
        asked.frames[0], count, mirror=not options.no_mirror, playing=asked.teams[0].tolist(),
        **{name: getattr(options, name) for name in names},
    )  # fmt: skip
    return base, asked, matches


def _terms(matches: Matches) -> str:
    scope = "whole pitch" if matches.radius is None else f"radius {matches.radius:.3g} m"
    return f"{scope}, {'any range' if matches.range is None else f'range {matches.range:.3g} m'}"


def _query(options: Namespace) -> None:
    """List matches."""
    base, asked, matches = _search(options, options.count)
    found, query = base.describe(matches), whereabouts(asked, 0)
    if options.json:
        say_json({"query": query, **found})
        return
    say(f"query: {caption(query)}")
    if not found["cases"]:
        say(_NOTHING)
        return
    say()
    rows = [
        (
            case["source"], cycle_text(case), str(case["time_s"]), *case["teams"], case["distance"],
            str(case["flipped"]), str(case["swapped"]), case["event"],
            case["event_team"] or case["event_side"],
        )
        for case in found["cases"]
    ]  # fmt: skip
    sides = [f"as {team or side}" for team, side in zip(query["teams"], SIDES, strict=True)]
    say_table(
        ["source", "cycle", "time_s", *sides, "distance", "flipped", "swapped", "event", "whose"],
        rows,
    )
    say(_terms(matches))


def _show(options: Namespace) -> None:
    """Draw the best match."""
    check_output(options)
    base, asked, matches = _search(options, 1)
    if not len(matches.ids):
        raise DribblecastError(_NOTHING)
    case = base.describe(matches)["cases"][0]
    match = f"{caption(case)}: {case['distance']:.2f} m RMS ({_terms(matches)})"
    query = whereabouts(asked, 0)
    draw_overlay(
        options.output,
        asked.frames[0],
        base.as_asked(matches)[0][0],
        f"query: {caption(query)}\nmatch: {match}",
        matches.radius,
        (query["teams"], case["teams"]),
        y_up=query["cycle"] is None,
    )
    say(f"wrote {options.output}: {match}")


def _evaluate(options: Namespace) -> None:
    """Print the paper's Table I and its global match rates, for each way of matching."""
    situations = _read(options, options.interval, options.team)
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
