import re

import pytest
from playwright.sync_api import expect

from tests.web import department
from tests.web.browsing import card, downloaded, pick, visit
from tests.web.learning_team import LearningTeam
from tests.web.serving import Server


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("department")) as server:
        yield server


@pytest.fixture(scope="module", autouse=True)
def count(service):
    return department.sync(service.state.parent, service.port)


class TestOnServe(LearningTeam):
    pass


def test_a_printed_project_names_all_who_lack_a_training_and_is_dated(page, service, count):
    team = count.where(Department=["Data Lake"])
    lacking = [one for one in count.unmet() if one[0] in team and one[2] != "Runs out soon"]
    visit(page, service, "projects", "Data Lake")
    requirement = page.locator(".requirement")
    expect(requirement.locator(".range")).to_have_text(f"1–5 of {len(lacking)}")
    page.emulate_media(media="print")
    expect(requirement.get_by_role("heading")).to_contain_text(f"{len(lacking)} lack Fire Safety")
    expect(requirement.locator("tbody tr:visible")).to_have_count(len(lacking))
    expect(page.locator(".stamp:visible")).to_contain_text(re.compile(r"as of .+ 20\d\d, .+ CES?T"))


def test_a_list_prints_alone_and_whole_with_its_filter(page, service, count):
    visit(page, service, "learners", audience="country=DE")
    page.evaluate("() => { window.print = () => {} }")
    page.get_by_role("button", name="Print").click()
    expect(page.locator(".printout")).to_contain_text("Where country is DE")
    page.emulate_media(media="print")
    expect(page.locator("tbody tr:visible")).to_have_count(len(count.where(Country=["DE"])))


def test_back_restores_the_filter_the_page_of_the_list_and_the_scroll(page, service):
    visit(page, service, "learners")
    page.get_by_label("Name, address or id").fill("osample")
    expect(page.locator(".empty")).to_contain_text("Nobody matches")
    page.get_by_label("Name, address or id").fill("o'sample")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".range")).to_contain_text("26–")
    page.get_by_role("button", name="Previous").click()
    page.get_by_role("button", name="Last").click()
    expect(page.locator(".range")).to_contain_text("26–")
    link = page.locator("tbody tr").last.get_by_role("link").first
    link.focus()
    page.wait_for_function("() => Object.values(sessionStorage).join().includes('scroll')")
    scroll = page.evaluate("() => scrollY")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("O’Sample")
    page.go_back()
    expect(page.get_by_label("Name, address or id")).to_have_value("o'sample")
    expect(page.locator(".range")).to_contain_text("26–")
    expect(link).to_be_focused()
    assert page.evaluate("() => scrollY") == scroll


def test_a_training_shows_its_versions(page, service):
    visit(page, service, "trainings", "FIRE-FR")
    rows = downloaded(page, card(page, "Versions"))
    assert [(row["Id"], row["Language"], row["Status"]) for row in rows] == [
        ("FIRE-1", "English", "Retired"),
        ("FIRE-2", "English", "On offer"),
        ("FIRE-FR", "French", "On offer"),
    ]


def test_who_should_take_a_training_leaves_out_those_who_have(page, service, count):
    visit(page, service, "trainings", "XL")
    prospects = card(page, "Who should take it")
    everyone = {own for own in count.people if (own, "XL") not in count.latest}
    expect(prospects).to_contain_text(f"the 100 likeliest of {len(everyone)}")
    pick(page, "Audience", "country de", "country: DE")
    expect(prospects).to_contain_text("This is everyone")
    listed = {row["Learner id"] for row in downloaded(page, prospects)}
    assert listed == everyone & count.where(Country=["DE"])
