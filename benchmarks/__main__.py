"""`python -m benchmarks NAME LOGS` runs the module NAME of this package.

A benchmark is a module with `run(setting)`. If it also has `add_options(parser)`, its `run` gets
the values of those options as keyword arguments.
"""

import importlib
import re
import sys
from argparse import ArgumentParser
from pathlib import Path

from agent_bridge.cli.main import exit_code
from benchmarks.harness import Setting


def _names() -> list[str]:
    """Found in the source, because importing a benchmark can need the `bench` extra."""
    return sorted(
        path.stem
        for path in Path(__file__).parent.glob("*.py")
        if re.search(r"^def run\(", path.read_text("utf-8"), re.MULTILINE)
    )


def _run_chosen(words: list[str]) -> None:
    parser = ArgumentParser(
        prog="python -m benchmarks", description="Run one of the benchmarks in the docs."
    )
    parser.add_argument("name", choices=(names := _names()))
    parser.add_argument("logs", type=Path, metavar="LOGS", help="the folder of recordings")
    parser.add_argument(
        "--plots",
        type=Path,
        default=Path("build"),
        metavar="FOLDER",
        help="where pictures go (default: build)",
    )
    parser.add_argument("--quick", action="store_true", help="a small run, to try it out")
    if words and words[0] in names:
        module = importlib.import_module(f"benchmarks.{words[0]}")
        if hasattr(module, "add_options"):
            module.add_options(parser)
    given = vars(parser.parse_args(words))
    setting = Setting(given.pop("logs"), given.pop("plots"), given.pop("quick"))
    importlib.import_module(f"benchmarks.{given.pop('name')}").run(setting, **given)


if __name__ == "__main__":
    sys.exit(exit_code(lambda: _run_chosen(sys.argv[1:]), "this benchmark"))
