"""A department's exports, and what they add up to by a count that shares no code with trainrec."""

import csv
import subprocess
from datetime import date, timedelta
from random import Random

from tests.web.serving import COMMAND

TODAY = date.today()
FORMULA = '=HYPERLINK("http://127.0.0.1/";"Zed")'
GIVEN = ["Amélie", "Søren", "Özlem", "Łukasz", "Jean-Luc", "Ada"]
FAMILY = ["Exemple", "Beispiel", "O’Sample", "Przykład"]
TRAININGS = [
    ["training_id", "title", "course_id", "language", "valid_for_days", "retired"],
    ["FIRE-1", "Fire Safety v1", "FIRE", "en", "365", "yes"],
    ["FIRE-2", "Fire Safety v2", "FIRE", "en", "365", ""],
    ["FIRE-FR", "Sécurité incendie", "FIRE", "fr", "365", ""],
    ["LIFT", "Forklift", "", "", "", ""],
    ["XL", "Spreadsheets", "", "", "", ""],
]
RULES = [
    ["rule_id", "effect", "training_ids", "audience", "due_at"],
    ["fire", "require", "FIRE-2", "", "2099-03-31"],
    ["lift", "require", "LIFT", "project=Warehouse; country=FR|BE", "2020-01-01"],
]


def write_exports(folder, size=160):
    random = Random(0)
    people = [["Employee ID", "Name", "Email", "Department", "Manager ID", "Country", "Left At"]]
    report = [["Employee ID", "Course ID", "Completion Date"]]
    for number in range(size):
        own, name = f"{number:04}", f"{random.choice(GIVEN)} {random.choice(FAMILY)}"
        name = {0: "Noël Van Der Échantillon", 7: FORMULA}.get(number, name)
        place = [random.choice(["Warehouse", "Data Lake"]), f"{number // 12:04}" if number else ""]
        left = TODAY - timedelta(3) if number % 40 == 39 else ""
        people.append(
            [own, name, f"p{own}@example.com", *place, random.choice(["FR", "BE", "DE"]), left]
        )
        for training in random.sample([row[0] for row in TRAININGS[1:]], random.randrange(3)):
            # None is within days of running out, or of its renewal.
            report.append([own, training, TODAY - timedelta(random.choice([20, 350, 400, 900]))])
    report.append(["0000", "XL", "2024-03-01"])
    tables = {"people": people, "report": report, "trainings": TRAININGS, "rules": RULES}
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    return [folder / f"{name}.csv" for name in tables]


def sync(folder, port):
    options = ["--url", f"http://127.0.0.1:{port}", "--attribute", "Country"]
    files = write_exports(folder)
    subprocess.run([*COMMAND, "sync", *files, *options, "--timezone", "Europe/Paris"], check=True)
    return Count(folder)


class Count:
    def __init__(self, folder):
        def read(name):
            with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as file:
                return list(csv.DictReader(file))

        self.people = {row["Employee ID"]: row for row in read("people") if not row["Left At"]}
        self.latest = {}
        for row in sorted(read("report"), key=lambda row: row["Completion Date"]):
            course = row["Course ID"].partition("-")[0]
            self.latest[row["Employee ID"], course] = date.fromisoformat(row["Completion Date"])

    def where(self, **allowed):
        return {
            own
            for own, row in self.people.items()
            if all(row[column] in values for column, values in allowed.items())
        }

    def unmet(self):
        """A learner's id, a course, the status and the due date."""
        for own in self.people:
            if (own, "FIRE") not in self.latest:
                yield own, "FIRE", "Not completed", "2099-03-31"
            elif (end := self.latest[own, "FIRE"] + timedelta(365)) < TODAY + timedelta(30):
                yield own, "FIRE", "Ran out" if end < TODAY else "Runs out soon", str(end)
        for own in self.where(Department=["Warehouse"], Country=["FR", "BE"]):
            if (own, "LIFT") not in self.latest:
                yield own, "LIFT", "Overdue", "2020-01-01"
