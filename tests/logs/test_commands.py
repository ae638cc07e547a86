import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from logparse import collect, make_physics, read_messages
from logparse.formats.commands import as_applied, commands_at, parse_commands
from support import DATA, inflated, written

PHYSICS = make_physics()[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(kick 1e1 -.5)(turn_neck 3)", [("kick", (10, -0.5))]),
        ("(turn 5) (dash +100)", [("turn", (5,)), ("dash", (100,))]),
        ('(say "a)(kick 9")(turn 7)', [("turn", (7,))]),
        ("(say hello)(turn 7)", []),
        ("(dash (r 40 2) (left 90 -8))", [("dash_r", (40, 2)), ("dash_l", (90, -8))]),
        ("(ear (off opp))(clang (ver 7 8))(tackle 0 off)", [("tackle", (0,))]),
        ("(turn 1)(kick nan 0)(dash 5)", [("turn", (1,))]),
    ],
)
def test_commands_are_split_as_the_server_splits_them(text, expected):
    assert parse_commands(text) == expected


@pytest.mark.parametrize(
    ("text", "action", "stamina", "expected"),
    [
        ("(dash 250 30.4)", "dash", 8000, (100, 30)),
        ("(dash 100)(dash 5)", "dash", 10, (60, 0)),
        ("(kick -300 999)", "kick", 8000, (-100, 180)),
        ("(turn -720)", "turn", 8000, (math.nan, -180)),
        ("(dash (l 100 0) (r 50 0))", "dash", 8000, (75, 0)),
    ],
)
def test_parameters_are_those_that_the_server_applied(text, action, stamina, expected):
    assert as_applied(parse_commands(text), action, PHYSICS, stamina)[:2] == pytest.approx(
        expected, nan_ok=True
    )


def test_a_scripted_players_rows():
    rows = collect([DATA / "odd.rcg.gz"]).dataset
    by_cycle = {
        int(c): (a, *p)
        for c, a, p in zip(
            rows["cycle"], rows["action"], rows.parameters.astype("f4").tolist(), strict=True
        )
    }
    assert set(rows["team"]) == {"Odd_Team-2_1"}
    assert by_cycle[3] == ("dash", pytest.approx(72.01), -151)
    assert by_cycle[7][::2] == ("turn", pytest.approx(-59.69))  # the dash behind it was ignored
    assert by_cycle[17][::2] == ("turn", pytest.approx(66.13))  # behind speech with brackets
    assert (rows["left_power"][0], rows["right_power"][0]) == (0, pytest.approx(70.14))
    assert 8 not in by_cycle  # no body command
    assert 21 not in by_cycle  # the trainer moved him


def test_messages_name_their_senders():
    first = next(read_messages(DATA / "odd.rcl.gz"))
    assert first[:5] == (1, 0, "Odd_Team-2_1", 1, [("dash_r", (70.14, 0))])


def beside(tmp_path, commands):
    written(tmp_path / "game.rcl", commands)
    return collect([written(tmp_path / "game.rcg", inflated("match.rcg.gz"))])


def test_old_time_stamps_and_line_ends(tmp_path, match):
    old = re.sub(rb"(?m)^(\d+),\d+\t", rb"\1\t", inflated("match.rcl.gz")).replace(b"\n", b"\r\n")
    found = beside(tmp_path, old)
    assert found.notes == []
    assert np.array_equal(found.dataset.parameters, match.parameters, equal_nan=True)


@pytest.mark.parametrize(
    "other",
    [
        inflated("odd.rcl.gz"),
        re.sub(rb"(?m)^(\d+)", lambda m: b"%d" % (int(m[1]) + 9), inflated("match.rcl.gz")),
    ],
    ids=["teams", "motion"],
)
def test_another_games_rcl_is_noticed(other, tmp_path, match):
    found = beside(tmp_path, other)
    assert "does not fit" in found.notes[0]
    assert np.nanmedian(np.abs(found.dataset.parameters - match.parameters)) < 5


@given(
    st.lists(
        st.sampled_from(
            [
                b"1",
                b"99999999999999",
                b",",
                b"\tRecv ",
                b"A",
                b"_",
                b":",
                b" (turn 1)",
                b"(",
                b"\n",
                b"\xff",
            ]
        )
    )
)
def test_no_bytes_confuse_the_index(tmp_path, parts):
    path = written(tmp_path / "a.rcl", b"7,0\tRecv A_2: (turn 3)\n" + b"".join(parts))
    found, _ = commands_at(path, ["A", None], np.array([7]), np.array([0]), np.array([1]))
    assert found == [[("turn", (3,))]]
