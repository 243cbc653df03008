"""Writes a simulated history as the files that an LMS would export."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from streams.simulation.organisation.catalog import LEVELS
from streams.simulation.organisation.history import Action, History
from streams.simulation.organisation.timeline import FIRST_DAY
from trainrec_state.errors import TrainrecError

_NAMES = ("trainings.csv", "allocations.csv", "completions.csv", "answers.csv", "events.jsonl")
_SITE = "https://learn.example.com/sample"


def prepare(out: Path) -> None:
    """Make the folder. Real exports have the same names, so only an earlier sample is replaced."""
    out.mkdir(parents=True, exist_ok=True)
    existing = [out / name for name in _NAMES if (out / name).exists()]
    catalog = out / _NAMES[0]
    if existing and not (catalog in existing and _SITE.encode() in catalog.read_bytes()):
        raise TrainrecError(
            f"{existing[0]} exists and is not part of an earlier sample: choose another folder"
        )


def write(history: History, out: Path) -> list[Path]:
    paths = trainings, allocations, completions, answers, events = [out / n for n in _NAMES]
    learner_ids = [f"L{number + 1:05d}" for number in range(len(history.roles))]
    training_ids = [training.id for training in history.company.catalog.trainings]
    projects, questions = history.company.projects, history.bank.questions
    _write_csv(
        trainings,
        "training_id,title,url,group,level,channel,duration_minutes,skills,prerequisites,"
        "valid_for_days",
        _training_rows(history),
    )
    _write_csv(
        allocations,
        "learner_id,project_id,started_at,role,ended_at",
        (
            (learner_ids[learner], projects[project].id, start, history.roles[learner], end)
            for start, end, learner, project in history.allocations
        ),
    )
    _write_csv(
        completions,
        "learner_id,training_id,completed_at",
        ((learner_ids[learner], training_ids[t], at) for at, learner, t in history.completions),
    )
    _write_csv(
        answers,
        "learner_id,question_id,score,skills,at",
        (
            (learner_ids[learner], questions[q].id, score / 100, questions[q].skill, at)
            for at, learner, q, score in history.answers
        ),
    )
    with events.open("wb") as file:
        for source in (_catalog_events(history), _actions(history, learner_ids, training_ids)):
            file.writelines(msgspec.json.encode(event) + b"\n" for event in source)
    return paths


def _write_csv(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header + "\n")
        csv.writer(file, lineterminator="\n").writerows(rows)


def _training_rows(history: History) -> Iterator[tuple[object, ...]]:
    for training in history.company.catalog.trainings:
        yield (
            training.id,
            training.title,
            f"{_SITE}/{training.id}",
            training.group.name,
            LEVELS[training.level],
            training.channel,
            training.minutes,
            "|".join(training.skills),
            training.prerequisite and training.prerequisite.id,
            training.valid_for_days,
        )


def _catalog_events(history: History) -> Iterator[dict[str, object]]:
    at = f"{FIRST_DAY}T00:00:00Z"
    for project in history.company.projects:
        yield {
            "type": "project.upserted",
            "at": at,
            "project_id": project.id,
            "groups": [group.name for group in project.groups],
            "mandatory": [training.id for training in project.mandatory],
        }
    for question in history.bank.questions:
        yield {
            "type": "question.upserted",
            "at": at,
            "question_id": question.id,
            "skills": [question.skill],
        }


def _actions(
    history: History, learner_ids: list[str], training_ids: list[str]
) -> Iterator[dict[str, object]]:
    for at, learner, action, training, seen in history.actions:
        common = {"at": at, "learner_id": learner_ids[learner]}
        target = {"training_id": training_ids[training]}
        if action == Action.VIEW:
            yield {"type": "resource.viewed", **common, **target, "fraction": seen / 100}
        elif action == Action.DISMISSAL:
            yield {"type": "training.dismissed", **common, **target}
        else:
            goal = history.goals[learner]
            aim = {"role": goal.role} if goal.role else {"skills": goal.skills}
            yield {"type": "goal.set", **common, **aim}
