"""Writes the exports of an HR system and an LMS, one folder a night."""

from collections.abc import Iterator
from pathlib import Path

from streams.simulation.organisation.organisation import Organisation
from streams.simulation.organisation.people import email, learner_id, manager_id
from streams.simulation.organisation.records import Records
from streams.simulation.organisation.rules import RULES_BEGIN
from streams.simulation.organisation.tables import (
    CATALOG,
    check_replaceable,
    write_catalog,
    write_csv,
)
from trainrec_state.audience import format_audience

_NAMES = (CATALOG, "people.csv", "completions.csv", "projects.csv", "rules.csv")


def prepare(out: Path, nights: int) -> list[Path]:
    """Clear away an earlier run, whose later nights would not follow from the new ones."""
    earlier = sorted(path for path in out.glob("night-[0-9][0-9][0-9]") if path.is_dir())
    for folder in earlier:
        check_replaceable(folder, _NAMES)
    for folder in earlier:
        for name in reversed(_NAMES):
            (folder / name).unlink(missing_ok=True)
        if not any(folder.iterdir()):
            folder.rmdir()
    out.mkdir(parents=True, exist_ok=True)
    return [out / f"night-{number:03}" for number in range(1, nights + 1)]


def write(organisation: Organisation, records: Records, folder: Path) -> None:
    _, people, completions, projects, rules = (folder / name for name in _NAMES)
    folder.mkdir(exist_ok=True)
    write_catalog(folder, records.editions.values())
    write_csv(
        people,
        "Employee ID,Full Name,Work Email,Preferred Language,Manager ID,Country,Project,"
        "Job Title,Hire Date,Termination Date,Employee Status",
        _people_rows(organisation, records),
    )
    learner_ids = [learner_id(number) for number in range(len(records.employees))]
    write_csv(
        completions,
        "User ID,Training ID,Status,Date Started,Completion Date",
        (
            (learner_ids[e.learner], e.training_id, e.status, e.started_at, e.completed_at)
            for e in records.enrolments
            if e.listed
        ),
    )
    write_csv(
        projects,
        "project_id,groups,mandatory",
        (
            (p.id, "|".join(group.name for group in p.groups), "|".join(t.id for t in p.mandatory))
            for p in organisation.history.company.projects
        ),
    )
    write_csv(
        rules,
        "rule_id,effect,training_ids,audience,starts_at,due_at,due_days,renew_days",
        _rule_rows(organisation),
    )


def _people_rows(organisation: Organisation, records: Records) -> Iterator[tuple[object, ...]]:
    people = organisation.people
    for number, employee in enumerate(records.employees):
        if employee.listed:
            yield (
                learner_id(number),
                people.names[number],
                email(number),
                people.offices[number].language,
                manager_id(number),
                people.offices[number].country,
                employee.project_id,
                employee.role,
                employee.hired_on,
                employee.left_on,
                "Terminated" if employee.left_on else "Active",
            )


def _rule_rows(organisation: Organisation) -> Iterator[tuple[object, ...]]:
    for rule in organisation.rules:
        yield (
            rule.rule_id,
            rule.effect,
            "|".join(rule.training_ids),
            format_audience(rule.audience),
            RULES_BEGIN,
            rule.due_at,
            rule.due_days,
            rule.renew_days,
        )
