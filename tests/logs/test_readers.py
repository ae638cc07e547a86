import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logparse import PLAY_MODES, LogError, collect, read_log
from logparse.formats import source
from support import DATA, MATCH, SHARED, inflated, needs_shared, written

LAST_FRAMES = {
    "binary-v1": ("binary v1", 28, -3.5625, -49.4375, -79.0, -1),
    "binary-v2": ("binary v2", 12, 0.0, -49.4375, 89.0, -1),
    "binary-v3": ("binary v3", 60, 6.13887, -49.38263, -90.04134, 289),
    "text-v4": ("text v4", 12, 0.0, -49.43, 91.593, 241),
    "text-v5": ("text v5", 12, 0.0, -49.4369, 89.34, 242),
    "match": ("text v6", 420, 25.965, -49.3888, -90.025, 644),
    "json-server18": ("JSON (servers 17-18)", 12, -16.4371, -3.0, 0.0, 0),
    "json-server19": ("JSON (server 19)", 12, 0.0, -49.369, 89.868, 241),
}
TEXT = inflated("text-v5.rcg.gz")


def same_frames(first, second):
    return all(
        np.array_equal(a, b, equal_nan=True)
        for a, b in zip(first.arrays(), second.arrays(), strict=True)
    )


@pytest.mark.parametrize("name", LAST_FRAMES)
def test_each_format_is_known_by_content(name, tmp_path):
    log = read_log(written(tmp_path / "no-suffix", inflated(f"{name}.rcg.gz")))
    kind, count, *values = LAST_FRAMES[name]
    assert (log.header.format, len(log.frames), log.header.teams[0], log.header.notes) == (
        kind,
        count,
        "HeliosBase",
        [],
    )
    goalie = [log.frames.player(field)[-1, 0] for field in ("x", "body", "turn")]
    assert [log.frames.ball[-1, 0], *goalie] == pytest.approx(values, abs=1e-4)
    assert same_frames(log.frames, read_log(DATA / f"{name}.rcg.gz").frames)


def test_every_number_of_a_text_log_is_read_as_python_reads_it():
    frames = read_log(MATCH).frames
    players = re.findall(
        rb"\(\([lr] \d+\) (\d+) (\w+) ([^(]+)\(v . (\S+)\).*?\(s ([^)]+)\).*?\(c ([^)]+)\)",
        inflated("match.rcg.gz"),
    )
    reals = [
        [*motion.split()[:6], width, *stamina.split()]
        for _, _, motion, width, stamina, _ in players
    ]
    integers = [
        [int(kind), int(state, 16), *map(int, counters.split())]
        for kind, state, *_, counters in players
    ]
    assert np.array_equal(
        frames.reals[:, :, [0, 1, 2, 3, 4, 5, 8, 11, 12, 13, 14]].reshape(-1, 11),
        np.array(reals, float).astype("f4"),
    )
    assert np.array_equal(np.delete(frames.integers, [2, 3], axis=2).reshape(-1, 14), integers)


def test_frames_in_pandas():
    log = read_log(MATCH)
    log.frames.player("state")[5:, 3] = 0
    table = log.to_pandas()
    assert len(table) == 420 * 22 - 415
    row = table.query("frame == 419 and team == 'HeliosBase' and unum == 1").squeeze()
    assert [row.ball_x, row.x, row.body, row.turn] == pytest.approx(LAST_FRAMES["match"][2:])
    assert (row.side, row.play_mode) == ("l", PLAY_MODES[log.frames.play_mode[-1]])
    assert log.frames[:1].to_pandas().side.tolist() == ["l"] * 11 + ["r"] * 11


def test_stoppage_counts_the_shows_of_a_cycle():
    frames = read_log(MATCH).frames
    last = frames.stoppage.argmax()
    assert frames.stoppage[last - 2 : last + 2].tolist() == [28, 29, 30, 0]
    assert len(set(zip(frames.cycle, frames.stoppage, strict=True))) == len(frames)
    assert PLAY_MODES[frames.play_mode[last]].startswith("foul_charge")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\n\n").rstrip(),
        lambda text: re.sub(rb"(\d) 0x", rb"\g<1>0x", text),  # server 12.0
        lambda text: text.replace(b" 8000 ", b" 8e+03 "),
        lambda text: text.replace(b"(show 5", b'(msg 4 1 "a") (show 9 "b")\n(show 5'),
    ],
)
def test_other_spellings_read_alike(change, tmp_path):
    log = read_log(written(tmp_path / "a.rcg", change(TEXT)))
    assert same_frames(log.frames, read_log(DATA / "text-v5.rcg.gz").frames)
    assert log.header.notes == []


