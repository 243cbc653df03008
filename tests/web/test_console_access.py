"""Every page by axe's rules, on a phone with large text, and by keyboard."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.web.browsing import card, visit
from tests.web.company import MARKUP, ODD_LEARNER, ODD_TRAINING

PAGES = [
    (),
    ("learners",),
    ("learners", "shop1"),
    ("learners", ODD_LEARNER),
    ("learners", MARKUP),
    ("projects",),
    ("projects", "shop"),
    ("projects", MARKUP),
    ("trainings",),
    ("trainings", ODD_TRAINING),
    ("compliance",),
    ("rules",),
    ("impact",),
    ("import",),
    ("attention",),
]
VIOLATIONS = """async () => (await axe.run({resultTypes: ['violations']})).violations
  .map((one) => `${one.id}: ${one.nodes[0].html}`)"""
# The first of what reaches past the screen, or is cut off by its own box with no ellipsis.
CLIPPED = """() => [...document.querySelectorAll('body *')].find((one) => {
  const exempt = 'svg, .unseen, #skip, #search label span, .names bdi, .spell bdi';
  if (!one.checkVisibility() || one.closest(exempt)) return false;
  const style = getComputedStyle(one);
  const hides = style.overflowX !== 'visible' && style.textOverflow !== 'ellipsis';
  return one.getBoundingClientRect().right > innerWidth + 1
    || (hides && one.scrollWidth > one.clientWidth + 1);
})?.outerHTML.slice(0, 200)"""


def violations(page):
    if not page.evaluate("() => 'axe' in window"):
        page.evaluate(Axe().axe_script)
    return page.evaluate(VIOLATIONS)


def test_every_page_is_accessible_keeps_markup_as_text_and_fits_a_phone(page, company):
    def resize(width, text):
        page.set_viewport_size({"width": width, "height": 740})
        page.evaluate("(size) => { document.documentElement.style.fontSize = size }", text)

    for parts in PAGES:
        resize(1280, "100%")
        visit(page, company, *parts)
        page.locator("details").evaluate_all("(all) => all.forEach((one) => one.open = true)")
        assert violations(page) == [], parts
        expect(page.locator("main img, [href^=javascript]")).to_have_count(0)
        if {MARKUP, ODD_LEARNER, ODD_TRAINING} & set(parts):
            expect(page.locator("main")).to_contain_text(MARKUP)
        resize(360, "200%")
        assert page.evaluate(CLIPPED) is None, parts
    page.evaluate("() => document.querySelector('main').append(document.createElement('input'))")
    assert violations(page) == ["label: <input>"]


def test_the_dark_colours_the_suggestions_and_the_sign_in_are_accessible(page, company, guarded):
    page.emulate_media(color_scheme="dark")
    visit(page, company, "learners", "shop0")
    page.keyboard.type("/o")
    expect(page.get_by_role("option", name="All 31 people")).to_be_visible()
    assert violations(page) == []
    visit(page, guarded)
    assert violations(page) == []


def test_a_list_is_paged_and_followed_by_keyboard_alone(page, company):
    def tab_to(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("() => document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    visit(page, company)
    tab_to("People")
    expect(page.locator("h1")).to_have_text("People")
    expect(page.locator("main")).to_be_focused()
    tab_to("Last")
    expect(page.locator(".range")).to_have_text("26–31 of 31")
    expect(page.get_by_role("button", name="Last")).to_be_focused()
    tab_to("Skip to the page")
    tab_to("shop0")
    expect(card(page, "Due")).to_contain_text("SafetyRan out")
