"""Data and timing that once made a page say something untrue."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.sample_events import (
    answered,
    completed,
    crowd,
    event,
    history,
    joined,
    profile,
    project,
    training,
)
from tests.web.browsing import card, downloaded, stat, visit
from tests.web.serving import Server

EVENTS = [
    training("old", retired=True),
    training("pipes", title="Pipelines"),
    project("Data Lake", mandatory=["pipes"]),
    project("slow", mandatory=["first"]),
    project("sloppy", mandatory=["old", "pipez"]),
    joined("sam", "sloppy", 0),
    *[answered("sam", f"q{n}", 1, 100) for n in range(2)],
    answered("sam", "q9", 0, 300),
    *history("sam", [f"filler{n}" for n in range(20)], 150),
    event("training.started", 200, learner_id="sam", training_id="pipes"),
    *[completed(f"fan{n}", "first", 70 * n - 700) for n in range(18)],
    *[completed(f"fan{n}", f"then{n}", 70 * n - 699) for n in range(16)],
    *[profile(f"many{n:04}", name=f"Crowd {n:04}") for n in range(1030)],
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("corners"), EVENTS) as server:
        yield server


def test_a_retired_requirement_is_not_chased_and_a_mistyped_one_is_marked(page, server):
    visit(page, server, "projects", "sloppy")
    retired, mistyped = page.locator(".requirement").all()
    expect(retired).to_have_text("oldRetiredNobody is asked for it")
    expect(mistyped).to_contain_text("pipezNot in the catalogue")


def test_a_trainings_charts_add_up_to_its_completions(page, server):
    visit(page, server, "trainings", "first")
    expect(stat(page, "Completed by")).to_have_text("18 people")
    columns = card(page, "Completions").locator("rect title").all_text_contents()
    after = card(page, "Taken after")
    for figures in (columns, after.locator(".figure").all_text_contents()):
        assert sum(int(one.split()[0]) for one in figures) == 18
    expect(after).to_contain_text(re.compile("8 other trainings.*1–8 of 16"))
    expect(card(page, "Can be replaced by")).to_contain_text(re.compile("needs 20 .* has 18"))


def test_a_failure_is_in_the_history_and_what_was_begun_has_its_card(page, server):
    visit(page, server, "learners", "sam")
    expect(card(page, "History").locator("li").first).to_have_text(
        "1 answer27 Oct 2024 · 1 of 1 failed"
    )
    expect(card(page, "History")).to_contain_text("Pipelines19 Jul 2024 · started")
    expect(card(page, "Started")).to_contain_text("Pipelines19 Jul 2024Dormant")


def test_a_what_if_is_of_the_one_project_that_was_asked_for(page, server):
    def preview(typed):
        page.get_by_label("Project", exact=True).fill(typed)
        page.get_by_role("button", name="Preview").click()

    visit(page, server, "learners", "sam")
    preview("  nowhere ")
    expect(card(page, "What if")).to_contain_text("There is no project “nowhere”")
    held = []
    page.route("**/what-if?project_id=slow", lambda route: held.append(route))
    preview("slow")
    preview(" data lake ")
    expect(card(page, "Next trainings")).to_contain_text(re.compile("If on Data Lake.*Pipelines"))
    with page.expect_response("**/what-if?project_id=slow"):
        held[0].continue_()
    preview("data lake")
    expect(page.locator("main")).not_to_contain_text("If on slow")
    preview("   ")
    expect(card(page, "What if")).to_contain_text("Type the name of a project")


def test_a_list_of_more_than_a_block_pages_and_downloads_whole_and_names_its_cut(page, server):
    visit(page, server, "learners", q="crowd")
    page.emulate_media(media="print")
    expect(page.locator(".notice")).to_contain_text("only 1–1,000 of 1,030")
    page.emulate_media(media="screen")
    page.get_by_role("button", name="Last").click()
    expect(page.locator(".range")).to_have_text("1,026–1,030 of 1,030")
    expect(page.locator("tbody tr").last).to_contain_text("Crowd 1029")
    assert len({row["Learner id"] for row in downloaded(page, page)}) == 1030


def test_what_is_open_stays_so_on_a_busy_overview_and_a_stop_shows(page, server):
    visit(page, server)
    weeks = card(page, "Completions")
    weeks.get_by_text("Show as a table").click()
    weeks.get_by_role("button", name="Next").click()
    total = int(stat(page, "Completions").text_content())
    server.post(crowd("busy", 3, ["first"]))
    expect(weeks).to_contain_text(f"{total + 3} first completions")
    expect(weeks.locator(".range:visible")).to_contain_text("11–20")
    expect(weeks.get_by_role("button", name="Next")).to_be_focused()

    server.stop(signal.SIGKILL)
    expect(page.locator("#status")).to_contain_text(re.compile(r"is down.* from .* GMT-[45]"))
    expect(stat(page, "Completions")).to_have_text(str(total + 3))
