"""`dribblecast report`."""

from argparse import ArgumentParser, Namespace

from agent_bridge.cli.inputs import check_output
from agent_bridge.cli.options import add_inputs, add_output
from agent_bridge.cli.output import note, say
from agent_bridge.cli.scoring import read_games
from agent_bridge.errors import DribblecastError
from agent_bridge.recordings import read_recordings
from agent_bridge.report.page import write_report


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_inputs(parser, team_required=True)
    add_output(parser, "PAGE.html", "the page")


def run(options: Namespace) -> None:
    """Write a scouting report."""
    check_output(options)
    options.views = []
    dataset, recorded = read_games(options), []
    try:
        recorded = read_recordings(dataset, options.views) if options.views else []
    except DribblecastError as error:
        if not set(options.views) <= set(options.inputs):
            raise
        note(f"left out the recordings that lie among the logs: {error}")
    team = " + ".join(dict.fromkeys(options.team))
    unums = options.unum or ()
    write_report(dataset, team, options.output, recorded=recorded, unums=unums, progress=True)
    say(f"wrote {options.output}")
