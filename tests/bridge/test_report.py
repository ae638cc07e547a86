"""The scouting report, in a real browser."""

import os
import re

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from agent_bridge.report.page import write_report
from logparse import Dataset
from support import DATA, MATCH, program, written

NAME = "</script><img src=x onerror=alert(1)>$script&amp;"
LONG_SPELL = 70
RECORDING = DATA / "match-v1.recording"


@pytest.fixture(scope="module")
def rows(match, drill):
    """A match, and a game of one long spell in which the ball and he leave every map."""
    renamed = Dataset({**match.columns, "game": np.full(len(match), NAME)})
    long = drill.take(slice(LONG_SPELL)).columns | {
        "cycle": np.arange(LONG_SPELL, dtype=np.int32),
        "episode": np.zeros(LONG_SPELL, np.int32),
        "unum": np.ones(LONG_SPELL, np.int32),
        "px": (run := np.linspace(54, -54, LONG_SPELL, dtype=np.float32)),
        "bx": run + np.resize(np.float32([0.5, 4.5, -4.5]), LONG_SPELL),
    }
    long["by"] = long["py"]
    return Dataset.join([renamed, Dataset(long)])


@pytest.fixture(scope="module")
def report(rows, tmp_path_factory):
    write_report(rows, NAME, path := tmp_path_factory.mktemp("report") / "page.html")
    return path


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "disable-smooth-scrolling",
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as chromium:
        yield chromium


@pytest.fixture
def page(browser, report):
    browser.get("about:blank")
    browser.get(report.as_uri())
    resize(browser, 1400)
    yield browser
    assert browser.get_log("browser") == []


