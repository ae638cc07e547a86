"""The few habits that a sample really supports.

Every claim that could be made is listed first. Their number then sets how strong the evidence for
one must be, so that a team without habits gets any finding in at most one report in twenty.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from agent_bridge.evaluation.intervals import RISK, Share
from agent_bridge.report.habits import LONG_GAP
from agent_bridge.report.players import THIN
from logparse.formats.frames import TEAM_SIZE

_MOST_FINDINGS = 6
_MOST, _FAVOURITE = 1 / 2, 1 / 4
"""What the words "mostly" and "many" promise."""

Figures = Mapping[str, Any]


class Claim(NamedTuple):
    """That a share lies above a fixed level, or above that of the other players."""

    topic: str
    """The section of the page that shows the evidence."""
    unum: int | None
    title: str
    share: Share
    unit: str
    level: float = 0.0
    against: Share | None = None

    def strength(self, risk: float) -> float:
        """How far the share's lower bound clears what it must."""
        bar = self.against.interval()[1] if self.against else self.level
        return self.share.interval(risk)[0] - bar


def list_claims(players: Sequence[Figures]) -> list[Claim]:
    """All that could be said, true or not. The team is the first of `players`."""
    team, *members = players
    return [*_about_team(team), *(c for p in members for c in _about_player(p, team))]


def find(players: Sequence[Figures], *, whole_team: bool = True) -> tuple[list[Claim], int]:
    """The best supported claims, and how many had the sample to be tried.

    Without the `whole_team`, only those are tried that rest on one player's rows alone.
    """
    claims = [claim for claim in list_claims(players) if claim.share.of >= THIN]
    if not whole_team:
        claims = [c for c in claims if c.unum and c.topic != "squad" and not c.against]
    # Each claim is one-sided, and an interval spends half its risk on either side.
    risk = 2 * RISK / max(len(claims), 2)
    supported = sorted(
        (claim for claim in claims if claim.strength(risk) > 0),
        key=lambda claim: -claim.strength(risk) * claim.share.worth**0.5,
    )
    # Each topic has its turn before any gets a second.
    turns = [
        sum(c.topic == claim.topic for c in supported[:k]) for k, claim in enumerate(supported)
    ]
    ranked = sorted(range(len(supported)), key=turns.__getitem__)
    return [supported[k] for k in ranked[:_MOST_FINDINGS]], len(claims)


def _about_team(team: Figures) -> Iterator[Claim]:
    def either(topic: str, share: Share, *sides: tuple[str, str]) -> Iterator[Claim]:
        for (title, unit), part in zip(sides, (share, share.opposite()), strict=True):
            yield Claim(topic, None, title, part, unit, _MOST)

    yield from either(
        "shots",
        team["shots"]["in_box"],
        ("They shoot mostly from inside the box", "shots"),
        ("They shoot mostly from outside the box", "shots"),
    )
    yield from either(
        "shots",
        team["shots"]["to_left"],
        ("They aim mostly at the left of the goal, as they see it", "shots"),
        ("They aim mostly at the right of the goal, as they see it", "shots"),
    )
    yield from either(
        "losses",
        team["losses"]["by_pass"],
        ("They lose the ball mostly by passing", "lost balls were passes"),
        ("They lose the ball mostly on the dribble", "lost balls were dribbles"),
    )
    yield from either(
        "pressure",
        team["pressure"]["released"],
        ("Pressed, they mostly play the ball away at once", "times under pressure"),
        ("Pressed, they mostly stay on the ball", "times under pressure"),
    )
    ways = ("down their left", "through the centre", "down their right")
    for way, share in zip(ways, team["lanes"], strict=True):
        title = f"They attack mostly {way}"
        yield Claim("ground", None, title, share, "spells in the other half", _MOST)
    for shooter in team["shots"]["shooters"]:
        title = f"{shooter['name']} takes many of the shots"
        yield Claim("shots", None, title, shooter["share"], "shots", _FAVOURITE)


def _about_player(player: Figures, team: Figures) -> Iterator[Claim]:
    unum, name = player["unum"], f"Number {player['unum']}"
    title = f"Much of their play goes through number {unum}"
    yield Claim("squad", unum, title, player["possession"], "cycles on the ball", _FAVOURITE)
    links = {link["to"]: link["share"] for link in player["passes"]["links"]}
    completed = player["passes"]["completed"].hits
    for mate in set(range(1, TEAM_SIZE + 1)) - {unum}:
        share = links.get(mate, Share(0, completed, completed))
        title = f"{name} looks for number {mate}"
        yield Claim("passes", unum, title, share, "completed passes", _FAVOURITE)
    left = player["pressure"]["left"]
    for side, share in (("left", left), ("right", left.opposite())):
        title = f"Pressed, number {unum} goes to his {side}"
        yield Claim("pressure", unum, title, share, "sideways moves", _MOST)

    def compared(of: Figures) -> dict[tuple[str, str, str], Share]:
        released, pressed = of["pressure"]["released"], "times under pressure"
        return {
            ("pressure", f"Pressed, number {unum} plays the ball away", pressed): released,
            ("pressure", f"Pressed, number {unum} stays on the ball", pressed): released.opposite(),
            ("losses", f"{name} loses the ball more than the others", "spells"): (
                of["losses"]["share"]
            ),
            (
                "touch",
                f"{name} lets the ball run",
                f"touches leave it out of reach for {LONG_GAP} cycles or more",
            ): of["reach"]["long"],
            ("squad", f"{name} is easier to read than the others", "actions were foreseen"): (
                of["error"].opposite()
            ),
        }

    whole = compared(team)
    for (topic, title, unit), share in compared(player).items():
        if (others := whole[topic, title, unit].without(share)).of >= THIN:
            yield Claim(topic, unum, title, share, unit, against=others)
