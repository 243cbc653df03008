"""What a learning manager does on the pages that change things, for `serve` and for workers."""

import json

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.web.browsing import card

# Each comparison starts a process, and a first import fits the model.
SLOW = 120_000
PEOPLE = ["Badge,Full name,Work email,Site,Salary"]
PEOPLE += [f"E{n},Person <b>{n}</b>,e{n}@example.com,Lyon,51234" for n in range(40)]
REPORT = ["Wer,Course name,Completion date"]
REPORT += [
    f"E{n},{name},2025-01-1{at}" for n in range(40) for at, name in enumerate("AB"[: 1 + n % 2])
]
BAD_ROW = "E0,B,yesterday"


def go(page, section):
    page.get_by_role("navigation").get_by_role("link", name=section).click()
    expect(page.locator("h1")).to_have_text(section)


def check_access(page):
    assert not [one["id"] for one in Axe().run(page).response["violations"]]


def drop_in(page, **tables):
    files = [
        {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": "\n".join(lines).encode()}
        for name, lines in tables.items()
    ]
    page.locator("input[type=file]").set_input_files(files)


def choose_exports(page, address, people, report):
    page.goto(address)
    expect(page.locator("h1")).to_have_text("Import")
    drop_in(page, people=people, report=[*report, BAD_ROW])


def apply_the_import(page, address):
    added = len(PEOPLE) + len(REPORT) - 2
    expect(page.locator(".stat .value")).to_have_text([str(added), "0", "0", "1"], timeout=SLOW)
    expect(page.locator("progress")).to_have_count(0, timeout=SLOW)
    assert page.request.get(f"{address}/api/learners/E1").status == 404
    check_access(page)
    page.get_by_role("button", name="Apply").click()
    expect(card(page, "What changed")).to_contain_text(f"Imported: {added} added", timeout=SLOW)
    person = page.request.get(f"{address}/api/learners/E1").json()
    assert (person["name"], person["completions"]) == ("Person <b>1</b>", 2)


def mend_the_bad_row(page, address):
    page.goto(f"{address}/#/attention")
    letter = page.locator(".letters > li", has_text="'yesterday' is not a date")
    letter.get_by_text("Mend it").click()
    letter.get_by_role("button", name="Send again").click()
    expect(letter.get_by_role("alert")).to_contain_text("At: ")
    text = letter.get_by_role("textbox")
    mended = json.dumps(json.loads(text.input_value()) | {"at": "2025-02-01T00:00:00Z"})
    text.fill(mended)
    page.request.post(
        f"{address}/api/events",
        data=b'{"learner_id": "E2", "at',
        headers={"Content-Type": "application/json"},
    )
    expect(page.locator(".letters > li")).to_have_count(2)
    expect(text).to_have_value(mended)
    check_access(page)
    letter.get_by_role("button", name="Send again").click()
    expect(page.locator(".letters > li")).to_have_count(1)
    assert page.request.get(f"{address}/api/learners/E0").json()["completions"] == 2


def start_an_experiment(page, learners=40):
    go(page, "Impact")
    page.get_by_role("textbox", name="Name").fill("spring")
    page.get_by_role("button", name="Start the experiment").click()
    expect(card(page, "spring Running").locator(".verdict")).to_contain_text("Too early to tell")
    sizes = card(page, "spring").locator("td[data-title=Learners]").all_inner_texts()
    assert sum(map(int, sizes)) == learners
    check_access(page)


def end_the_experiment(page):
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="End it now").click()
    expect(card(page, "spring Ended")).to_be_visible()


def arms(page, address):
    """Of a few learners, with whether each is offered anything."""
    found = (
        page.request.get(f"{address}/api/learners/E{n}/next-trainings").json()
        for n in range(4, 20, 2)
    )
    return [(one.get("arm", {}).get("method"), bool(one["trainings"])) for one in found]