def resize(page, width):
    size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def find(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def each(page, selector, expression="e.textContent"):
    script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
    return page.execute_script(script, selector)


def number(text):
    return float(re.search(r"-?[\d,.]+", text)[0].replace(",", ""))


def length(title):
    return int(number(title.rsplit("(", 1)[1]))


def players(page):
    """The table, as a map from each heading to its cell for each row."""
    cells = "Object.fromEntries([...e.cells].map((c) => [c.dataset.label, c.textContent]))"
    return each(page, "#players tbody tr", cells)


def choices(page):
    """Choose each row of the table in turn."""
    for row, element in zip(players(page), each(page, "#players tbody tr", "e"), strict=True):
        page.execute_script("arguments[0].click()", element)
        yield row


def test_names_stay_text_and_nothing_is_loaded(page):
    assert find(page, "h1").text == f"{NAME} on the ball"
    assert NAME in find(page, "#method").text
    assert not page.find_elements(By.TAG_NAME, "img")
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_every_row_is_scored_once_and_all_errors_agree(page, rows):
    counts = np.reshape(
        [*map(number, each(page, "#confusion td :is(span, b:not([class]))"))], (3, 3)
    )
    error = f"{100 - 100 * counts.trace() / counts.sum():.1f}%"
    assert counts.sum() == len(rows)
    assert players(page)[0]["Error"].split()[0] == each(page, "#curve title")[-1] == error
    assert f"wrongly in {error}" in find(page, "#trust-lead").text


def test_tab_visits_every_control_in_order(page):
    stops = "a, button, select, input"
    expected = [e for e in each(page, stops, "e.checkVisibility() && e") if e]
    page.execute_script("window.seen = []; addEventListener('focusin', (e) => seen.push(e.target))")
    ActionChains(page).send_keys(Keys.TAB * len(expected)).perform()
    assert page.execute_script("return seen") == expected
    assert find(page, "#players tbody tr:last-child button") in expected[:-1]


def test_the_table_takes_enter_and_leaves_other_keys_alone(page):
    page.execute_script(
        "window.kept = []; addEventListener('keydown', (e) => kept.push(!e.defaultPrevented))"
    )
    button = find(page, "#players tbody tr:last-child button")
    button.send_keys(Keys.ENTER, Keys.PAGE_DOWN, Keys.CONTROL, "f")
    assert set(each(page, ".who")) <= {button.text, f"{button.text}, a thin sample"}
    assert page.execute_script("return kept") == [True] * 4


def test_the_maps_hold_all_that_the_table_counts(page):
    for row in choices(page):
        for cells in ("#pitch [data-cycles]", "#body-maps [data-cycles]"):
            assert sum(each(page, cells, "Number(e.dataset.cycles)")) == number(row["Cycles"])
        assert len(each(page, "#shot-map .mark")) == number(row["Shots"])
        losses = sum(map(number, each(page, "#causes td:last-child")))
        assert len(each(page, "#loss-map .mark")) == losses
        if row["Player"] == "Whole team":
            assert losses > 0 and number(row["Passes"]) > 0
        else:
            assert len(each(page, "#pass-map .mark")) == number(row["Passes"])
        words = " ".join(each(page, "main"))
        assert not re.search(
            r"-0(\.0+)?(?![\d.])|(?<![\d,.])1 (cycles|spells|passes)|NaN|undefined", words
        )


@pytest.mark.parametrize("width", [360, 960, 1400])
def test_nothing_is_clipped_or_out_of_sight(page, width):
    resize(page, width)
    outside = """(e.scrollWidth > e.clientWidth + 1 && e.localName !== 'select'
        || e.getBoundingClientRect().right > e.parentElement.getBoundingClientRect().right + 1)
        && e.outerHTML.slice(0, 200)"""
    for _ in choices(page):
        assert not any(each(page, "table, th, td, svg, select, input, section, nav", outside))
        assert each(page, "html", "e.scrollWidth - e.clientWidth") == [0]
    assert all(each(page, "#players td", "e.checkVisibility()"))


def test_sorting_puts_thin_samples_last(page):
    heading = page.find_element(By.XPATH, "//th/button[.='Error']")
    for direction in (1, -1):
        heading.click()
        team, *rest = players(page)
        keys = [("thin" in row["Player"], direction * number(row["Error"])) for row in rest]
        assert team["Player"] == "Whole team" and keys == sorted(keys)
    assert all(re.fullmatch(r"[\d.]+% [\d.]+.[\d.]+%", row["Error"]) for row in rest)
    assert "Number 1 thin sample" in [row["Player"] for row in rest]


def test_spells_are_whole_and_none_is_tiny(page):
    lengths = [length(text) for text in each(page, "#episode option")]
    assert min(lengths) >= 10 and lengths[0] >= LONG_SPELL
    assert int(find(page, "#step").get_attribute("max")) + 1 == lengths[0]


def open_a_loss(page):
    index = next(k for k, text in enumerate(each(page, "#episode option")) if ", lost:" in text)
    (episodes := Select(find(page, "#episode"))).select_by_index(index)
    return episodes.first_selected_option.text


def test_a_spell_shows_everybody_and_runs_to_its_end(page):
    title = open_a_loss(page)
    first = int(re.search(r"cycle (\d+) \(", title)[1])
    find(page, "#next").click()
    assert find(page, "#verdict").text.startswith(f"Cycle {first + 1}: predicted")
    assert len(each(page, "#overview .shirt")) == 22
    assert len(each(page, "#cases svg")) == 4
    assert each(page, "#scene .scenario") and each(page, "#scene .real")
    assert "lets the ball go" in find(page, "#release").text
    assert each(page, "#scene .advice") and "chance of winning" in find(page, "#advice").text
    find(page, "#step").send_keys(Keys.END)
    assert find(page, "#verdict").text == f"Cycle {first + length(title) - 1}: lost"


@pytest.mark.parametrize("control", ["#next", "#back"])
def test_stepping_pauses(page, control):
    find(page, "#play").click()
    assert find(page, "#play").text == "Pause"
    find(page, control).click()
    assert find(page, "#play").text == "Play"


def test_after_the_browsers_back_the_list_names_the_scene(page, tmp_path):
    title, verdict = open_a_loss(page), find(page, "#verdict").text
    page.get(written(tmp_path / "other.html", "<p>Elsewhere").as_uri())
    page.back()
    assert Select(find(page, "#episode")).first_selected_option.text == title
    assert find(page, "#verdict").text == verdict


def test_rows_without_sequels_give_the_rest_and_say_why(page, tmp_path):
    write_report(Dataset.load(DATA / "v1" / "dataset.npz"), "Old", tmp_path / "old.html")
    page.get((tmp_path / "old.html").as_uri())
    assert find(page, "#no-sequels").is_displayed() and not find(page, "#passes").is_displayed()
    assert "too small" in find(page, "#findings-note").text
    assert "only one game" in find(page, "#method").text


def test_a_recording_shows_what_our_sidecar_saw_and_said(page, cli, tmp_path):
    cli("report", MATCH, RECORDING, "--team", "HeliosBase", "-o", tmp_path / "ours.html")
    page.get((tmp_path / "ours.html").as_uri())
    assert each(page, "#sidecar-scores td")[:4] == ["match-v1", "40", "1", "39"]
    Select(find(page, "#episode")).select_by_index(
        next(k for k, text in enumerate(each(page, "#episode option")) if "cycle 30 " in text)
    )
    assert find(page, "#verdict").text.startswith("Cycle 30: predicted turn")
    assert each(page, "#scene .sight")
    Select(find(page, "#source")).select_by_visible_text("The report\u2019s model")
    assert not each(page, "#scene .sight")


def test_recordings_that_do_not_fit_are_refused(cli, tmp_path):
    output = ("-o", tmp_path / "page.html")
    assert "log too" in cli("report", RECORDING, "--team", "A", *output, code=1)
    assert "shows the dribblers" in cli(
        "report", MATCH, RECORDING, "--team", "CyrusBase", *output, code=1
    )
