"""The kinds of table, and what LMSs and HR systems call their columns."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class TableKind:
    name: str
    required: tuple[str, ...]
    headers: Mapping[str, str]
    """Each field's usual headers, best first. Its own name beats them, unless it is among them."""


_EMAILS = (
    "email, email address, work email, business email, primary work email, email work, "
    "user email, learner email, employee email, mail, courriel, adresse de courriel, "
    "adresse e-mail, e-mail-adresse"
)
# An id beats a name.
_LEARNERS = (
    "user id, employee id, employee number, student id, person id, staff id, worker id, "
    "employee no, staff number, personnel number, person id external, users sys id, matricule, "
    f"personalnummer, username, login, {_EMAILS}, unique user id, user unique id, learner, user, "
    "employee"
)
TITLES = (
    "training title, training name, course title, course name, course full name, content name, "
    "content title, learning object title, item title, entity title, learning content, "
    "lp/certification/course, course, training, cours, formation, kurs"
)
_TRAININGS = (
    "course id, course code, training code, course short name, course id number, content id, "
    "training object id, learning object id, item id, entity id, course number"
)
SESSIONS = "session id, class id, offering id"
_PERSON = {
    "name": "full name, learner name, employee name, user full name, display name, student name, "
    "preferred name, legal name, worker, learner, employee, user, user name, last name first name",
    "first_name": "given name, user first name, legal first name, forename, prénom, vorname",
    "last_name": "surname, family name, user last name, legal last name, nom, nachname",
    "email": _EMAILS,
}
COMPLETION_DATES = (
    "completion date, completed date, date completed, completed on, transcript completed date, "
    "transcript completion date, course completion date, course completed date, "
    "date of completion, time completed, completion time, completion timestamp, finished at, "
    "date and time completed, completion moment, course complete, course completed, "
    "date d'achèvement, abschlussdatum, completed"
)
_PROJECTS = "project code, project, project name"
_STARTS = "start date, started on, started, start, from"
_LANGUAGES = "lang, locale, language code, langue, sprache"

COMPLETIONS = TableKind(
    "completions",
    ("learner_id", "training_id", "completed_at"),
    {
        "learner_id": _LEARNERS,
        "training_id": f"{_TRAININGS}, {TITLES}",
        "completed_at": f"{COMPLETION_DATES}, at, date, timestamp",
        # Beside "Transcript Status", a bare "Status" is the account's.
        "status": "transcript status, completion status, completion status id, course status, "
        "training status, course enrollment status, enrollment status, enrolment status, status, "
        "completed, complete, is completed, course completed, course complete, finished, "
        "completion, state, statut",
        "result": "success status, pass/fail, passed, outcome, grade",
        "attendance": "attendance status, attended",
        "percent_completed": "percent complete, completion percentage, progress, progress percent, "
        "course progress, course progress percent, completion percent, fraction, completion",
        "started_at": "date started, started date, time started, started on, start date, started, "
        "first access date, course first access date",
        "enrolled_at": "enrollment date, enrolment date, date enrolled, enrolled on, "
        "time enrolled, registration date, transcript registration date",
        "module": "module name, module title, module id, lesson, lesson name, lesson title, "
        "sco title, training material title, activity name",
        "event_id": "",
        "title": f"{TITLES}, title",
        **_PERSON,
    },
)
ANSWERS = TableKind(
    "answers",
    ("learner_id", "question_id", "score", "at"),
    {
        "learner_id": _LEARNERS,
        "question_id": "question",
        "score": "score percent",
        "at": "answered at, answered on, timestamp, date, time",
        "max_score": "maximum score, out of, points possible",
        "skills": "skill",
        "passed": "",
        "event_id": "",
    },
)
ALLOCATIONS = TableKind(
    "allocations",
    ("learner_id", "project_id", "started_at"),
    {
        "learner_id": _LEARNERS,
        "project_id": _PROJECTS,
        "started_at": _STARTS,
        "role": "project role",
        "ended_at": "end date, ended on, ended, end, until, to",
        **_PERSON,
    },
)
PEOPLE = TableKind(
    "people",
    ("learner_id",),
    {
        "learner_id": _LEARNERS.replace(" username,", " username, id,"),
        **_PERSON,
        "language": f"preferred language, user language, default locale, {_LANGUAGES}",
        "manager_id": "manager employee id, manager user id, supervisor id, supervisor eid, "
        "line manager id, manager email, supervisor email, manager, line manager, supervisor, "
        "reports to, reporting to",
        "project_id": _PROJECTS,
        "department": "department name, dept, department id, department code, org unit, "
        "supervisory organization, team, branch name, département, abteilung",
        "nudges": "",
        "role": "job title, job role, position, position title, job profile, business title, job",
        "started_at": "last hire date, most recent hire date, hire date, hired at, hired on, "
        "hired, date of hire, date hired, employment start date, joining date, date of joining, "
        f"{_STARTS}, original hire date",
        "left_at": "termination date, leaving date, leave date, left on, date left, exit date, "
        "last day of work, last working day, separation date, employment end date, end date, left",
        "status": "employee status, worker status, user status, account status, active status, "
        "employment status, active, is active, currently active, terminated, inactive, "
        "deactivated, suspended, statut",
    },
)
TRAININGS = TableKind(
    "trainings",
    ("training_id",),
    {
        "training_id": f"{SESSIONS}, {_TRAININGS}, product id, asset id, id, code, short name, "
        f"{TITLES}",
        "title": f"{TITLES}, full name, name",
        "description": "course description, training description, item description, summary",
        "url": "link, course url",
        "group": "technology group, category, course category",
        "level": "difficulty",
        "channel": "",
        "language": f"course language, training language, content language, {_LANGUAGES}",
        "duration_minutes": "duration min, duration mins, duration in minutes, minutes, duration, "
        "course duration, duration hours, duration in hours, training hours, hours, "
        "duration seconds, duration in seconds",
        "skills": "skill",
        "prerequisites": "prerequisite",
        "valid_for_days": "validity days",
        "course_id": "",
        "available_from": "available on, availability start",
        "available_until": "available to, availability end, session end date, end date",
        "retired": "archived, is archived, status, course status, training status, item status, "
        "state, active, is active, training active, published, inactive, visible",
    },
)
RULES = TableKind(
    "rules",
    ("rule_id", "effect", "training_ids"),
    {
        "rule_id": "rule, rule name, id",
        "effect": "",
        "training_ids": f"trainings, training id, course ids, courses, {_TRAININGS}, {TITLES}",
        "audience": "target audience, applies to, who",
        "starts_at": _STARTS,
        "ends_at": "end date, ends on, ends, end, until, to",
        "due_at": "due date, due on, due, deadline",
        "due_days": "due in days, days to complete",
        "renew_days": "renewal days",
    },
)
PROJECTS = TableKind(
    "projects",
    ("project_id",),
    {"project_id": _PROJECTS, "groups": "", "mandatory": "mandatory trainings"},
)
KINDS = (COMPLETIONS, ANSWERS, ALLOCATIONS, TRAININGS, PEOPLE, RULES, PROJECTS)
FIELDS = tuple(dict.fromkeys(field for kind in KINDS for field in kind.headers))
TIME_FIELDS = frozenset(field for field in FIELDS if field.endswith("_at")) | {
    "at",
    "available_from",
    "available_until",
}
