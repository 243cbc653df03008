"""From the rules' entries to what a learner is told: which training of a course, and why."""

import numpy as np

from trainrec_state.facts.fact import DAY, to_datetime
from trainrec_state.facts.profile import name_of_circle
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists.courses import Courses
from trainrec_state.lists.outlines import (
    ITEM,
    POINTS,
    REASON,
    TERMS,
    WORDS,
    has_phrase,
    is_training,
    make_reason,
    no_words,
    only,
    same_width,
)
from trainrec_state.lists.phrases import PHRASES
from trainrec_state.lists.reasons import explain
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.numeric.memo import Memo
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import BASIS, DUE, MANDATORY, SCORE, TRAINING, RuleBasis
from trainrec_state.rules.offers import Offers
from trainrec_state.store.state import State

_SAYS = {
    part: np.array([f"{{{part}" in phrase for phrase in PHRASES.values()])
    for part in ("figure", "training", "day", "group", "trait")
}
_CITES_SOURCE, _CITES_ITSELF = _SAYS["training"] | _SAYS["day"], _SAYS["group"] & ~_SAYS["training"]
# A list that gives one of these reasons is outdated once the reason no longer holds.
PASSING = {"promotion": RuleBasis.PROMOTION, "carry_on": RuleBasis.CARRY_ON}


class Display:
    """Lives as long as its `offers`, so within one revision of the catalogue. `texts` live on."""

    def __init__(self, state: State, offers: Offers, texts: Names, courses: Courses) -> None:
        self.courses = courses.of
        self.offers, self.texts, self._state = offers, texts, state
        ids = state.vocabulary.trainings.ids
        self._of_course = Memo(lambda course: 2 * texts.add(ids[course]))
        self._of_line = Memo(lambda line: 2 * texts.add(offers.ids[line]))
        self._about = Memo(self._cite)

    def word(self, entries: Ints, eligibility: Eligibility) -> Ints:
        """The entries of the learners' outlines."""
        owners, places = np.nonzero(entries[..., TRAINING])
        flat = entries[owners, places]
        found = self._offer(owners, flat, eligibility)
        kinds, figures, sources = explain(self._state, flat, eligibility.histories, owners)
        # What a phrase leaves unsaid must not travel in the basis either.
        cited = sources * _CITES_SOURCE[kinds] + flat[:, TRAINING] * _CITES_ITSELF[kinds]
        languages = np.maximum(eligibility.first_languages[owners], 0) * _SAYS["training"][kinds]
        about = self._about.of(np.where(_SAYS["day"][kinds], ~cited, cited | languages << 32))
        for place in np.flatnonzero(_SAYS["trait"][kinds]).tolist():
            traits = eligibility.learners[owners[place]].traits
            about[place] = self.texts.add(name_of_circle(traits, sources[place]))
        found[:, REASON] = make_reason(kinds + 1, figures * _SAYS["figure"][kinds], about)
        found[:, POINTS] = flat[:, SCORE]
        words = no_words(*entries.shape[:2])
        words[owners, places] = found
        return words

    def obey_rules(
        self, sent: Ints, eligibility: Eligibility, room: int, *, is_path: bool
    ) -> Flags:
        """Whether lists or paths, which may have `room` entries, pass the rules unchanged."""
        if (sent[..., ITEM] & 1).any():
            sent = only(sent, is_training(sent))
        is_held = sent[..., ITEM] != 0
        lengths = is_held.sum(axis=1)
        obey, entries = eligibility.let_through(self.courses(sent), lengths, room, is_path=is_path)
        owners, places = np.nonzero(is_held)
        flat, given = entries[owners, places], sent[owners, places]
        found = self._offer(owners, flat, eligibility)
        differs = (found[:, ITEM] != given[:, ITEM]) | (found[:, TERMS] != given[:, TERMS])
        for kind, basis in () if is_path else PASSING.items():
            differs |= has_phrase(given, kind) & (flat[:, BASIS] != basis)
        obey[owners[differs]] = False
        return obey

    def _offer(self, owners: Ints, flat: Ints, eligibility: Eligibility) -> Ints:
        """The item and the terms of each entry."""
        lines = eligibility.choose_versions(owners, flat)
        found = np.zeros((len(flat), WORDS), np.int64)
        of_course = self._of_course.of(flat[:, TRAINING])
        found[:, ITEM] = np.where(lines, self._of_line.of(lines), of_course)
        found[:, TERMS] = 2 * flat[:, DUE] + (flat[:, MANDATORY] != 0)
        return found

    def _cite(self, key: int) -> int:
        """The complement of a day, or a course with the learner's language in the upper half."""
        if key < 0:
            return self.texts.add(f"{to_datetime(~key * DAY):%Y-%m-%d}")
        language, course = divmod(key, 1 << 32)
        translation = self.offers.cited(course, language) if language else ""
        name = self._state.vocabulary.trainings.ids[course]
        return self.texts.add(translation or self._state.catalog.some_training(name))


def have_lapsed_reasons(last: Ints, lists: Ints) -> Flags:
    """Whether lists of the same content gave a reason, such as a promotion, that has ended."""
    last, lists = same_width(last, lists)
    lapsed = [has_phrase(last, kind) & ~has_phrase(lists, kind) for kind in PASSING]
    found: Flags = np.any(lapsed, axis=(0, 2))
    return found
