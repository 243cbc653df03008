"""Who the learners are: names, countries, languages, managers, and who has left."""

from random import Random
from typing import NamedTuple

from streams.simulation.organisation.history import History
from streams.simulation.organisation.lottery import Lottery
from streams.simulation.organisation.timeline import END, Timeline

_REPORTS_PER_MANAGER = 8
_LEAVES = 0.1


class Office(NamedTuple):
    country: str
    language: str
    names: list[str]


def _office(country: str, language: str, pattern: str, given_names: str) -> Office:
    return Office(country, language, [pattern.format(name) for name in given_names.split()])


# Each family name means "example" or "sample", so that nobody is taken for a real person.
_OFFICES = Lottery(
    [
        (_office("GB", "en-GB", "{} O'Sample", "Ada Ben Chloe Dev Erin Femi Grace Huw"), 30),
        (_office("IN", "en-IN", "{} उदाहरण", "प्रिया अर्जुन मीरा रोहन अनन्या विक्रम"), 25),
        (_office("FR", "fr", "{} Exemple", "Amélie Benoît Chloé François Inès Noël"), 16),
        (_office("DE", "de", "{} Beispiel", "Jürgen Käthe Lena Moritz Özlem Sören"), 12),
        (_office("JP", "ja", "見本 {}", "花子 太郎 さくら 健 美咲 翔"), 7),
        (_office("UA", "en", "{} Приклад", "Олена Тарас Ірина Богдан Марія Юрій"), 5),
        (_office("EG", "en", "{} مثال", "ليلى عمر نور يوسف سلمى كريم"), 5),
    ]
)


def learner_id(number: int) -> str:
    return f"L{number + 1:05d}"


def email(number: int) -> str:
    return f"{learner_id(number).lower()}@example.com"


def manager_id(number: int) -> str | None:
    return learner_id((number - 1) // _REPORTS_PER_MANAGER) if number else None


class People:
    def __init__(self, history: History, rng: Random) -> None:
        self._rng = rng
        self.offices: list[Office] = []
        self.names: list[str] = []
        self.hires = Timeline(2)  # at, learner
        self.leavings = Timeline(2)  # at, learner
        last_manager = (len(history.roles) - 2) // _REPORTS_PER_MANAGER
        for number, last_seen in enumerate(history.last_seen()):
            self.add()
            self.hires.add((history.hired[number], number))
            # Leaving after all else keeps each history whole. Managers stay.
            if number > max(last_manager, 0) and last_seen + 1 < END and rng.random() < _LEAVES:
                self.leavings.add((rng.randrange(last_seen + 1, END), number))

    def add(self) -> int:
        office = _OFFICES.draw(self._rng)
        self.offices.append(office)
        self.names.append(self._rng.choice(office.names))
        return len(self.names) - 1
