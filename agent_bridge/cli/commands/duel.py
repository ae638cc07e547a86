"""`dribblecast duel`."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

import numpy as np
from tqdm import tqdm

from agent_bridge.cli.commands.drill import add_trainer_options
from agent_bridge.cli.options import ENDPOINT_HELP, add_json, between, positive
from agent_bridge.cli.output import note, say, say_json
from agent_bridge.lab.connection import Player, Shirt, Trainer
from agent_bridge.lab.duel import OWN_TEAM, Obedient, Referee, SidecarAdvice, share_won
from agent_bridge.sidecar.spawn import connect


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    add_trainer_options(parser)
    parser.add_argument(
        "--duels", type=positive, default=1000, metavar="N", help="how many (default: 1000)"
    )
    add_json(parser)
    own = parser.add_argument_group("a team's own defender")
    own.add_argument("--defender-team", metavar="NAME", help="his team")
    own.add_argument(
        "--defender-unum",
        type=between(int, 1, 11),
        default=6,
        metavar="N",
        help="his number (default: 6)",
    )
    built_in = parser.add_argument_group("the built-in defender, who obeys a sidecar")
    built_in.add_argument("--endpoint", help=ENDPOINT_HELP)
    built_in.add_argument(
        "--deadline-ms",
        type=between(float, 0.1, 1000),
        default=20.0,
        metavar="MS",
        help="for each request (default: 20)",
    )
    built_in.add_argument(
        "--player-port",
        type=between(int, 1, 65535),
        metavar="PORT",
        help="the server's port for players (default: the one below --port)",
    )


def run(options: Namespace) -> None:
    """Play the duels, and print the share that the defender won."""
    with ExitStack() as stack:
        advice = None
        if options.defender_team is None:
            client = stack.enter_context(connect(options.endpoint))
            advice = SidecarAdvice(client, options.deadline_ms)
        trainer = stack.enter_context(Trainer(options.host, options.port))
        trainer.attack_of(options.team)  # or the built-in defender would take a side in vain
        defender: Shirt | Obedient = Shirt(options.defender_team, options.defender_unum)
        if advice:
            port = options.player_port or options.port - 1
            defender = Obedient(stack.enter_context(Player(options.host, port, OWN_TEAM)), advice)
        referee = Referee(trainer, Shirt(options.team, options.unum), defender)
        played = referee.duels(options.duels, np.random.default_rng(options.seed))
        stack.callback(played.close)
        worths, bystanders = [], 0
        for duel in tqdm(played, total=options.duels, disable=None, leave=False):
            worths.append(duel.worth)
            bystanders = max(bystanders, duel.bystanders)

    share, unanswered = share_won(worths), advice.unanswered if advice else 0
    if bystanders:
        note(f"{bystanders} other players were on the pitch; stop them for a true one against one")
    if unanswered:
        note(f"the sidecar was late in {unanswered:,} cycles, in which the defender stood still")
    if options.json:
        say_json({"duels": len(worths), **share._asdict(), "unanswered": unanswered})
    else:
        say(f"the defender won {share} of {len(worths):,} duels")
        say("stop the server, and give its log to `dribblecast train` with --team")
