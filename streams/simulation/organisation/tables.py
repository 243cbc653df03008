"""What the sample's files and its nightly exports share."""

import csv
from collections.abc import Iterable
from pathlib import Path

from streams.simulation.organisation.catalog import LEVELS
from streams.simulation.organisation.editions import Edition
from trainrec_state.errors import TrainrecError

CATALOG = "trainings.csv"
_SITE = "https://learn.example.com/sample"


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Real exports have the same names, so only an earlier sample is replaced."""
    existing = [folder / name for name in names if (folder / name).exists()]
    catalog = folder / CATALOG
    if existing and not (catalog in existing and _SITE.encode() in catalog.read_bytes()):
        raise TrainrecError(
            f"{existing[0]} exists and is not part of an earlier sample: choose another folder"
        )


def write_csv(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header + "\n")
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_catalog(folder: Path, editions: Iterable[Edition]) -> None:
    write_csv(
        folder / CATALOG,
        "training_id,title,url,group,level,channel,duration_minutes,skills,prerequisites,"
        "valid_for_days,course_id,language,available_from,available_until,status",
        map(_catalog_row, editions),
    )


def _catalog_row(edition: Edition) -> tuple[object, ...]:
    course = edition.course
    return (
        edition.id,
        edition.title,
        f"{_SITE}/{edition.id}",
        course.group.name,
        LEVELS[course.level],
        course.channel,
        course.minutes,
        "|".join(course.skills),
        course.prerequisite and course.prerequisite.id,
        course.valid_for_days,
        course.id,
        edition.language,
        edition.available_from,
        edition.available_until,
        "Archived" if edition.retired else "Active",
    )
