"""The trainings and questions that both populations share. Only `catalog` is public knowledge."""

from dataclasses import dataclass
from random import Random

import msgspec

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.details import Question, Training
from trainrec_state.facts.fact import DAY, Fact, Kind

START = 20_000 * DAY
LEVELS = ("basic", "intermediate", "advanced")
# Within a track, the skills that each skill builds on.
_BUILDS_ON = ((), (0,), (0,), (1, 2))
_TRAININGS_PER_LEVEL = 4
_QUESTIONS_PER_SKILL = 15


@dataclass(frozen=True)
class Course:
    id: str
    skills: tuple[str, ...]
    stage: int
    minutes: int
    prerequisites: tuple[str, ...]
    # Hidden: how well it teaches, around 1, and how much it draws people whatever it teaches.
    quality: float
    appeal: float


class Curriculum:
    """Tracks of four skills. Each skill has twelve trainings, at three levels."""

    def __init__(self, seed: int, tracks: int = 4) -> None:
        random = Random(f"curriculum {seed}")
        self.tracks = {
            f"track-{track}": tuple(f"skill-{track}-{place}" for place in range(len(_BUILDS_ON)))
            for track in range(tracks)
        }
        self.builds_on = {
            skill: tuple(skills[place] for place in earlier)
            for skills in self.tracks.values()
            for skill, earlier in zip(skills, _BUILDS_ON, strict=True)
        }
        # Ids are shuffled, so that neither their order nor a tie-break gives anything away.
        numbers = iter(random.sample(range(10**6), len(self.builds_on) * 100))
        self.questions = {
            skill: [f"Q{next(numbers):06}" for _ in range(_QUESTIONS_PER_SKILL)]
            for skill in self.builds_on
        }
        self.courses: dict[str, Course] = {}
        self.offered: dict[str, list[Course]] = {track: [] for track in self.tracks}
        for track, skills in self.tracks.items():
            for skill in skills:
                for stage in sorted((1, 2, 3) * _TRAININGS_PER_LEVEL):
                    course = self._course(f"T{next(numbers):06}", track, skill, stage, random)
                    self.courses[course.id] = course
                    self.offered[track].append(course)

    def facts(self) -> list[Fact]:
        records: list[tuple[Kind, str, Training | Question]] = []
        for track, courses in self.offered.items():
            for course in courses:
                level = LEVELS[course.stage - 1]
                training = Training(
                    title=f"{course.skills[0]}, {level}",
                    group=track,
                    level=level,
                    duration_minutes=course.minutes,
                    skills=course.skills,
                    prerequisites=course.prerequisites,
                )
                records.append((Kind.TRAINING, course.id, training))
        for skill, questions in self.questions.items():
            records += [(Kind.QUESTION, question, Question((skill,))) for question in questions]
        return [
            Fact(START, kind, name, details=msgspec.json.encode(record).decode())
            for kind, name, record in records
        ]

    def catalog(self) -> Catalog:
        catalog = Catalog()
        catalog.upsert(self.facts())
        return catalog

    def _course(self, name: str, track: str, skill: str, stage: int, random: Random) -> Course:
        others = [other for other in self.tracks[track] if other != skill]
        skills = (skill, random.choice(others)) if random.random() < 0.25 else (skill,)
        earlier = [
            course.id
            for course in self.offered[track]
            if (course.skills[0] == skill and course.stage == stage - 1)
            or (course.skills[0] in self.builds_on[skill] and course.stage == stage == 1)
        ]
        prerequisites = (random.choice(earlier),) if earlier and random.random() < 0.3 else ()
        minutes = random.choice((20, 30, 45, 60, 90, 120))
        quality = random.lognormvariate(-0.1, 0.45) * (minutes / 50) ** 0.2
        appeal = random.lognormvariate(0, 0.6)
        return Course(name, skills, stage, minutes, prerequisites, quality, appeal)