@pytest.mark.parametrize("name", ["text-v5", "json-server19", "binary-v3", "binary-v2"])
@pytest.mark.parametrize("padding", [0, 3 << 20])
def test_a_log_that_breaks_off_gives_its_whole_frames(name, padding, tmp_path):
    whole = read_log(DATA / f"{name}.rcg.gz").frames
    log = read_log(written(tmp_path / "a.rcg", inflated(f"{name}.rcg.gz")[:-150] + bytes(padding)))
    assert same_frames(log.frames, whole[:-1])
    assert f"after cycle {whole.cycle[-2]}" in log.header.notes[0]


def test_a_gzip_stream_that_breaks_off_or_is_damaged(tmp_path):
    packed = MATCH.read_bytes()
    log = read_log(written(tmp_path / "cut.gz", packed[: len(packed) // 2]))
    assert len(log.frames) > 150
    assert same_frames(log.frames, read_log(MATCH).frames[: len(log.frames)])
    assert "truncated" in log.header.notes[0]
    with pytest.raises(LogError, match="gzip stream is damaged"):
        read_log(written(tmp_path / "bad.gz", packed[:-8] + bytes(8)))


@pytest.mark.parametrize(
    "damage", [b"(b) nan 0", b"(b) 1.2.3", b"(b) 0", b"(b) 0 0 0", b"(b) 1e99 0"]
)
def test_a_damaged_show_is_skipped_and_named(damage, tmp_path):
    log = read_log(
        written(tmp_path / "a.rcg", TEXT.replace(b"(show 5 ((b) 0 0", b"(show 5 (" + damage))
    )
    assert log.frames.cycle.tolist() == [1, 2, 3, 4, *range(6, 13)]
    assert log.header.notes == ["skipped 1 damaged record(s), the first after cycle 4"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<svg>", "not a game log"),
        (b"0,1\tRecv A_1: (init)", "command log"),
        (TEXT + TEXT, "second log"),
        (b"ULG5\n" + b"x" * (3 << 20), "line is longer"),
        (b"ULG5\n" + b"junk\n" * 2000, "unreadable records"),
        (gzip.compress(b"ULG5\n") + gzip.compress(b"\n" * (1 << 20)) * 100, "no usable record"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_log_is_refused_by_name(content, cause, tmp_path):
    with pytest.raises(LogError, match=rf"odd\.rcg: .*{cause}"):
        read_log(written(tmp_path / "odd.rcg", content))


def test_small_pieces_give_the_same_frames(monkeypatch):
    whole = [read_log(DATA / f"{name}.rcg.gz").frames for name in LAST_FRAMES]
    monkeypatch.setattr(source, "PIECE_BYTES", 701)
    assert all(
        same_frames(read_log(DATA / f"{name}.rcg.gz").frames, frames)
        for name, frames in zip(LAST_FRAMES, whole, strict=True)
    )


@settings(max_examples=400)
@given(st.sampled_from(sorted(LAST_FRAMES.keys() - {"match"})), st.randoms(use_true_random=False))
def test_no_damage_does_worse_than_a_clear_error(tmp_path, name, rng):
    content = bytearray(inflated(f"{name}.rcg.gz"))
    for _ in range(rng.randint(1, 12)):
        at = rng.randrange(len(content))
        content[at : at + rng.choice([0, 1, 1, 40])] = rng.choice(
            [b"", b"(", b")", b"\n", b"\0", b"9" * 30, b"-", b"e9", b'"', b"\xff"]
        )
    try:
        dataset = collect([written(tmp_path / "a.rcg", bytes(content))]).dataset
    except LogError as error:
        assert "a.rcg" in str(error)
    else:
        assert np.isfinite(dataset.states).all()


@needs_shared
def test_all_sample_logs_hold_as_many_frames_as_they_have_shows():
    paths = [*SHARED.glob("logs/formats/[tj]*.rcg.gz"), *SHARED.glob("logs/public/*/*.rcg.gz")]
    assert len(paths) > 30
    for path in paths:
        shows = len(
            re.findall(
                rb'(?m)^(\(show |\{"show"|\{"type":"show")', gzip.decompress(path.read_bytes())
            )
        )
        log = read_log(path)
        assert len(log.frames) == shows, path
        assert bool(log.header.notes) == (path.name == "incomplete.rcg.gz")
