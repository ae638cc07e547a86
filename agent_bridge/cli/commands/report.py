"""`dribblecast report`."""

from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import check_output
from agent_bridge.cli.options import add_inputs, add_output
from agent_bridge.cli.output import say
from agent_bridge.cli.recorded import read_rows_and_recordings
from agent_bridge.report.page import write_report


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_inputs(parser, team_required=True)
    add_output(parser, "PAGE.html", "the page")


def run(options: Namespace) -> None:
    """Write a scouting report."""
    check_output(options)
    dataset, recorded = read_rows_and_recordings(options)
    team = " + ".join(dict.fromkeys(options.team))
    write_report(dataset, team, options.output, recorded=recorded, progress=True)
    say(f"wrote {options.output}")
