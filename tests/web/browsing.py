"""Chromium, and short ways to read the console."""

import csv
import shutil
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """While it is open, `asyncio.run` cannot be called on this thread."""
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails a test whose page throws, breaks the content policy or asks another host.

    Its reader is west of Greenwich, where a date that was taken for a time is a day early.
    """
    page, problems = browser.new_page(timezone_id="America/New_York"), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
    page.on("request", lambda one: "//127.0.0.1:" not in one.url and problems.append(one.url))
    yield page
    page.close()
    assert not problems


def visit(page, server, *parts, **filters):
    path = "/".join(quote(part, safe="") for part in parts)
    address = f"http://127.0.0.1:{server.port}/#/{path}?{urlencode(filters, True)}".rstrip("?")
    # Within one document, the old page would stand for a moment and pass for the new.
    page.evaluate("() => document.querySelector('main')?.replaceChildren()")
    page.reload() if page.url == address else page.goto(address)
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def stat(page, label):
    return page.locator(".stat", has=page.get_by_text(label, exact=True)).locator(".value")


def pick(page, label, typed, option):
    page.get_by_role("combobox", name=label).fill(typed)
    page.get_by_role("option", name=option).first.click()


def downloaded(page, place):
    with page.expect_download() as download:
        place.get_by_role("button", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
