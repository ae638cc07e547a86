import gzip
import random
import re
import shutil

import numpy as np
import pytest

from benchmarks.wide_tables import agreement, write_wide_table
from logparse import LogError, collect, read_log
from logparse.formats import frames as f
from logparse.formats import wide_table
from support import MATCH, SHARED, needs_shared, written


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    write_wide_table(read_log(MATCH), path := tmp_path_factory.mktemp("table") / "m.tracking.csv")
    return path


def same_frames(path, other):
    pairs = zip(read_log(path).frames.arrays(), read_log(other).frames.arrays(), strict=True)
    return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def shuffled(text):
    header, *lines = text.splitlines(keepends=True)
    return header + "".join(random.Random(0).sample(lines, len(lines)))


def test_a_table_holds_the_frames_of_its_log(table):
    log, read = read_log(MATCH), read_log(table)
    assert (read.header.format, read.header.teams) == ("wide table", log.header.teams)
    for name in ("cycle", "stoppage", "play_mode", "ball", "present"):
        assert np.array_equal(getattr(read.frames, name), getattr(log.frames, name))
    for name in ("x", "y", "vx", "vy", "body", "neck", "view_width", "stamina", "type"):
        assert np.array_equal(read.frames.player(name), log.frames.player(name))
    hit, found = ((part.frames.player("state") & f.HIT_BALL) != 0 for part in (log, read))
    assert hit.any()
    assert found[hit].all()


def test_a_table_gives_the_rows_of_its_log_and_says_what_it_assumed(table, match):
    found = collect([table.parent])
    kept, mislabelled = agreement(match, found.dataset)
    assert kept >= 0.95
    assert mislabelled <= 0.005
    assert set(found.dataset["game"]) == {"m"}
    assert np.isfinite(found.dataset["power"][found.dataset["action"] == "dash"]).all()
    assert re.search("inverse kinematics, assuming .* server 19$", *found.notes)


@pytest.mark.parametrize(
    "change",
    [
        shuffled,
        lambda text: re.sub(r",([1-8])(\d{3}(\.\d+)?)\b", r',"\1,\2"', text),
        lambda text: re.sub(r";([1-8])(\d{3})\b", r";\1.\2", text.translate({44: ";", 46: ","})),
        lambda text: "\ufeffFinal, 2024\r\n\r\n" + text.replace("\n", "\r\n,,,\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", ", ").replace("play_on", "Play On").replace("b_x", "B X"),
        lambda text: text + text.splitlines(keepends=True)[200],
        lambda text: gzip.compress(text.encode(), 1),
    ],
)
def test_a_table_as_spreadsheets_save_it(table, change, tmp_path):
    assert same_frames(written(tmp_path / "a.csv", change(table.read_text())), table)


def test_a_team_is_called_as_it_is_typed(table, tmp_path):
    text = table.read_text().replace("CyrusBase", "ZO\u00cb", 1).replace("CyrusBase", "Zoe\u0308")
    assert read_log(written(tmp_path / "a.csv", text)).header.teams[1] == "Zo\u00eb"


def test_block_size_does_not_matter(table, monkeypatch):
    whole = read_log(table).frames.player("state")
    monkeypatch.setattr(wide_table, "_BLOCK_FRAMES", 23)
    assert np.array_equal(read_log(table).frames.player("state"), whole)


def test_an_absent_player_and_a_table_that_breaks_off(tmp_path):
    log = read_log(MATCH)
    log.frames.player("state")[100:, 21] = 0
    write_wide_table(log, path := tmp_path / "a.csv")
    read = read_log(written(path, path.read_text()[:-300]))
    assert np.array_equal(read.frames.present, log.frames.present[:-1])
    assert "truncated" in read.header.notes[-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace("l7_y", "l7_z"), "no header row with the column.s. l7_y"),
        (lambda text: text.replace("r3_vx", "r3_speed"), "without the column r3_vx"),
        (lambda text: re.sub(r"(\.\d\d)\d+", r"\1", text), "four decimals"),
        (lambda text: text.replace("CyrusBase", "Other", 1), "both 'CyrusBase' and 'Other'"),
        (
            lambda text: re.sub(r"\d+,0,play_on", "9,0,play_on", text, count=2),
            "cycle 9 is played twice",
        ),
        (lambda text: re.sub(r"(Base,0,0,)0,", r"\1,", text, count=1), "cycle 1, b_x is empty"),
        (lambda text: text.encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_a_table_that_gives_no_rows_says_why(table, change, cause, tmp_path):
    with pytest.raises(LogError, match=cause):
        collect([written(tmp_path / "a.csv", change(table.read_text())).parent])


def test_a_game_that_comes_as_log_and_as_table_counts_once(table, match, tmp_path):
    for source, name in ((table, "a.csv"), (MATCH, "a.rcg.gz")):
        shutil.copy(source, tmp_path / name)
    match.save(tmp_path / "rows.csv")
    found = collect([tmp_path])
    assert (found.files, len(found.dataset)) == (2, len(match))
    assert len(collect([table, MATCH]).dataset.games()) == 1


@needs_shared
def test_the_leagues_tables_and_a_whole_match(tmp_path):
    found = collect([SHARED / "logs/tables"])
    assert {"Alice2021", "AEteam"} <= set(found.dataset["team"])
    assert len(found.dataset) > 20 * found.dropped["motion shows no action"]
    assert len(found.notes) == 1
    log = SHARED / "logs/matches/match-04-cyrus-helios.rcg.gz"
    write_wide_table(read_log(log), path := tmp_path / "a.csv")
    kept, mislabelled = agreement(collect([log]).dataset, collect([path]).dataset)
    assert kept >= 0.95
    assert mislabelled <= 0.005
