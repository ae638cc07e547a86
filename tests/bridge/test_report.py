"""The scouting report, in a real browser."""

import os

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from agent_bridge.report.page import write_report
from logparse import Dataset
from support import program

NAME = "</script><img src=x onerror=alert(1)>$script&amp;"


@pytest.fixture(scope="module")
def page(match, drill, tmp_path_factory):
    renamed = Dataset({**match.columns, "game": np.full(len(match), NAME)})
    write_report(
        Dataset.join([renamed, drill.take(slice(300))]),
        NAME,
        path := tmp_path_factory.mktemp("report") / "page.html",
    )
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
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        browser.get(path.as_uri())
        yield browser


def text(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector).text


def test_names_stay_text_and_nothing_is_loaded(page):
    assert text(page, "h1") == f"{NAME} on the ball"
    assert NAME in text(page, "#method")
    assert not page.find_elements(By.TAG_NAME, "img")
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert page.get_log("browser") == []


def test_every_row_is_scored_once(page, match):
    cells = page.find_elements(By.CSS_SELECTOR, "#confusion td:not(:first-child):not(:last-child)")
    assert sum(int(cell.text) for cell in cells) == len(match) + 300
    assert len(page.find_elements(By.CSS_SELECTOR, "#curve circle")) >= 2


def test_choosing_a_player_changes_the_maps(page):
    row = page.find_elements(By.CSS_SELECTOR, "#players tbody tr")[1]
    row.click()
    assert text(page, "#pitch-title").startswith(f"Number {row.text.split()[0]},")


def test_the_player_steps_through_cycles(page):
    longest = max(
        page.find_elements(By.CSS_SELECTOR, "#episode option"),
        key=lambda option: int(option.text.split("(")[-1].split()[0]),
    )
    longest.click()
    cycle = int(text(page, "#verdict").split()[1].rstrip(":"))
    page.find_element(By.ID, "next").click()
    assert text(page, "#verdict").startswith(f"Cycle {cycle + 1}: predicted")
    assert len(page.find_elements(By.CSS_SELECTOR, "#cases svg")) == 4
