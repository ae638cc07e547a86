import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logparse import Dataset, LogError, collect, read_log, read_messages
from logparse.formats import containers
from support import DATA, MATCH, inflated, written

LOG, RCL = inflated("odd.rcg.gz"), inflated("odd.rcl.gz")
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"
TWO_GAMES = {
    "day 1/b.Rcl": RCL,
    "readme.txt": b"finals",
    "__MACOSX/._a.rcg.gz": b"\0\5\26\7",
    "a.rcg.gz": MATCH.read_bytes(),
    "day 1/b.rcg": LOG,
    "a.rcl.gz": (DATA / "match.rcl.gz").read_bytes(),
}


def packed(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    mode = {".tar": "w", ".tgz": "w:gz"}.get(path.suffix, f"w:{path.suffix[1:]}")
    with tarfile.open(path, mode, **({"preset": 0} if mode == "w:xz" else {})) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


@pytest.fixture(scope="module")
def odd():
    return collect([DATA / "odd.rcg.gz"]).dataset


def assert_rows_with_rcl(found, *games):
    expected = Dataset.join(games)
    assert found.notes == []
    for name in ("cycle", "px", "power", "direction", "moment", "left_power"):
        assert np.array_equal(found.dataset[name], expected[name], equal_nan=True)


@pytest.mark.parametrize("suffix", ["zip", "tar", "tgz", "tar.bz2", "tar.xz"])
def test_an_archive_is_read_like_a_folder(suffix, match, odd, tmp_path):
    archive = packed(tmp_path / f"finals.{suffix}", TWO_GAMES)
    found = collect([tmp_path])
    assert_rows_with_rcl(found, match, odd)
    assert [game["game"][0] for game in found.dataset.games()] == ["a", "b"]
    assert os.listdir(tmp_path) == [archive.name]


@pytest.mark.parametrize("suffix", ["zip", "tgz"])
def test_a_member_is_named_like_a_file_in_a_folder(suffix, odd, tmp_path):
    archive = packed(tmp_path / f"finals.{suffix}", TWO_GAMES).rename(tmp_path / "no-suffix")
    assert_rows_with_rcl(collect([archive / "day 1"]), odd)
    assert len(read_log(archive / "a.rcg.gz").frames) == 420
    assert list(read_messages(archive / "day 1/b.Rcl")) == list(read_messages(DATA / "odd.rcl.gz"))
    with pytest.raises(LogError, match=r"holds 2 games; name one, as in .*no-suffix/a.rcg.gz"):
        read_log(archive)
    with pytest.raises(LogError, match="of this name in the archive"):
        collect([archive / "c.rcg"])


@pytest.mark.parametrize(
    ("suffix", "pack"), [("xz", lzma.compress), ("BZ2", bz2.compress), ("zip", None)]
)
def test_each_file_packed_on_its_own(suffix, pack, odd, tmp_path):
    for name, content in (("G.rcg", LOG), ("g.Rcl", RCL)):
        path = tmp_path / f"{name}.{suffix}"
        written(path, pack(content)) if pack else packed(path, {name: content})
    for inputs in ([tmp_path], tmp_path.iterdir()):
        assert_rows_with_rcl(found := collect(inputs), odd)
        assert set(found.dataset["game"]) == {"G"}
    assert len(read_log(tmp_path / f"G.rcg.{suffix}").frames) == LOG.count(b"(show")


def test_a_compressed_tar_is_inflated_twice_however_it_is_ordered(tmp_path, monkeypatch):
    members = {f"{n}.rcg": LOG for n in range(8)} | {f"{7 - n}.rcl": RCL for n in range(8)}
    archive, rewinds, rewind = packed(tmp_path / "a.tgz", members), [], gzip._GzipReader._rewind
    monkeypatch.setattr(gzip._GzipReader, "_rewind", lambda it: rewinds.append(rewind(it)))
    assert collect([archive]).files == 8
    assert len(rewinds) == 1


def test_links_are_followed_but_not_round(odd, tmp_path):
    for folder in ("logs", "elsewhere"):
        (tmp_path / folder).mkdir()
    written(tmp_path / "elsewhere/G.rcg", LOG)
    written(tmp_path / "elsewhere/G.Rcl", RCL)
    (tmp_path / "logs/more").symlink_to("../elsewhere")
    (tmp_path / "elsewhere/back").symlink_to("../logs")
    assert_rows_with_rcl(collect([tmp_path / "logs"]), odd)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"a.{end}", POINTER, "a Git LFS pointer") for end in ("rcg.gz", "zip", "tgz", "csv")),
        ("a.rcg.zst", b"\x28\xb5\x2f\xfd\0", "zstd"),
        ("a.7z", b"7z\xbc\xaf\x27\x1c\0", "a 7z archive"),
        ("a.rcg.gz", b"<!DOCTYPE html>", "a web page"),
        ("a.rcg.gz", gzip.compress(gzip.compress(LOG)), "compressed twice"),
        ("a.rcg.xz", lzma.compress(b"ULG5\n")[:30] + bytes(99), "the xz stream is damaged"),
        ("a.rcg.bz2", b"BZh9" + bytes(99), "the bzip2 stream is damaged"),
        ("a.zip", b"PK\3\4" + bytes(99), "the zip archive is damaged"),
        ("a.zip", {"notes.txt": b""}, "no game log"),
        ("a.zip", {"xl/workbook.xml": b""}, "Excel workbook"),
        ("a.tar", {"inner.zip": b""}, "an archive inside an archive"),
        ("a.tgz", {"b.rcg": POINTER}, r"a.tgz/b.rcg: this is a Git LFS pointer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named_alone_and_in_a_folder(name, content, cause, tmp_path):
    path = (packed if isinstance(content, dict) else written)(tmp_path / name, content)
    with pytest.raises(LogError, match=cause):
        collect([path])
    written(tmp_path / "good.rcg", LOG)
    found = collect([tmp_path])
    assert found.files == 1
    assert any(name in note and cause in note for note in found.notes)


def test_a_pointer_in_place_of_an_rcl_or_a_dataset(tmp_path):
    written(tmp_path / "a.rcl", POINTER)
    assert "Git LFS pointer" in collect([written(tmp_path / "a.rcg", LOG)]).notes[0]
    with pytest.raises(LogError, match="Git LFS pointer"):
        Dataset.load(written(tmp_path / "rows.npz", POINTER))


@pytest.mark.parametrize("suffix", ["tar", "tgz"])
def test_a_tar_that_breaks_off_gives_what_it_holds(suffix, odd, tmp_path):
    path = packed(tmp_path / f"a.{suffix}", {"b.rcg": LOG, "a.rcg": inflated("match.rcg.gz")})
    found = collect([written(path, path.read_bytes()[: path.stat().st_size * 3 // 4])])
    assert len(found.dataset.games()[0]) == len(odd)
    assert len(found.dataset.games()[1]) > 20
    assert "the archive breaks off at or after a.rcg" in found.notes[0]


def test_a_wrong_checksum_is_refused(tmp_path):
    path = packed(tmp_path / "a.tgz", {"b.rcg": LOG})
    with pytest.raises(LogError, match="tar archive is damaged"):
        collect([written(path, path.read_bytes()[:-8] + bytes(8))])


@pytest.mark.parametrize("suffix", ["zip", "tgz"])
@pytest.mark.parametrize(
    ("limits", "cause"),
    [({"MAX_MEMBERS": 1}, "1 files"), ({"FREE_BYTES": 0, "MAX_INFLATION": 2}, "2 times its size")],
)
def test_the_limits_of_an_archive(suffix, limits, cause, tmp_path, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(containers, name, value)
    with pytest.raises(LogError, match=f"limit of {cause}"):
        collect([packed(tmp_path / f"a.{suffix}", {"a.rcg": LOG, "b.rcg": LOG})])


@settings(max_examples=150)
@given(st.sampled_from(["zip", "tar", "tgz", "tar.xz"]), st.randoms(use_true_random=False))
def test_no_damage_to_an_archive_does_worse_than_a_clear_error(tmp_path, suffix, rng):
    members = {"b.rcl": RCL[:500], "b.rcg": b"ULG5\n(team 1 A B 0 0)\n"}
    path = packed(tmp_path / f"a.{suffix}", members)
    content = bytearray(path.read_bytes())
    at = rng.randrange(min(len(content), 2000))
    content[at : at + rng.choice([1, 1, 4, 9999])] = rng.choice([b"", b"\0", b"\xff", b"7777"])
    try:
        found = collect([written(path, bytes(content))])
    except LogError as error:
        assert path.name in str(error)
    else:
        assert found.files == 1


@pytest.mark.parametrize("suffix", ["npz", "csv"])
def test_a_latin_1_name_is_spelled_out(suffix, tmp_path):
    written(tmp_path / os.fsdecode(b"M\xfcnchen.rcg"), LOG)
    packed(tmp_path / "a.tar", {os.fsdecode(b"K\xf6ln.rcg.gz"): MATCH.read_bytes()})
    collect([tmp_path]).dataset.save(path := tmp_path / f"rows.{suffix}")
    assert set(Dataset.load(path)["game"]) == {r"M\xfcnchen", r"K\xf6ln"}
