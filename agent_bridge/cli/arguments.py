"""Every command's arguments and help. Nothing heavy is imported here."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent_bridge import __version__
from agent_bridge.config import MAX_DEADLINE_MS, MAX_RESTARTS

Parser = argparse.ArgumentParser
BENCHMARKS = ("accuracy", "peers", "core", "wire", "tournament", "logs", "cases", "paper")
_ENDPOINT = (
    "ipc://PATH or tcp://HOST:PORT (default: $DRIBBLECAST_ENDPOINT, else a private ipc path)"
)


def _between(kind: type, low: float, high: float = 2**31) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    convert.__name__ = "whole number" if kind is int else "number"
    return convert


_count, _index, _metres = _between(int, 1), _between(int, 0), _between(float, 0, 1000)


def _command(commands: Any, name: str, handler: str, summary: str) -> Parser:
    parser: Parser = commands.add_parser(
        name, help=summary, description=summary[0].upper() + summary[1:] + "."
    )
    parser.set_defaults(handler=handler)
    return parser


def _inputs(parser: Parser, *, team_required: bool = False) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a log, a folder of logs, or a dataset",
    )
    parser.add_argument(
        "--team", metavar="NAME", required=team_required, help="only this team's dribblers"
    )
    parser.add_argument(
        "--side", choices=("l", "r"), type=str.lower, help="only this side's dribblers"
    )
    parser.add_argument(
        "--unum",
        type=_between(int, 1, 11),
        action="append",
        metavar="N",
        help="only this number; may be repeated",
    )
    parser.add_argument("--limit", type=_count, metavar="ROWS", help="only the first rows")


def _output(parser: Parser, name: str, what: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=name, help=what)


def _json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _scoring(parser: Parser) -> None:
    _inputs(parser)
    parser.add_argument(
        "--views",
        type=Path,
        action="append",
        metavar="PATH",
        help="send these recorded views, a file or a folder, and score them against the logs",
    )
    parser.add_argument(
        "--no-history", action="store_true", help="send each state alone, without cycle"
    )
    parser.add_argument(
        "--restarts", type=_between(int, 1, MAX_RESTARTS), metavar="N", help="exactly this r_a"
    )
    _json(parser)


def _add_offline(commands: Any) -> None:
    _command(
        commands,
        "demo",
        "demo:demo",
        "train on a bundled recording, start a sidecar and replay another against it",
    )

    parser = _command(
        commands, "dataset", "data:dataset", "turn logs into a table of dribbler transitions"
    )
    _inputs(parser)
    _output(parser, "FILE", "the dataset, FILE.npz or FILE.csv")
    parser.add_argument(
        "--labels",
        choices=("auto", "kinematics"),
        default="auto",
        help="auto: from command counters and the rcl; kinematics: from motion alone",
    )

    parser = _command(
        commands, "inspect", "data:inspect", "summarise a log, dataset, model, profile or case file"
    )
    parser.add_argument("file", type=Path, metavar="FILE")
    _json(parser)

    parser = _command(
        commands, "train", "models:train", "train a model for both exact and viewed states"
    )
    _inputs(parser)
    _output(parser, "MODEL", "the model file")
    parser.add_argument(
        "--config", default="default", metavar="PRESET|FILE", help="default, paper or a TOML file"
    )
    parser.add_argument(
        "--seed",
        type=_index,
        default=0,
        metavar="N",
        help="the same seed and rows give the same model",
    )

    parser = _command(commands, "eval", "models:evaluate", "score a model against recordings")
    parser.add_argument("model", metavar="MODEL", help='a model file, or "shipped"')
    _scoring(parser)
    parser.add_argument(
        "--learn", action="store_true", help="predict, then learn, as a sidecar does"
    )
    parser.add_argument(
        "--skip", type=_index, default=0, metavar="ROWS", help="do not score the first answers"
    )
    parser.add_argument(
        "--from-cycle", type=_index, default=0, metavar="N", help="score only from this cycle on"
    )

    parser = _command(
        commands,
        "merge",
        "models:merge",
        "add what the sidecars of profiles have learned to a model",
    )
    parser.add_argument(
        "profiles", nargs="+", metavar="PROFILE", help="a profile's name, folder or file"
    )
    parser.add_argument(
        "--model",
        default="shipped",
        metavar="MODEL",
        help="the model to add to (default: the shipped one)",
    )
    _output(parser, "MODEL", "the new model file")

    parser = _command(
        commands, "report", "models:report", "write a scouting report on one team as a single page"
    )
    _inputs(parser, team_required=True)
    _output(parser, "PAGE.html", "the page")


def _add_live(commands: Any) -> None:
    parser = _command(
        commands, "serve", "live:serve", "answer players' requests, and learn from them"
    )
    parser.add_argument(
        "model", nargs="?", metavar="MODEL", help="never written to (default: the shipped model)"
    )
    parser.add_argument("--bind", metavar="ENDPOINT", help=_ENDPOINT)
    parser.add_argument(
        "--config", metavar="PRESET|FILE", help="settings for search, learning and serving"
    )
    parser.add_argument("--untrained", action="store_true", help="start from no model at all")
    parser.add_argument(
        "--profile",
        metavar="NAME",
        help="keep what is learned under this name, or in this folder if it has a slash",
    )
    parser.add_argument(
        "--cases", type=Path, metavar="FILE", help="answer `similar` from this case file"
    )
    parser.add_argument(
        "--follow",
        type=_between(int, 1, 2**31 - 1),
        metavar="PID",
        help="exit when this process does",
    )
    parser.add_argument(
        "--allow-remote", action="store_true", help="allow an address that other machines can reach"
    )
    parser.add_argument(
        "--curve-key",
        type=Path,
        metavar="FILE",
        help="the sidecar's .key_secret, from `dribblecast keys`",
    )
    parser.add_argument(
        "--curve-clients",
        type=Path,
        metavar="FOLDER",
        help="the .key files of the clients to admit",
    )
    parser.add_argument("--log-json", action="store_true", help="log JSON lines")

    parser = _command(
        commands, "ping", "tools:ping", "exit with 0 if a sidecar is ready, else with 1"
    )
    parser.add_argument("endpoint", nargs="?", metavar="ENDPOINT", help=_ENDPOINT)
    parser.add_argument(
        "--wait",
        type=_between(float, 0, 3600),
        default=0.0,
        metavar="SECONDS",
        help="wait this long for it",
    )
    parser.add_argument("--stats", action="store_true", help="print its counters")

    parser = _command(
        commands, "replay", "live:replay", "play recordings against a running sidecar"
    )
    _scoring(parser)
    parser.add_argument("--endpoint", metavar="ENDPOINT", help=_ENDPOINT)
    parser.add_argument(
        "--real-time", action="store_true", help="one cycle every 100 ms, not at full speed"
    )
    parser.add_argument(
        "--deadline-ms",
        type=_between(float, 0.01, MAX_DEADLINE_MS),
        default=5.0,
        metavar="MS",
        help="default: 5",
    )
    parser.add_argument(
        "--no-learn", action="store_true", help="leave the sidecar's model unchanged"
    )

    parser = _command(
        commands,
        "drill",
        "tools:drill",
        "as the trainer of a running rcssserver, have one player dribble from random places",
    )
    parser.add_argument("--team", required=True, metavar="NAME", help="the dribbler's team")
    parser.add_argument(
        "--unum",
        type=_between(int, 1, 11),
        default=10,
        metavar="N",
        help="his number (default: 10)",
    )
    parser.add_argument(
        "--cycles",
        type=_count,
        default=6000,
        metavar="N",
        help="stop after this many (default: 6000)",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1")
    parser.add_argument(
        "--port",
        type=_between(int, 1, 65535),
        default=6001,
        help="the server's coach_port (default: 6001)",
    )
    parser.add_argument("--seed", type=_index, metavar="N", help="repeat the same places")


def _add_case_query(parser: Parser) -> None:
    parser.add_argument("cases", type=Path, metavar="CASES", help="a file from `cases build`")
    _add_recordings(parser)
    parser.add_argument(
        "--at",
        type=_between(float, 0, 1e9),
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
        type=_between(float, 0, 10),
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


def _add_recordings(parser: Parser) -> None:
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
        type=_between(float, 0.01, 1000),
        metavar="HZ",
        help="a wide table's frames a second (default: 25)",
    )


def _add_cases(commands: Any) -> None:
    group = commands.add_parser("cases", help="find past situations like a given one")
    cases = group.add_subparsers(required=True, metavar="COMMAND")
    build = _command(cases, "build", "cases:build", "sample recordings into a case file")
    query = _command(
        cases, "query", "cases:query", "list the cases nearest to a moment of a recording"
    )
    show = _command(cases, "show", "cases:show", "draw a moment and its nearest case on one pitch")
    evaluate = _command(
        cases,
        "evaluate",
        "cases:evaluate",
        "measure how often queries find a case, leaving one match out",
    )
    for parser in (build, evaluate):
        _add_recordings(parser)
        parser.add_argument(
            "--interval",
            type=_between(float, 0, 1e6),
            default=3.0,
            metavar="SECONDS",
            help="between cases; 0 for every frame (default: 3)",
        )
    for parser in (query, show):
        _add_case_query(parser)
    _output(build, "CASES", "the case file")
    build.add_argument(
        "--no-align", action="store_true", help="order players by shirt number, not by role"
    )
    query.add_argument(
        "--count", type=_count, default=10, metavar="N", help="the most results (default: 10)"
    )
    _json(query)
    _output(show, "PICTURE", "a .png, .svg or .pdf file")
    _json(evaluate)


def _add_tools(commands: Any) -> None:
    parser = _command(
        commands,
        "where",
        "tools:where",
        "print the folder of something that ships with dribblecast",
    )
    parser.add_argument(
        "what", choices=("include", "cmake", "client", "launch", "configs", "model")
    )

    parser = _command(
        commands, "keys", "tools:keys", "make a CURVE key pair, NAME.key and NAME.key_secret"
    )
    parser.add_argument("name", type=Path, metavar="NAME")

    parser = _command(
        commands,
        "bundle",
        "tools:bundle",
        "copy the sidecar and its Python into a folder that runs anywhere",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="must not exist yet")

    parser = _command(commands, "bench", "tools:bench", "run one of the benchmarks in the docs")
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument(
        "logs", type=Path, metavar="LOGS", help="a folder with drills/, matches/ and views/"
    )
    parser.add_argument(
        "--plots",
        type=Path,
        default=Path("build"),
        metavar="FOLDER",
        help="where pictures go (default: build)",
    )
    parser.add_argument("--quick", action="store_true", help="a small run, to try it out")


def build_parser() -> Parser:
    """The parser of the `dribblecast` command."""
    parser = Parser(
        prog="dribblecast",
        description="Predict what the opponent on the ball will do next, in RoboCup 2D.",
    )
    parser.add_argument("--version", action="version", version=f"dribblecast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (_add_offline, _add_live, _add_cases, _add_tools):
        add(commands)
    return parser
