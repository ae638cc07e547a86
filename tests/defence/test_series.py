"""How a series of matches is scored."""

import re

import numpy as np

from benchmarks import matches
from support import inflated, written


def test_each_spell_counts_once_and_is_won_only_if_the_ball_changes_sides(tmp_path):
    """In this log helios-base passes ten times, loses the ball once, and has six other spells."""
    log = inflated("match.rcg.gz").replace(b"HeliosBase", matches.THEIRS.encode())
    log = re.sub(rb"CyrusBase 0 0", b"CyrusBase 1 4", log)
    log = written(tmp_path / "one.rcg", log.replace(b"CyrusBase", matches.OURS.encode()))
    assert matches.result_of(log) == (17, 1, 4, 1)


def test_the_gain_and_its_interval_take_a_match_as_the_unit_of_chance(capsys):
    def arm(*won, lead=0):
        return np.array([(100, each, 1 + lead, 1) for each in won])

    even = arm(18, 22, 18, 22)
    matches.score(dict(zip(matches.ARMS, (even, even, arm(30, 30, 30, 30, lead=2)), strict=True)))
    printed = capsys.readouterr().out
    assert "20.0 ± 3.7" in printed  # Student's 3.18, times a standard error of 1.15
    assert "against plain: +50% spells won (+25% to +80%); goal difference +2.00" in printed
