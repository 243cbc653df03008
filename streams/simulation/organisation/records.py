"""What the HR system and the LMS hold, and how that changes from one night to the next."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random

from streams.simulation.organisation.lottery import Lottery
from streams.simulation.organisation.organisation import Organisation
from streams.simulation.organisation.timeline import DAY_AFTER

COMPLETED, FAILED, IN_PROGRESS = "Completed", "Failed", "In Progress"
_TRIES = 20
_PURGED = 0.3  # Of leavers and archived trainings, the share whose row simply goes.

# It returns whether it found something to change.
_Change = Callable[[], bool]


@dataclass(slots=True)
class Employee:
    project_id: str
    role: str
    hired_on: str
    left_on: str = ""
    listed: bool = True


@dataclass(slots=True, eq=False)
class Enrolment:
    learner: int
    training_id: str
    completed_at: str
    status: str = COMPLETED
    started_at: str = ""
    listed: bool = True


class Records:
    def __init__(self, organisation: Organisation, rng: Random) -> None:
        self._organisation, self._rng = organisation, rng
        history, people = organisation.history, organisation.people
        self._company = history.company
        self.today = DAY_AFTER
        self.employees = [Employee("", role, "") for role in history.roles]
        for start, _, learner, project in history.allocations:
            employee = self.employees[learner]
            employee.hired_on = employee.hired_on or start[:10]
            employee.project_id = self._company.projects[project].id
        self._leavers = []
        for at, learner in people.leavings:
            self.employees[learner].left_on = at[:10]
            self._leavers.append(self.employees[learner])
        self.enrolments: list[Enrolment] = []
        self._courses: list[list[int]] = [[] for _ in self.employees]
        for at, learner, course in history.completions:
            self._enrol(learner, course, at)
        self._undone: list[Enrolment] = []
        self._under_way: list[Enrolment] = []
        self.editions = {edition.id: edition for edition in organisation.editions}
        self._archive_past_sessions()

    def pass_a_day(self, share: float) -> None:
        """Change about this share of each table's rows."""
        self.today += timedelta(1)
        self._archive_past_sessions()
        self._change(share * len(self.editions), {self._archive: 1})
        self._change(
            share * len(self.employees),
            {self._move: 40, self._hire: 20, self._leave: 28, self._come_back: 12},
        )
        self._change(
            share * len(self.enrolments),
            {
                self._complete: 45,
                self._start: 10,
                self._finish: 7,
                self._fail: 10,
                self._redate: 10,
                self._remove: 10,
                self._restore: 8,
            },
        )

    def _change(self, rows: float, weights: dict[_Change, int]) -> None:
        changes = Lottery(weights.items())
        for _ in range(int(rows + self._rng.random())):
            for _ in range(_TRIES):
                if changes.draw(self._rng)():
                    break

    def _archive_past_sessions(self) -> None:
        for edition in self.editions.values():
            if edition.available_until and edition.available_until[:10] <= str(self.today):
                self.editions[edition.id] = edition._replace(retired=True)

    def _archive(self) -> bool:
        edition = self._rng.choice(list(self.editions.values()))
        if edition.retired or edition.course.valid_for_days:
            return False
        if self._rng.random() < _PURGED:
            del self.editions[edition.id]
        else:
            self.editions[edition.id] = edition._replace(retired=True)
        return True

    def _move(self) -> bool:
        employee, project_id = self._rng.choice(self.employees), self._any_project()
        if employee.left_on or employee.project_id == project_id:
            return False
        employee.project_id = project_id
        return True

    def _hire(self) -> bool:
        self._organisation.people.add()
        role = self._company.roles.draw(self._rng)
        self.employees.append(Employee(self._any_project(), role, str(self.today)))
        self._courses.append([])
        return True

    def _leave(self) -> bool:
        employee = self._rng.choice(self.employees)
        if employee.left_on or employee.hired_on == str(self.today):
            return False
        employee.left_on, employee.listed = str(self.today), self._rng.random() >= _PURGED
        self._leavers.append(employee)
        return True

    def _come_back(self) -> bool:
        gone = [n for n, one in enumerate(self._leavers) if one.left_on < str(self.today)]
        if not gone:
            return False
        employee = self._leavers.pop(self._rng.choice(gone))
        employee.hired_on, employee.left_on, employee.listed = str(self.today), "", True
        employee.project_id = self._any_project()
        return True

    def _complete(self) -> bool:
        return self._enrol_someone() is not None

    def _start(self) -> bool:
        if enrolment := self._enrol_someone():
            enrolment.status, enrolment.started_at = IN_PROGRESS, enrolment.completed_at
            enrolment.completed_at = ""
            self._under_way.append(enrolment)
        return enrolment is not None

    def _finish(self) -> bool:
        if not self._under_way or self._under_way[0].started_at > str(self.today):
            return False
        enrolment = self._under_way.pop(0)
        if self.employees[enrolment.learner].left_on:
            return False
        enrolment.status, enrolment.completed_at = COMPLETED, self._some_time_today()
        return True

    def _fail(self) -> bool:
        if enrolment := self._any_completion():
            enrolment.status = FAILED
            self._undone.append(enrolment)
        return enrolment is not None

    def _remove(self) -> bool:
        if enrolment := self._any_completion():
            enrolment.listed = False
            self._undone.append(enrolment)
        return enrolment is not None

    def _restore(self) -> bool:
        if not self._undone:
            return False
        enrolment = self._undone.pop(self._rng.randrange(len(self._undone)))
        enrolment.status, enrolment.listed = COMPLETED, True
        return True

    def _redate(self) -> bool:
        if not (enrolment := self._any_completion()):
            return False
        earlier = datetime.fromisoformat(enrolment.completed_at)
        earlier -= timedelta(self._rng.choice((1, 7, 30, 365)))
        at = f"{earlier:%Y-%m-%dT%H:%M:%SZ}"
        if at <= max(self.enrolments[0].completed_at, enrolment.started_at):
            return False
        enrolment.completed_at = at
        return True

    def _any_completion(self) -> Enrolment | None:
        """Never the oldest, which a sync would take to have fallen out of the report's period."""
        enrolment = self.enrolments[self._rng.randrange(1, len(self.enrolments))]
        return enrolment if enrolment.listed and enrolment.status == COMPLETED else None

    def _enrol_someone(self) -> Enrolment | None:
        rng = self._rng
        learner = rng.randrange(len(self.employees))
        taken = self._courses[learner]
        sequel = self._company.catalog.trainings[taken[-1]].sequel if taken else None
        course = sequel or self._company.popular_groups.draw(rng).openers.draw(rng)
        while course.prerequisite and course.prerequisite.number not in taken:
            course = course.prerequisite
        at = self._some_time_today()
        edition = self.editions.get(self._organisation.edition_taken(learner, course.number, at))
        is_open = edition and not edition.retired
        if self.employees[learner].left_on or course.number in taken or not is_open:
            return None
        return self._enrol(learner, course.number, at)

    def _enrol(self, learner: int, course: int, at: str) -> Enrolment:
        training_id = self._organisation.edition_taken(learner, course, at)
        self.enrolments.append(Enrolment(learner, training_id, at))
        self._courses[learner].append(course)
        return self.enrolments[-1]

    def _any_project(self) -> str:
        return self._company.any_project.draw(self._rng).id

    def _some_time_today(self) -> str:
        rng = self._rng
        return f"{self.today}T{rng.randrange(8, 18):02}:{rng.randrange(60):02}:00Z"
