"""The trainings and questions that both populations share. Only `catalog` is public knowledge."""

from dataclasses import dataclass
from random import Random

from trainrec_state.events import Event, QuestionUpserted, TrainingUpserted
from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.fact import DAY, to_datetime, to_fact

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

    def events(self) -> list[Event]:
        at = to_datetime(START)
        trainings = [
            TrainingUpserted(
                at=at,
                training_id=course.id,
                title=f"{course.skills[0]}, {LEVELS[course.stage - 1]}, {course.id}",
                group=track,
                level=LEVELS[course.stage - 1],
                duration_minutes=course.minutes,
                skills=list(course.skills),
                prerequisites=list(course.prerequisites),
            )
            for track, courses in self.offered.items()
            for course in courses
        ]
        questions = [
            QuestionUpserted(at=at, question_id=question, skills=[skill])
            for skill, own in self.questions.items()
            for question in own
        ]
        return [*trainings, *questions]

    def catalog(self) -> Catalog:
        catalog = Catalog()
        catalog.upsert(map(to_fact, self.events()))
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
