import json
import shutil
import zipfile
from argparse import Namespace

import pytest

from agent_bridge.cli.inputs import check_output
from agent_bridge.errors import DribblecastError, import_extra, install_hint
from logparse import Dataset, LogError, collect
from support import DATA, MATCH, PACKAGE, written


def test_every_named_team_is_taken(match):
    both = collect([MATCH], team=["CyrusBase", "HeliosBase"]).dataset
    assert len(both) == len(match) > len(collect([MATCH], team=("CyrusBase",)).dataset) > 0
    with pytest.raises(LogError, match="no team 'Cyrus'"):
        collect([MATCH], team=["HeliosBase", "Cyrus"])


def test_a_team_of_a_later_file_is_not_missed_for_the_limit():
    found = collect([MATCH, DATA / "odd.rcg.gz"], team=["CyrusBase", "Odd_Team-2_1"], limit=5)
    assert found.dataset["team"].tolist() == ["CyrusBase"] * 5


def test_an_input_without_frames_is_not_blamed_on_the_ball(cli, tmp_path):
    Dataset().save(tmp_path / "rows.csv")
    for path in (written(tmp_path / "a.rcg", "ULG5\n(team 1 A B 0 0)\n"), tmp_path / "rows.csv"):
        assert "(it holds no frames" in cli("dataset", path, "-o", tmp_path / "a.npz", code=1)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    (tmp_path / "views").mkdir()
    for name in ("my.toml", "views/a.csv", "logs/a.Rcl.xz", "logs/rows.csv"):
        written(tmp_path / name, "# kept")
    shutil.copy(MATCH, "logs/a.rcg.gz")
    shutil.copy(DATA / "v1/cases.npz", "cases.png")
    shutil.copy(DATA / "v1/paper.npz", "in.model")
    shutil.copy(DATA / "v1/profile.npz", "profile.npz")
    shutil.copy(DATA / "match-v1.recording", "logs/a.recording")
    with zipfile.ZipFile("packed.npz", "w") as archive:
        archive.write(MATCH, "a.rcg.gz")
    (tmp_path / "link.npz").symlink_to("logs/a.rcg.gz")
    return tmp_path


@pytest.mark.parametrize(
    "words",
    [
        "train logs --config my.toml -o my.toml",
        "train logs -o logs/a.Rcl.xz",
        "merge profile.npz --model in.model -o in.model",
        "train logs -o logs/a.recording",
        "merge profile.npz -o ./profile.npz",
        "dataset packed.npz -o packed.npz",
        "dataset packed.npz/a.rcg.gz -o packed.npz",
        "dataset logs -o link.npz",
        "report logs/rows.csv --team A -o logs/../logs/rows.csv",
        "cases show cases.png logs --at 1 -o cases.png",
    ],
)
def test_no_command_overwrites_what_it_reads(words, folder, cli):
    before = (output := folder / words.split()[-1]).read_bytes()
    assert "would be overwritten" in cli(*words.split(), code=1)
    assert output.read_bytes() == before


def test_a_views_file_and_the_shipped_model_are_kept_but_an_old_output_is_not(folder, cli):
    for output in (folder / "views/a.csv", PACKAGE / "data/shipped.npz"):
        with pytest.raises(DribblecastError, match="would be overwritten"):
            check_output(Namespace(output=output, views=[folder / "views"], model="shipped"))
    cli("dataset", "logs", "-o", "logs/rows.csv")
    assert len(Dataset.load("logs/rows.csv"))


def test_inspect_lists_a_folder(folder, cli):
    written(folder / "broken.npz", "PK\3\4")
    listed = json.loads(cli("inspect", ".", "--json"))
    assert {entry["file"]: entry["kind"] for entry in listed} == {
        "cases.png": "cases", "in.model": "model", "profile.npz": "profile",
        "logs/a.rcg.gz": "log", "packed.npz/a.rcg.gz": "log", "logs/a.recording": "recording",
    }  # fmt: skip
    assert "| logs/a.rcg.gz | text v6 | HeliosBase, CyrusBase |" in cli("inspect", "logs")
    assert json.loads(cli("inspect", "packed.npz", "--json"))["frames"] == 420
    assert "no log, dataset, model" in cli("inspect", "views", code=1)


def test_an_install_hint_names_the_library():
    assert install_hint("sklearn.ensemble").endswith(" -m pip install scikit-learn")
    with pytest.raises(DribblecastError, match=r"pip install not_installed$"):
        import_extra("not_installed.anywhere", "plot")


def test_a_repeated_option_is_never_dropped(cli, match, tmp_path, capsys):
    words = ("dataset", MATCH, "-o", tmp_path / "rows.npz")
    cli(*words, "--team", "CyrusBase", "--team", "HeliosBase")
    assert len(Dataset.load(tmp_path / "rows.npz")) == len(match)
    for repeated in (
        (*words, "--side", "l", "--side", "r"),
        (*words, "-o", tmp_path / "other.npz"),
        ("merge", "a", "-o", "b", "--model", "c", "--model", "d"),
        ("cases", "query", "a", "b", "--cycle", 1, "--cycle", 2),
    ):
        with pytest.raises(SystemExit):
            cli(*repeated)
        assert "given more than once" in capsys.readouterr().err
