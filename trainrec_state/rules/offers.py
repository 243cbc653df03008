"""Which trainings of a course are on offer, when, in what language and to whom."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from trainrec_state.facts.catalog import UNLISTED_TRAINING
from trainrec_state.facts.fact import NEVER
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.spelling import canonical_id, languages_of
from trainrec_state.facts.vocabulary import Names
from trainrec_state.numeric.arrays import Ints
from trainrec_state.rules.audiences import bits_of
from trainrec_state.rules.packing import Packed, packed
from trainrec_state.rules.terms import Terms
from trainrec_state.store.state import State

MAX_LANGUAGES = 4


class OfferArrays(NamedTuple):
    """A course with no lines in `versions` is simply on offer, under its key. Line 0 is never."""

    versions: Packed
    # For each line: from when and until when, its languages, and the rules that restrict it.
    periods: Ints
    languages: Packed
    restrictions: Packed
    hidden_by: Packed


class Offers:
    """Of one revision of the catalogue, and one set of rules in force."""

    def __init__(self, state: State, terms: Terms, in_force: int, size: int) -> None:
        catalog, numbers = state.catalog, state.vocabulary.trainings.numbers
        self.in_force, self._languages = in_force, Names()
        self._spoken = lru_cache(1024)(self._number_languages)
        hidden_by, restricting = (
            defaultdict[int, list[int]](list),
            defaultdict[int, list[int]](list),
        )
        own_rules: dict[str, list[int]] = defaultdict(list)
        for place in bits_of(in_force):
            if (rule := terms.rules[place]).effect in ("hide", "restrict"):
                for course in terms.courses[place]:
                    (hidden_by if rule.effect == "hide" else restricting)[course].append(place)
                for name in rule.training_ids if rule.effect == "restrict" else ():
                    own_rules[canonical_id(name)].append(place)
        # The training that each line stands for, best first within a course.
        self.ids, periods = [""], [(0, 0)]
        lines, languages, restrictions = dict[int, Sequence[int]](), {}, {}
        conditional = {
            numbers[catalog.course_of(name)]
            for name, one in catalog.versions.items()
            if one.retired
            or one.language
            or one.course_id
            or one.available_from
            or one.available_until
        }
        ids = state.vocabulary.trainings.ids
        for course in conditional | restricting.keys():
            members = catalog.members.get(ids[course]) or [ids[course]]
            versions = {name: catalog.versions.get(name, UNLISTED_TRAINING) for name in members}
            first = len(self.ids)
            for end, start, name in sorted(
                (one.available_until or NEVER, -one.available_from, name)
                for name, one in versions.items()
                if not one.retired
            ):
                spoken = languages_of(versions[name].language)
                languages[len(self.ids)] = [self._languages.add(one) for one in spoken]
                restrictions[len(self.ids)] = own_rules.get(name) or restricting.get(course, [])
                self.ids.append(name)
                periods.append((-start, end))
            lines[course] = range(first, len(self.ids)) or [0]
        for name in catalog.courses:  # Its number stood for it until it joined another course.
            if name in numbers and not catalog.members.get(name):
                lines[numbers[name]] = [0]
        self.lines = {name: line for line, name in enumerate(self.ids)}
        self.arrays = OfferArrays(
            packed(lines, size),
            np.array(periods, np.int64),
            packed(languages, len(self.ids)),
            packed(restrictions, len(self.ids)),
            packed(hidden_by, size),
        )

    def languages(self, learners: Sequence[Learner]) -> Ints:
        """A line of language numbers for each learner. One that no training is in is -1."""
        if len(self._languages) == 1:
            return np.zeros((len(learners), MAX_LANGUAGES), np.int64)
        spoken = bytearray().join(map(self._spoken, map(attrgetter("language"), learners)))
        return np.frombuffer(spoken, np.int64).reshape(-1, MAX_LANGUAGES)

    def _number_languages(self, text: str) -> bytes:
        numbers = [self._languages.numbers.get(tag, -1) for tag in languages_of(text)]
        return np.array((numbers + [0] * MAX_LANGUAGES)[:MAX_LANGUAGES], np.int64).tobytes()

    def cited(self, course: int, language: int) -> str:
        """A training of the course in this language, to name it by; or else none."""
        (offsets, lines), (firsts, spoken) = self.arrays.versions, self.arrays.languages
        own = lines[offsets[course] : offsets[course + 1]].tolist()
        return next(
            (self.ids[at] for at in own if language in spoken[firsts[at] : firsts[at + 1]]), ""
        )
