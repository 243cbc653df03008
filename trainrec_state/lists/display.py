"""From the rules' entries to what a learner is told: which training of a course, and why."""

import numpy as np

from trainrec_state.facts.fact import DAY, to_datetime
from trainrec_state.facts.profile import name_of_circle
from trainrec_state.facts.vocabulary import Names
from trainrec_state.lists.courses import Courses
from trainrec_state.lists.outlines import (
    ABOUT_SHIFT,
    ITEM,
    PHRASE,
    PHRASE_BITS,
    POINTS,
    REASON,
    TERMS,
    no_words,
    phrase_of,
    same_width,
)
from trainrec_state.lists.phrases import PHRASES
from trainrec_state.lists.reasons import explain
from trainrec_state.numeric.arrays import Flags, Ints
from trainrec_state.numeric.compiled import inner
from trainrec_state.numeric.memo import Memo
from trainrec_state.rules.eligibility import Eligibility
from trainrec_state.rules.entries import (
    BASIS,
    DUE,
    MANDATORY,
    SCORE,
    TRAINING,
    Candidates,
    RuleBasis,
    make_entries,
)
from trainrec_state.rules.offers import Offers
from trainrec_state.store.state import State

_SAYS_FIGURE, _SAYS_TRAINING, _SAYS_DAY, _SAYS_GROUP, _SAYS_TRAIT = (
    np.array([f"{{{part}" in phrase for phrase in PHRASES.values()])
    for part in ("figure", "training", "day", "group", "trait")
)
# A list that gives one of these reasons is outdated once the reason no longer holds. By the number
# of each phrase, the basis that it needs.
_PASSING = np.zeros(1 << PHRASE_BITS, np.int64)
_PASSING[[PHRASE["promotion"], PHRASE["carry_on"]]] = RuleBasis.PROMOTION, RuleBasis.CARRY_ON


class Display:
    """Lives as long as its `offers`, so within one revision of the catalogue. `texts` live on."""

    def __init__(self, state: State, offers: Offers, texts: Names, courses: Courses) -> None:
        self.courses = courses.of
        self.offers, self.texts, self._state = offers, texts, state
        self._items, self._about = Memo(self._item), Memo(self._cite)

    def word(self, entries: Ints, eligibility: Eligibility) -> Ints:
        """The entries of the learners' outlines."""
        entries = entries.copy()
        words = self._offer(entries, eligibility)
        reasons, cited = explain(self._state, entries, eligibility.histories), 0 * words[..., ITEM]
        names_traits = _give_reasons(entries, reasons, eligibility.languages, words, cited)
        about = self._about.of(cited)
        if names_traits:
            for line, place in np.argwhere(_SAYS_TRAIT[reasons[0]]).tolist():
                trait = name_of_circle(eligibility.learners[line].traits, reasons[2, line, place])
                about[line, place] = self.texts.add(trait)
        words[..., REASON] |= about << ABOUT_SHIFT
        return words

    def obey_rules(
        self, sent: Ints, eligibility: Eligibility, room: int, *, is_path: bool
    ) -> Flags:
        """Whether lists or paths, which may have `room` entries, pass the rules unchanged."""
        entries = eligibility.required(max(room, sent.shape[1]), is_path=is_path)
        # A path gets shorter as it is followed, but never lacks something required that would fit.
        least = (entries[:, :room, TRAINING] != 0).sum(axis=1)
        eligibility.extend(entries, Candidates.of_lines(make_entries(self.courses(sent))), is_path)
        words, obey = self._offer(entries, eligibility), np.zeros(len(sent), np.bool_)
        _compare(sent, entries, words, least, is_path, obey)
        return obey

    def _offer(self, entries: Ints, eligibility: Eligibility) -> Ints:
        """Words that lack only their reasons."""
        lines, words = eligibility.choose_versions(entries), no_words(*entries.shape[:2])
        words[..., ITEM] = self._items.of(np.where(lines, -lines, entries[..., TRAINING]))
        words[..., TERMS] = 2 * entries[..., DUE] + entries[..., MANDATORY]
        words[..., POINTS] = entries[..., SCORE]
        return words

    def _item(self, key: int) -> int:
        """A course, or a line of the offers made negative."""
        ids = self.offers.ids if key < 0 else self._state.vocabulary.trainings.ids
        return 2 * self.texts.add(ids[abs(key)])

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
    last, lists = (phrase_of(own[..., REASON]) for own in same_width(last, lists))
    found: Flags = ((_PASSING[last] != 0) & (last != lists)).any(axis=1)
    return found


@inner
def _give_reasons(entries: Ints, reasons: Ints, languages: Ints, words: Ints, cited: Ints) -> bool:
    """All but what each is about, for which `cited` gets a key. True if any names a trait."""
    names_traits = False
    for line in range(len(entries)):
        for place in range(entries.shape[1]):
            if not entries[line, place, TRAINING]:
                continue
            # What a phrase leaves unsaid must not travel in the basis either.
            phrase, source = reasons[0, line, place], reasons[2, line, place]
            figure = reasons[1, line, place] if _SAYS_FIGURE[phrase] else 0
            words[line, place, REASON] = phrase + 1 | figure << PHRASE_BITS
            if _SAYS_DAY[phrase]:
                cited[line, place] = ~source
            elif _SAYS_TRAINING[phrase]:
                cited[line, place] = source | max(languages[line, 0], 0) << 32
            elif _SAYS_GROUP[phrase]:
                cited[line, place] = entries[line, place, TRAINING]
            names_traits |= _SAYS_TRAIT[phrase]
    return names_traits


@inner
def _compare(
    sent: Ints, entries: Ints, words: Ints, least: Ints, is_path: bool, is_same: Flags
) -> None:
    """Whether the trainings that were sent are enough, and lead what the rules make of them."""
    for line in range(len(sent)):
        count, differs = 0, False
        for given in sent[line]:
            if given[ITEM] and not given[ITEM] & 1:
                found, needed = words[line, count], _PASSING[given[REASON] % len(_PASSING)]
                differs |= found[ITEM] != given[ITEM] or found[TERMS] != given[TERMS]
                differs |= not is_path and needed != 0 and needed != entries[line, count, BASIS]
                count += 1
        is_same[line] = count >= least[line] and not differs
