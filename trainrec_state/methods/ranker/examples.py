"""What the network learns from: learners, and everyone's counts, as they stood at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from trainrec_state.counts.rewinding import Past
from trainrec_state.facts.fact import DAY
from trainrec_state.facts.histories import VISIT_GAP, Histories
from trainrec_state.methods.ranker.factorising import Factoriser
from trainrec_state.methods.ranker.inputs import InputReader
from trainrec_state.methods.ranker.pool import WHOLE, Examples
from trainrec_state.numeric.arrays import Floats, Ints
from trainrec_state.numeric.memory import release_freed

# Only so many of the latest completions are asked about, which bounds the work of going back.
_LATEST_STEPS = 300_000
_MOST_QUESTIONS = 160_000
# The counts move on this many times, and so lag a question by a part of the period at most.
_STAGES = 800
_STEPS_PER_STAGE = 25
_STAGES_PER_RELEASE = 32
_FIRST_STEP_WEIGHT = 0.3
_IN_VISIT, _RETURN, _FIRST_STEP = range(3)
# How much those kinds of question count for the network of visits, and for that of absences.
_EMPHASES = np.array([[1, 0.2, 0.2], [1, 3, 1.5]])
# Which training a visit begins with is much up to chance, so the steps after it teach too.
_WANTED = np.rint(WHOLE * np.array([1, 0.3, 0.24, 0.19, 0.15, 0.12])).astype(np.uint8)
# Tastes are worked out again when the log has grown by this factor, so they lag as a model's do.
_GROWTH = 1.15


@dataclass(frozen=True)
class Questions:
    """In order of time: whom each is about, the step that answers it, and its kind."""

    owners: Ints
    steps: Ints
    times: Ints
    kinds: Ints

    def emphases(self, numbers: Ints, everyone: Histories) -> Floats:
        """`[network, question]`. For visits, a few long histories must not drown the rest."""
        kinds = self.kinds[numbers]
        emphases: Floats = _EMPHASES[:, kinds]
        if len(own := numbers[kinds == _IN_VISIT]):
            lateness = (everyone.ends[self.owners[own]] - self.steps[own]) ** -0.5
            emphases[0, kinds == _IN_VISIT] *= lateness / lateness.mean()
        return emphases


def draw_questions(past: Past, random: np.random.Generator) -> Questions:
    """A step is asked about right after the one before it.

    One that begins a visit is also asked about on its day, as a query would be, and in the week
    before, as the last message would have been.
    """
    everyone, since = past.everyone, past.times[-_LATEST_STEPS:][0]
    steps = np.flatnonzero(everyone.at >= since)
    owners, at = np.searchsorted(everyone.ends, steps, "right"), everyone.at[steps]
    is_first = steps == everyone.starts[owners]
    previous = np.where(is_first, at, everyone.at[steps - 1])
    gaps = at - previous
    returns = np.flatnonzero(gaps >= VISIT_GAP)
    earlier = [
        at[returns]
        - (random.random(len(returns)) * np.minimum(gaps[returns] - VISIT_GAP, span)).astype(int)
        for span in (at[returns] % DAY, 7 * DAY)
    ]
    asked = np.concatenate([np.arange(len(steps)), returns, returns])
    times = np.concatenate([previous, *earlier])
    # A learner's latest steps are most like their next one.
    weights = np.where(is_first, _FIRST_STEP_WEIGHT, 1) / (everyone.ends[owners] - steps) ** 2
    recent = np.flatnonzero(times >= since)
    lots = random.exponential(size=len(recent)) / weights[asked[recent]]
    drawn = recent[np.argsort(lots, kind="stable")[:_MOST_QUESTIONS]]
    drawn = drawn[np.argsort(times[drawn], kind="stable")]
    kinds = np.select([drawn >= len(steps), is_first[asked[drawn]]], [_RETURN, _FIRST_STEP])
    return Questions(owners[asked[drawn]], steps[asked[drawn]], times[drawn], kinds.astype(np.int8))


def describe(
    past: Past, reader: InputReader, factoriser: Factoriser, questions: Questions
) -> Iterator[tuple[Examples, Ints]]:
    """The shortlists that hold something wanted, in pieces, with the numbers of their questions."""
    everyone, times, factorised = past.everyone, questions.times, 0
    stride = max(_STEPS_PER_STAGE, len(times) // _STAGES)
    starts = np.unique(np.searchsorted(times, times[::stride]))
    with past.visited():
        for number, stage in enumerate(map(slice, starts, [*starts[1:], None])):
            past.go_to(now := int(times[stage.start]))
            if (counted := int(np.searchsorted(past.times, now))) >= _GROWTH * factorised:
                tastes, factorised = factoriser.before(now), max(counted, _STEPS_PER_STAGE)
            if number % _STAGES_PER_RELEASE == 0:
                release_freed()
            owners, steps = questions.owners[stage], questions.steps[stage]
            learners = replace(past.before(owners, steps), asked_at=times[stage])
            ahead = steps[:, None] + np.arange(len(_WANTED))
            answers = everyone.training.take(ahead, mode="clip")
            answers[ahead >= everyone.ends[owners, None]] = -1
            answers[questions.kinds[stage] == _IN_VISIT, 1:] = -1
            for lines, situation in reader.situations(learners):
                for inputs in reader.describe(reader.shortlists(situation), tastes):
                    own = lines[inputs.lines]
                    wanted = _WANTED @ (answers[own, :, None] == inputs.candidates[:, None])
                    held, present = wanted.any(axis=1), inputs.candidates != 0
                    found = (one[held] for one in (inputs.each, inputs.shared, present, wanted))
                    yield Examples.of(*found), stage.start + own[held]
