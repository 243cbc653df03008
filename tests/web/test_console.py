import re
import subprocess

from playwright.sync_api import expect

from tests.sample_events import crowd
from tests.web.browsing import card, visit
from tests.web.company import MARKUP
from tests.web.serving import COMMAND, TOKEN, Server


def test_search_leads_to_a_learner_and_a_preview_of_their_move(page, company):
    visit(page, company)
    page.keyboard.type("/MOVE")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("mover")
    expect(card(page, "History")).to_contain_text("Moved from bank to shop")
    expect(card(page, "Timeline").locator(".spell")).to_have_text(["bank", "shop"])
    first = card(page, "Next trainings").locator("li").first
    expect(first).to_have_text("SafetyMandatoryYour project requires it")

    page.get_by_label("Project", exact=True).fill("bank")
    page.get_by_role("button", name="Preview").click()
    expect(first).to_contain_text("Ethics")
    page.get_by_role("button", name="Back to today").click()
    expect(first).to_contain_text("Safety")


def test_skills_are_drawn_with_their_uncertainty(page, company):
    visit(page, company, "learners", "shop1")
    skills = card(page, "Skills over time")
    expect(skills.locator(".band")).to_have_count(2)
    expect(skills).to_contain_text(re.compile(r"Likely \S+% to \S+% · 6 answers"))
    assert "NaN" not in page.content()


def test_a_small_team_is_shown_in_counts_and_a_crowd_in_percent(page, company):
    visit(page, company, "projects", "shop")
    expect(page.locator(".stat", has_text="Up to date")).to_contain_text("0 of 5")
    expect(card(page, "Mandatory training")).to_contain_text("shop0Ran out")
    page.get_by_role("link", name="Requêtes SQL").click()
    expect(card(page, "Taken after").locator("li").first).to_have_text(
        "データベース設計Data86% · 25"
    )


def test_the_console_asks_for_the_token_until_the_reader_signs_out(page, guarded):
    visit(page, guarded, "learners", "mover")
    expect(page.get_by_role("search")).to_be_hidden()
    for token in ("wrong", TOKEN):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_count(int(token != TOKEN))
    expect(page.locator("h1")).to_have_text("mover")
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("h1")).to_have_text("Sign in")
    assert TOKEN not in page.evaluate("() => JSON.stringify(sessionStorage)")


def test_a_search_after_the_token_has_changed_leads_to_the_sign_in(page, guarded):
    visit(page, guarded)
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("search")).to_be_visible()
    page.evaluate("() => sessionStorage.setItem('trainrec-token', 'the-one-from-before')")
    page.keyboard.type("/m")
    expect(page.get_by_role("alert")).to_contain_text("has been changed")
    expect(page.get_by_label("Token")).to_be_focused()


def test_an_empty_console_says_what_to_do_and_fills_by_itself(page, tmp_path):
    with Server(tmp_path) as server:
        visit(page, server)
        expect(card(page, "No learners yet")).to_contain_text("import it")
        server.ask("POST", "/api/events", [*crowd("L", 3, ["a"]), {"type": MARKUP}])
        expect(page.locator(".stat", has_text="People")).to_have_text("People3")
        expect(card(page, "Dead letters")).to_contain_text("POST /api/events:4")
        expect(card(page, "Live activity")).to_contain_text("3 events applied")


def test_a_completion_report_alone_gives_recommendations(page, tmp_path):
    rows = [f"00{n};{course};2024-05-1{day}" for n in range(4) for day, course in enumerate("AB")]
    report = tmp_path / "report.csv"
    report.write_text("\n".join(["Employee ID;Course;Completion Date", *rows, "009;A;2024-06-01"]))
    subprocess.run([*COMMAND, "run", report, "--state", tmp_path / "state"], check=True)
    with Server(tmp_path) as server:
        visit(page, server, "learners")
        page.get_by_role("link", name="009").click()
        expect(card(page, "Next trainings").get_by_role("link")).to_have_text(["B"])
        expect(card(page, "Skills over time")).to_contain_text("No skills measured yet")
