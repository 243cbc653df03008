"""Which questions and trainings are expected to be alike, and how far each may differ."""

import re
from collections.abc import Iterator, Sequence
from math import log1p

import numpy as np

from trainrec_state.facts.catalog import Catalog
from trainrec_state.models.ability.items import GENERAL, Item
from trainrec_state.models.ability.pooling import Membership, Pooled
from trainrec_state.models.ability.quizzes import Quizzes
from trainrec_state.numeric.arrays import Floats, Ints

# Standard deviations, in logits.
ALL_QUESTIONS, SKILL, QUESTION = 1.0, 0.6, 0.58
QUIZ, QUIZ_PART = 0.4, 0.2
RUN, QUESTION_IN_RUN, RUN_LENGTHS = 0.22, 0.45, (2, 6, 18, 54)
SKILL_SLOPE, QUIZ_SLOPE, QUESTION_SLOPE = 0.12, 0.15, 0.24
PRACTICE = 0.6
TRAINING_THRESHOLD = 0.4
GROUP_GAIN, TRAINING_GAIN, GENERAL_GAIN = 0.05, 0.35, 0.05
DURATION_GAIN, RANK_GAIN = 0.2, 0.2
NEED = 0.5
_DIGITS = re.compile(r"[0-9]+")


def difficulties(items: Sequence[Item], start: Floats, quizzes: Quizzes, rates: Floats) -> Pooled:
    """Each question's b and each training's threshold r. `rates` has each item's mean score."""
    places = _places(items)
    lengths = RUN_LENGTHS if _follow_their_ids(places, quizzes.whole, rates) else ()

    def groups(item: Item, place: int, whole: int, part: int) -> list[Membership]:
        if not item.is_question:
            return []
        skills = [(("skill", skill), SKILL, 1 / len(item.skills)) for skill in item.skills]
        runs = [((length, item.skills, place // length), RUN, 1.0) for length in lengths]
        quiz = [(("quiz", whole), QUIZ, 1.0), (("part", part), QUIZ_PART, 1.0)]
        return [("all", ALL_QUESTIONS, 1.0), *skills, *quiz, *runs]

    alone = QUESTION_IN_RUN if lengths else QUESTION
    own = np.array([alone if item.is_question else TRAINING_THRESHOLD for item in items])
    return Pooled(start, own, map(groups, items, places, *(one.tolist() for one in quizzes)))


def discriminations(items: Sequence[Item], quizzes: Quizzes) -> Pooled:
    """The log of each question's a."""
    own = np.array([QUESTION_SLOPE * item.is_question for item in items])
    groups = (
        [(item.skills, SKILL_SLOPE, 1.0), (quiz, QUIZ_SLOPE, 1.0)] if item.is_question else []
        for item, quiz in zip(items, quizzes.whole.tolist(), strict=True)
    )
    return Pooled(np.zeros(len(items)), own, groups, rate=0.5)


def gains(items: Sequence[Item], start: Floats, catalog: Catalog, practice: bool) -> Pooled:
    """For each slot, what a training teaches or what answering a question does."""

    def slots(item: Item) -> Iterator[tuple[float, list[Membership]]]:
        if item.is_question:
            for skill in (GENERAL, *item.skills):
                yield 0.0, [(("practice", skill), PRACTICE, 1.0)] if practice else []
            return
        yield (0.0, []) if item.taught else (GENERAL_GAIN, [("general", GENERAL_GAIN, 1.0)])
        weight = max(item.taught, 1) ** -0.5
        shared: list[Membership] = [
            (("group", catalog.training(item.id).group), GROUP_GAIN, weight),
        ]
        if minutes := catalog.training(item.id).duration_minutes:
            shared.append(("duration", DURATION_GAIN, weight * min(log1p(minutes / 60) - 0.7, 3)))
        for place in range(item.taught):
            # Catalogues tend to list a training's main skill first.
            rank = "side" if place else "main"
            listed: list[Membership] = [(rank, RANK_GAIN, weight)] if item.taught > 1 else []
            yield TRAINING_GAIN * weight, shared + listed
        yield from [(0.0, [])] * (len(item.skills) - item.taught)

    own, groups = zip(*(slot for item in items for slot in slots(item)), strict=True)
    return Pooled(start, np.array(own), groups)


def needs(start: Floats) -> Pooled:
    """For each slot, its part in the direction of a training's prerequisites."""
    return Pooled(start, NEED * (start > 0), [[]] * len(start), rate=0.5)


def _follow_their_ids(places: Sequence[int], quizzes: Ints, rates: Floats) -> bool:
    """Whether, within a quiz, neighbours by id are clearly more alike than chance would have it."""
    order = np.lexsort((np.array(places), quizzes))
    means = np.bincount(quizzes, rates) / np.maximum(np.bincount(quizzes), 1)
    away = (rates - means[quizzes])[order]
    products = (away[1:] * away[:-1])[np.diff(quizzes[order]) == 0]
    return bool(products.sum() > 3 * np.linalg.norm(products))


def _places(items: Sequence[Item]) -> list[int]:
    """Each item's rank by id among those with the same skills, with numbers in numeric order.

    Questions written together, from one template or for one quiz, tend to have neighbouring ids.
    """
    ids = [_DIGITS.sub(lambda digits: digits[0].zfill(20), item.id) for item in items]
    places, counts = [0] * len(items), dict[tuple[str, ...], int]()
    for number in sorted(range(len(items)), key=ids.__getitem__):
        skills = items[number].skills
        places[number] = counts[skills] = counts.get(skills, -1) + 1
    return places
