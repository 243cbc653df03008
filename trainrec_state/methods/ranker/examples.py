"""What the network learns from: learners, and everyone's counts, as they stood at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from trainrec_state.counts.rewinding import Past
from trainrec_state.facts.fact import DAY
from trainrec_state.facts.histories import VISIT_GAP, Histories
from trainrec_state.methods.ranker.inputs import InputReader
from trainrec_state.methods.ranker.pool import Examples
from trainrec_state.numeric.arrays import Ints

# Only so many of the latest completions are asked about, which bounds the work of going back.
_LATEST_STEPS = 300_000
_MOST_QUESTIONS = 160_000
# The counts move on this many times, and so lag a question by a part of the period at most.
_STAGES = 800
_STEPS_PER_STAGE = 25
_FIRST_STEP_WEIGHT = 0.3


@dataclass(frozen=True)
class Questions:
    """In order of time: whom each is about, as they stood, and what they took next."""

    owners: Ints
    learners: Histories
    times: Ints
    answers: Ints


def draw_questions(past: Past, random: np.random.Generator) -> Questions:
    """A step is asked about right after the one before it.

    One that begins a visit is also asked about on its day, as a query would be, and in the week
    before, as the last message would have been.
    """
    everyone = past.everyone
    owners, steps = everyone.steps()
    is_first = steps == everyone.starts[owners]
    previous = np.where(is_first, everyone.at, everyone.at[steps - 1])
    gaps = everyone.at - previous
    returns = np.flatnonzero(gaps >= VISIT_GAP)
    earlier = [
        everyone.at[returns]
        - (random.random(len(returns)) * np.minimum(gaps[returns] - VISIT_GAP, span)).astype(int)
        for span in (DAY, 7 * DAY)
    ]
    asked = np.concatenate([steps, returns, returns])
    times = np.concatenate([previous, *earlier])
    # A learner's latest steps are most like their next one.
    weights = np.where(is_first, _FIRST_STEP_WEIGHT, 1) / (everyone.ends[owners] - steps) ** 2
    weights = np.concatenate([weights, weights[returns], weights[returns]])
    recent = np.flatnonzero(times >= past.times[-_LATEST_STEPS:][0])
    lots = random.exponential(size=len(recent)) / weights[recent]
    drawn = recent[np.argsort(lots, kind="stable")[:_MOST_QUESTIONS]]
    drawn = drawn[np.argsort(times[drawn], kind="stable")]
    asked, times = asked[drawn], times[drawn]
    learners = replace(past.before(owners[asked], asked), asked_at=times)
    return Questions(owners[asked], learners, times, everyone.training[asked])


def describe(
    past: Past, reader: InputReader, questions: Questions
) -> Iterator[tuple[Examples, Ints]]:
    """The shortlists that hold their answer, in pieces, each with the numbers of its questions."""
    times = questions.times
    stride = max(_STEPS_PER_STAGE, len(times) // _STAGES)
    starts = np.unique(np.searchsorted(times, times[::stride]))
    with past.visited():
        for stage in np.split(np.arange(len(times)), starts[1:]):
            past.go_to(int(times[stage[0]]))
            for lines, situation in reader.situations(questions.learners.select(stage)):
                for inputs in reader.describe(reader.shortlists(situation)):
                    numbers = stage[lines[inputs.lines]]
                    right = inputs.candidates == questions.answers[numbers, None]
                    held = right.any(axis=1)
                    each, shared, present = inputs.each, inputs.shared, inputs.candidates != 0
                    found = Examples.of(each, shared, present, right.argmax(axis=1))
                    yield found.select(held), numbers[held]
