"""Which courses teach a skill, however little the catalogue says."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache

import numpy as np

from trainrec_state.facts.spelling import caseless
from trainrec_state.facts.tagging import Matcher, words_of
from trainrec_state.models.ability.items import Items
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.growing import Growing

_CACHED_SKILLS = 1 << 14
_PROJECT_SKILLS = 12


def commonest(skills: Mapping[str, int], most: int) -> list[str]:
    return sorted(sorted(skills), key=skills.__getitem__, reverse=True)[:most]


class Teaching:
    """Valid for one revision of the catalogue, whatever the model."""

    def __init__(self, items: Items) -> None:
        self.items, self.catalog = items, items.catalog
        self._listed: dict[str, list[str]] = {}
        self._skills_of_group: dict[str, Counter[str]] = defaultdict(Counter)
        for course, training in self.catalog.trainings.items():
            for skill in items.all[items.training(course)].studied:
                self._listed.setdefault(skill, []).append(course)
                if not training.retired:
                    self._skills_of_group[training.group][skill] += 1
        self.courses = lru_cache(_CACHED_SKILLS)(self._courses)
        self.is_taught = lru_cache(_CACHED_SKILLS)(self._is_taught)
        self.numbered = lru_cache(_CACHED_SKILLS)(self._numbered)
        self._of_groups = lru_cache(_CACHED_SKILLS)(self._most_taught)
        # A project's last place tells whether its skills have been worked out.
        self._of_project = Growing(np.int64, _PROJECT_SKILLS + 1)
        self._by_name: list[int] = []
        self._name_ranks: Ints = np.zeros(0, np.int64)

    @property
    def name_ranks(self) -> Ints:
        """Each skill's place in the order of their names, which breaks ties."""
        names = self.items.skills.ids
        if new := range(len(self._by_name), len(names)):
            self._by_name = sorted([*self._by_name, *new], key=names.__getitem__)
            self._name_ranks = np.argsort(self._by_name)
        return self._name_ranks

    def of_projects(self, projects: Ints) -> Ints:
        """For each, the skills most taught in its groups, and then 0."""
        ids = self.items.vocabulary.projects.ids
        table: Ints = self._of_project.at_least(len(ids))
        for project in set(projects[table[projects, -1] == 0].tolist()):
            skills = self._of_groups(tuple(sorted(self.catalog.project(ids[project]).groups)))
            table[project] = *skills, *[0] * (_PROJECT_SKILLS - len(skills)), 1
        return table[projects, :-1]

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

    def _numbered(self, skill: int) -> tuple[Ints, Floats]:
        """A skill's courses in order of number, and the minutes that each takes, if known."""
        names, trainings = self.items.vocabulary.trainings, self.catalog.trainings
        courses = np.sort(names.find(self.courses(self.items.skills.ids[skill])))
        minutes = [trainings[names.ids[one]].duration_minutes or 0 for one in courses.tolist()]
        return courses, np.array(minutes, np.float64)

    def _most_taught(self, groups: tuple[str, ...]) -> list[int]:
        taught: dict[str, int] = {}
        for group in groups:
            for skill, count in self._skills_of_group[group].items():
                taught[skill] = taught.get(skill, 0) + count
        return list(map(self.items.skills.add, commonest(taught, _PROJECT_SKILLS)))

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
