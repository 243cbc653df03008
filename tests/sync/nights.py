"""Random nights of exports, and what the last one implies, worked out without the engine."""

from random import Random

from tests.sync.department import ALLOCATIONS, PEOPLE, REPORT, as_csv, day

LEARNERS = [f"L{number}" for number in range(12)]
TRAININGS = [f"t{number}" for number in range(5)]
UNITS, PROJECTS = ["Sales", "Audit", "Depot"], ["p0", "p1", "p2"]
YEARLY = 365


class Nights:
    """Dates are days from today. So few values are drawn that rows often come back as they were."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.tables = {
            name: {}
            for name in ("report", "people", "allocations", "trainings", "rules", "projects")
        }
        self.change(120)

    def change(self, rows=15):
        pick = self.random.choice
        for _ in range(rows):
            learner, start = pick(LEARNERS), pick([-800, -500, -90])
            report = (
                pick(["Completed"] * 4 + ["Failed", "In progress"]),
                pick([-700, -400, -200, -20]),
            )
            table, key, row = pick(
                [("report", (learner, pick(TRAININGS), pick([0, 0, 1])), report)] * 5
                + [
                    (
                        "people",
                        learner,
                        (pick([*UNITS, ""]), pick([-999, -900]), pick([None] * 3 + [-600, -5])),
                    )
                ]
                * 3
                + [
                    (
                        "allocations",
                        (learner, pick(PROJECTS)),
                        (start, pick([None, None, start + 60])),
                    )
                ]
                * 3
                + [
                    (
                        "trainings",
                        pick(TRAININGS),
                        (pick(["", YEARLY]), pick(["Active"] * 4 + ["Archived"])),
                    )
                ]
                + [("rules", pick("ab"), (pick(TRAININGS), pick(UNITS + PROJECTS)))]
                + [("projects", pick(UNITS + PROJECTS), pick(TRAININGS))]
            )
            if self.random.random() < 0.3:
                self.tables[table].pop(key, None)
            else:
                self.tables[table][key] = row

    def files(self):
        def date(days):
            return "" if days is None else day(days)

        def table(name, header, as_row, *fixed):
            rows = [*fixed, *(as_row(key, row) for key, row in self.tables[name].items())]
            return as_csv(header, self.random.sample(rows, len(rows)))

        return {
            # With its oldest row always there, the report speaks for the whole history.
            "report": table(
                "report",
                REPORT,
                lambda key, row: [*key[:2], row[0], date(row[1])],
                ["first", "t0", "Completed", day(-2000)],
            ),
            "people": table(
                "people", PEOPLE, lambda key, row: [key, "Some One", row[0], *map(date, row[1:])]
            ),
            "allocations": table(
                "allocations", ALLOCATIONS, lambda key, row: [*key, *map(date, row)]
            ),
            "trainings": table(
                "trainings", "training_id,valid_for_days,status", lambda key, row: [key, *row]
            ),
            "rules": table(
                "rules",
                "rule_id,effect,training_ids,audience",
                lambda key, row: [key, "require", row[0], f"project={row[1]}"],
            ),
            "projects": table("projects", "project_id,mandatory", lambda key, row: [key, row]),
        }

    def rows_of(self, learner, status):
        rows = self.tables["report"].items()
        return {(key[1], days) for key, (own, days) in rows if (key[0], own) == (learner, status)}

    def projects_of(self, learner):
        unit, _, left = self.tables["people"][learner]
        rows = self.tables["allocations"].items()
        held = {key[1] for key, (_, end) in rows if key[0] == learner and end is None}
        return set() if left else (held | {unit}) - {""}

    def obligations_of(self, learner):
        """Of the trainings that are listed and in use."""
        projects, trainings = self.projects_of(learner), self.tables["trainings"]
        required = {one for one, audience in self.tables["rules"].values() if audience in projects}
        required |= {one for project, one in self.tables["projects"].items() if project in projects}
        required &= {one for one, (_, status) in trainings.items() if status == "Active"}
        done = self.rows_of(learner, "Completed")
        return {
            one
            for one in required
            if not any(
                own == one and (not trainings[one][0] or days > -YEARLY) for own, days in done
            )
        }


class Expectation:
    """Remembers who and what was ever listed, since their absence says something too."""

    def __init__(self, nights):
        self.nights, self.people, self.trainings = nights, set(), set()

    def note(self):
        self.people |= self.nights.tables["people"].keys()
        self.trainings |= self.nights.tables["trainings"].keys()

    def check(self, department, *, exact_dates=True):
        self.note()
        nights, owed = self.nights, department.obligations()
        for learner in LEARNERS:
            if exact_dates:
                done = {(one, day(days)) for one, days in nights.rows_of(learner, "Completed")}
                assert department.completions(learner) == done
                assert department.started(learner) == {
                    one for one, _ in nights.rows_of(learner, "In progress")
                }
            own = {one for who, one in owed if who == learner and one in self.trainings}
            if learner in nights.tables["people"]:
                assert department.is_active(learner) == (
                    nights.tables["people"][learner][2] is None
                )
                assert department.projects(learner) == nights.projects_of(learner)
                assert own == nights.obligations_of(learner)
            elif learner in self.people:
                assert not (department.is_active(learner) or department.projects(learner) or own)
