"""What a learning team does in the console. `serve` and a Kafka worker both inherit these tests.

They need the fixtures `service` and `count`, of a service that has synced the department.
"""

import re

from playwright.sync_api import expect

from tests.web.browsing import card, downloaded, pick, stat, visit
from tests.web.department import FORMULA


def as_unmet(rows):
    (due,) = [title for title in rows[0] if title.startswith("Due")]
    assert due == "Due (Europe/Paris)"
    return sorted(
        (row["Learner id"], row["Training id"].partition("-")[0], row["Status"], row[due])
        for row in rows
    )


class LearningTeam:
    def test_the_figures_are_those_of_the_files(self, page, service, count):
        visit(page, service)
        expect(stat(page, "People")).to_have_text(str(len(count.people)))
        expect(stat(page, "Completions")).to_have_text(str(len(count.latest)))
        columns = card(page, "Completions").locator("rect title").all_text_contents()
        assert sum(int(one.split()[0]) for one in columns) == len(count.latest)

        visit(page, service, "compliance")
        unmet = list(count.unmet())
        overdue = {own for own, _, status, _ in unmet if status in ("Overdue", "Ran out")}
        lacking = {own for own, _, status, _ in unmet if status == "Not completed"} - overdue
        expect(stat(page, "Overdue")).to_have_text(f"{len(overdue)} people")
        expect(stat(page, "Still to do")).to_have_text(f"{len(lacking)} people")
        holding = len(count.people) - len(overdue) - len(lacking)
        expect(stat(page, "Up to date")).to_have_text(f"{holding} people")
        rows = downloaded(page, card(page, "Who lacks it"))
        assert as_unmet(rows) == sorted(unmet)
        assert f"'{FORMULA}" in {row["Name"] for row in rows}

    def test_compliance_is_filtered_and_paged_to_its_end(self, page, service, count):
        visit(page, service, "compliance")
        pick(page, "Audience", "ware", "project: Warehouse")
        pick(page, "Training", "incendie", "Fire Safety")
        chosen = count.where(Department=["Warehouse"])
        expected = sorted(one[0] for one in count.unmet() if one[0] in chosen and one[1] == "FIRE")
        listing, seen = card(page, "Who lacks it"), []
        for first in range(1, len(expected) + 1, 25):
            expect(listing.locator(".range")).to_have_text(
                f"{first}–{min(first + 24, len(expected))} of {len(expected)}"
            )
            seen += listing.locator(".under").all_text_contents()
            listing.get_by_role("button", name="Next").press("Enter")
        assert sorted(seen) == [f"p{own}@example.com" for own in expected]

    def test_a_person_is_found_by_name_with_their_dates_and_team(self, page, service, count):
        visit(page, service)
        page.keyboard.type("/echantillon, NOEL")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Noël Van Der Échantillon")
        expect(card(page, "Profile")).to_contain_text("p0000@example.com")
        expect(card(page, "History")).to_contain_text("1 Mar 2024 · completed")
        team = {row["Learner id"] for row in downloaded(page, card(page, "Team"))}
        assert team == count.where(**{"Manager ID": ["0000"]})
        page.get_by_role("link", name="See what is due").click()
        expect(page.locator("h1")).to_have_text("Compliance")
        rows = downloaded(page, card(page, "Who lacks it"))
        assert as_unmet(rows) == sorted(one for one in count.unmet() if one[0] in team)

    def test_a_rule_is_counted_before_it_is_saved_and_can_be_ended(self, page, service, count):
        reached = count.where(Department=["Data Lake"], Country=["FR", "BE"])
        lacking = [own for own in reached if (own, "XL") not in count.latest]
        visit(page, service, "rules")
        page.get_by_role("textbox", name="Name").fill("sheets")
        pick(page, "Trainings", "spread", "Spreadsheets")
        pick(page, "Audience", "lake", "project: Data Lake")
        page.get_by_role("combobox", name="Audience").fill("country=FR|BE")
        page.get_by_role("button", name="Save the rule").press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("typed but not picked")
        page.get_by_role("combobox", name="Audience").press("Enter")
        expect(page.locator(".preview")).to_contain_text(f"would reach {len(reached)} people")
        expect(page.locator(".preview")).to_contain_text(f"{len(reached) - len(lacking)} of them")
        page.get_by_role("button", name="Save the rule").click()
        saved = page.get_by_role("row", name="sheets")
        expect(saved).to_contain_text(re.compile(f"Require.*FR or BE.*{len(reached)}End"))

        saved.get_by_role("link", name="Spreadsheets").click()
        expect(page.get_by_role("link", name=f"{len(lacking)} lack it")).to_be_visible()
        page.go_back()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="End sheets").click()
        expect(saved).to_have_count(0)
        page.go_forward()
        expect(stat(page, "Required of")).to_have_text("0 people")
