"""Which courses teach a skill, however little the catalogue says."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.spelling import caseless
from trainrec_state.facts.tagging import Matcher, words_of
from trainrec_state.models.ability.items import taught_skills

_CACHED_SKILLS = 1 << 14


class Teaching:
    """Valid for one revision of the catalogue."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._listed: dict[str, list[str]] = {}
        self.skills_of_group: dict[str, Counter[str]] = defaultdict(Counter)
        for course, training in catalog.trainings.items():
            for skill in taught_skills(catalog, course):
                self._listed.setdefault(skill, []).append(course)
                if not training.retired:
                    self.skills_of_group[training.group][skill] += 1
        self.courses = lru_cache(_CACHED_SKILLS)(self._courses)
        self.is_taught = lru_cache(_CACHED_SKILLS)(self._is_taught)

    def skills(self, course: str, aims: Iterable[str]) -> set[str]:
        """What a course teaches by the catalogue's word, and which of these it teaches at all."""
        served = (skill for skill in aims if course in self.courses(skill))
        return {*taught_skills(self.catalog, course), *served}

    def skill_named_in(self, text: str) -> str:
        """The skill that a text such as a job title names, or else the group that it suggests."""
        return self._find_skill(text) or self.catalog.tagger.group(text)

    def _courses(self, skill: str) -> Collection[str]:
        """Retired ones too. A title or a group counts where a course lists no skills of its own,
        or where no course lists this one."""
        listed, words, trainings = (
            self._listed.get(skill, []),
            words_of(skill),
            self.catalog.trainings,
        )
        rarest = min((self._by_word.get(word, ()) for word in words), key=len, default=())
        is_named_in = Matcher({skill: [skill]})
        named = [
            course
            for course in rarest
            if not (listed and trainings[course].skills)
            and (
                is_named_in(trainings[course].title)
                or caseless(trainings[course].group) == caseless(skill)
            )
        ]
        return dict.fromkeys(listed + named)

    def _is_taught(self, skill: str) -> bool:
        return not all(self.catalog.trainings[one].retired for one in self.courses(skill))

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        by_word = defaultdict(list)
        for course, training in self.catalog.trainings.items():
            for word in set(words_of(f"{training.title} {training.group}")):
                by_word[word].append(course)
        return by_word

    @cached_property
    def _find_skill(self) -> Matcher:
        return Matcher({skill: [skill] for skill in sorted(self._listed)})
