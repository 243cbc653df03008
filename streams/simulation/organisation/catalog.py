"""The sample company's trainings: groups of series, each series on one skill."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from random import Random

import msgspec

from streams.simulation.organisation.lottery import Lottery

LEVELS = ("basic", "intermediate", "advanced")
COMPLIANCE = "Compliance"
# A series is a run of these parts: the level, and the ways to title it.
_PARTS = (
    (0, ("{} Fundamentals", "Introduction to {}", "{} Essentials", "Getting Started with {}")),
    (0, ("{}: Core Techniques", "{}: Basic Exercises")),
    (1, ("{} in Practice", "Intermediate {}")),
    (2, ("Advanced {}", "{} Deep Dive")),
    (2, ("Mastering {}", "{}: Expert Clinic")),
)
_MAIN_SERIES = ((0, 2, 3), (0, 1, 2, 3), (0, 2, 3, 4), (0, 1, 2, 3, 4))
_ANGLED_SERIES = ((0,), (2,), (0, 2), (2, 3), (0, 2, 3), (0, 1, 2))
_MINUTES = {
    "web": (30, 45, 60, 90, 120),
    "video": (20, 30, 45, 60),
    "virtual class": (120, 180, 240),
    "classroom": (240, 480),
}
_CHANNELS = Lottery(zip(_MINUTES, (60, 20, 12, 8), strict=True))
_NEEDS_PREVIOUS_PART = 0.55
_NEEDS_FOUNDATION = 0.1
_HAS_TWIN = 0.1
_SERIES_SKEW = 2.77


class Role(msgspec.Struct):
    share: float
    areas: list[str]


class _Subject(msgspec.Struct):
    area: str
    skills: list[str]


class Subjects(msgspec.Struct):
    compliance: list[str]
    angles: list[str]
    roles: dict[str, Role]
    groups: dict[str, _Subject]

    @classmethod
    def load(cls) -> "Subjects":
        return msgspec.toml.decode(Path(__file__).with_name("subjects.toml").read_bytes(), type=cls)


@dataclass(slots=True, eq=False)
class Group:
    name: str
    area: str
    skills: list[str]
    popularity: float
    # The first training of each series, by popularity.
    openers: "Lottery[Training]" = field(init=False)


@dataclass(slots=True, eq=False)
class Training:
    title: str
    group: Group
    level: int
    channel: str
    minutes: int
    skills: list[str]
    prerequisite: "Training | None" = None
    valid_for_days: int | None = None
    sequel: "Training | None" = None
    # The same content through another channel. A learner takes one of the two at most.
    twin: "Training | None" = None
    number: int = 0

    @property
    def id(self) -> str:
        return f"T{self.number + 1:04d}"


@dataclass(slots=True)
class Catalog:
    trainings: list[Training]
    groups: list[Group]  # Without the compliance group, which nobody studies by choice.
    compliance: list[Training]


def build_catalog(subjects: Subjects, size: int, group_count: int, rng: Random) -> Catalog:
    """Exactly `size` trainings in `group_count` groups, of which compliance is one."""
    groups = [
        Group(name, subject.area, subject.skills, popularity=(rank + 4) ** -1.5)
        for rank, (name, subject) in enumerate(list(subjects.groups.items())[: group_count - 1])
    ]
    compliance = _compliance(subjects.compliance[: max(2, group_count // 3)], rng)
    catalog = Catalog(list(compliance), groups, compliance)
    # Popular groups have more trainings, though not in proportion.
    shares = [group.popularity**0.5 for group in groups]
    for rank, group in enumerate(groups):
        quota = round((size - len(catalog.trainings)) * shares[rank] / sum(shares[rank:]))
        all_series = _fill_group(group, quota, subjects.angles, rng)
        openers = [series[0] for series in all_series]
        group.skills = group.skills[: len(openers)]
        group.openers = Lottery((t, (i + 3) ** -_SERIES_SKEW) for i, t in enumerate(openers))
        catalog.trainings += (training for series in all_series for training in series)
    # Ids say nothing of order or popularity, so that breaking ties by id gains a method nothing.
    rng.shuffle(catalog.trainings)
    for number, training in enumerate(catalog.trainings):
        training.number = number
    return catalog


def _compliance(titles: list[str], rng: Random) -> list[Training]:
    group = Group(COMPLIANCE, "", [COMPLIANCE], popularity=0)
    return [
        Training(title, group, 0, "web", 30, group.skills, valid_for_days=rng.choice((365, 730)))
        for title in titles
    ]


def _fill_group(group: Group, quota: int, angles: list[str], rng: Random) -> list[list[Training]]:
    all_series: list[list[Training]] = []
    topics = _topics(group, angles, rng)
    while quota:
        skill, topic = next(topics)
        parts = rng.choice(_MAIN_SERIES if topic == skill else _ANGLED_SERIES)[:quota]
        series = [_training(group, skill, topic, part, rng) for part in parts]
        if all_series and rng.random() < _NEEDS_FOUNDATION:
            series[0].prerequisite = all_series[0][0]
        _link(series, rng)
        if all_series:
            series += _twins(series, quota - len(series), rng)
        all_series.append(series)
        quota -= len(series)
    return all_series


def _topics(group: Group, angles: list[str], rng: Random) -> Iterator[tuple[str, str]]:
    yield from ((skill, skill) for skill in group.skills)
    angled = [(skill, angle.format(skill)) for skill in group.skills for angle in angles]
    rng.shuffle(angled)
    yield from angled


def _training(group: Group, skill: str, topic: str, part: int, rng: Random) -> Training:
    level, titles = _PARTS[part]
    channel = _CHANNELS.draw(rng)
    skills = [skill]
    builds_on = group.skills[: group.skills.index(skill)]
    if level and builds_on and rng.random() < 0.35:
        skills.append(rng.choice(builds_on))
    title = rng.choice(titles).format(topic)
    return Training(title, group, level, channel, rng.choice(_MINUTES[channel]), skills)


def _link(series: list[Training], rng: Random) -> None:
    for earlier, later in pairwise(series):
        earlier.sequel = later
        if later.level and rng.random() < _NEEDS_PREVIOUS_PART:
            later.prerequisite = earlier


def _twins(series: list[Training], room: int, rng: Random) -> list[Training]:
    # A prerequisite names one training, so one that is required cannot be replaced.
    required = {training.prerequisite for training in series}
    twins: list[Training] = []
    for original in series:
        if len(twins) < room and original not in required and rng.random() < _HAS_TWIN:
            channel = "web" if original.channel == "classroom" else "classroom"
            original.twin = replace(
                original,
                title=f"{original.title} ({channel.title()})",
                channel=channel,
                minutes=rng.choice(_MINUTES[channel]),
                twin=original,
            )
            twins.append(original.twin)
    return twins
