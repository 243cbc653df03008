"""The Import, Impact and Needs attention pages on `serve`."""

from playwright.sync_api import expect

from tests.sample_events import completed, experiment
from tests.web import managing
from tests.web.browsing import card
from tests.web.managing import PEOPLE, REPORT, SLOW, go
from tests.web.serving import READ_TOKEN, Server
from trainrec_state import Engine


def test_from_an_empty_console_to_an_experiment(page, tmp_path):
    with Server(tmp_path) as server:
        managing.choose_exports(page, server.address, PEOPLE, REPORT)
        card(page, "report.csv").wait_for(timeout=SLOW)
        expect(card(page, "report.csv")).to_contain_text("No column is recognised as “Person's id”")
        expect(page.get_by_role("button", name="Apply")).to_have_count(0)
        for file, header, meaning in (
            ("report.csv", "Wer", "learner_id"),
            ("people.csv", "Badge", "learner_id"),
            ("people.csv", "Site", "attributes"),
        ):
            card(page, file).get_by_role("combobox", name=header).select_option(meaning)
        managing.apply_the_import(page, server.address)
        assert server.get("/api/learners/E1")["attributes"] == {"site": "Lyon"}

        # Next month's file has another name, the same headers, and too few rows.
        managing.drop_in(page, february=REPORT[:11])
        expect(page.locator(".stat .value")).to_have_text(["0", "0", "50", "0"], timeout=SLOW)
        expect(page.get_by_role("button", name="Apply")).to_be_disabled()
        go(page, "Impact")
        page.go_back()
        page.get_by_text("Row by row").click()
        expect(page.get_by_role("cell", name="Person <b>").first).to_be_visible()
        page.get_by_label("The files are complete").check()
        expect(page.get_by_role("button", name="Apply")).to_be_enabled()

        managing.mend_the_bad_row(page, server.address)
        managing.start_an_experiment(page)
        assert set(managing.arms(page, server.address)) == {("none", False), ("ranker", True)}
        managing.end_the_experiment(page)
        assert set(managing.arms(page, server.address)) == {(None, True)}

        old = experiment("old", {"none": 1, "ranker": 1}, 366, ends=394)
        server.post([old, completed("E3", "C", 380)])
        (_, result) = server.get("/api/impact")["experiments"]
        expect(card(page, "old").get_by_role("img")).to_have_accessible_name(result["sentence"])
        assert len(card(page, "old").locator(".trend").get_attribute("points").split()) == 3
    with Engine(server.state, read_only=True) as engine:  # The service was killed.
        (kept,) = engine.letters.read(engine.letters.ids())
    assert kept.letter.payload == '{"learner_id": "E2", "at'


def test_the_reading_token_is_offered_no_change(page, guarded):
    guarded.ask("POST", "/api/events", b"{broken")
    page.goto(f"{guarded.address}/#/attention")
    page.get_by_label("Token").fill(READ_TOKEN)
    page.keyboard.press("Enter")
    page.get_by_text("Show it").first.click()
    expect(page.get_by_role("button", name="Send again")).to_have_count(0)
    for section in ("Impact", "Rules"):
        go(page, section)
        expect(page.locator("main form")).to_have_count(0)
    go(page, "Import")
    expect(page.locator("main")).to_contain_text("This token only reads")
