"""Learners' summaries as the filter's steps and links. Serving and fitting both go through here."""

from collections.abc import Sequence

import numpy as np

from trainrec_state.facts.attempts import ATTEMPT
from trainrec_state.facts.fact import DAY, NEVER
from trainrec_state.facts.learner import STEP, Learner
from trainrec_state.models.ability import filter as f
from trainrec_state.models.ability.item_values import ItemValues
from trainrec_state.models.ability.items import FIRST_SLOT, QUESTION, SLOTS, TAUGHT, Items
from trainrec_state.numeric.arrays import Flags, Floats, Ints
from trainrec_state.numeric.compiled import inner

# Columns of `steps`. A step is open if it is the last of its question and failed, or the last
# view of a training that is not completed.
ITEM, AT, FIRST_LINK, IS_OPEN, _STEP_WIDTH = range(5)
# Columns of `amounts`: the score or the fraction newly watched, and the fraction reached.
_AMOUNT, REACHED = range(2)
# Columns of `links`.
ROW, _SLOT = range(2)
# Columns of `rows`: the link and time of the skill's last failure with no training in it since.
SKILL, FAILED_LINK, FAILED_AT, _ROW_WIDTH = range(4)


class FilterInput:
    """Learner i has the steps `first_steps[i]:first_steps[i + 1]`, and their rows likewise.

    Their first row is general ability, and only skills that they touched have one. Row 0 is
    nobody's. A history is cut short once it has `most_links`.
    """

    def __init__(
        self, learners: Sequence[Learner], items: Items, views: bool, most_links: int = NEVER
    ) -> None:
        self.items = items
        done, done_ends = _joined([one.steps for one in learners], STEP)
        tried, tried_ends = _joined([one.attempts for one in learners], ATTEMPT)
        completed = items.of_course.take(done["training"])
        attempted = items.of_subjects(tried["subject"])
        table, widths = items.table, items.table[:, SLOTS]
        size, link_count = len(done) + len(tried), widths[completed].sum() + widths[attempted].sum()
        row_count = 1 + min(len(learners) + link_count - size, len(learners) * len(items.skills))
        steps, amounts = np.empty((size + 1, _STEP_WIDTH), np.int64), np.empty((size, 2))
        links = np.empty((link_count, 2), np.int32)
        rows = np.empty((row_count, _ROW_WIDTH), np.int64)
        firsts = np.empty((2, len(learners) + 1), np.int64)
        latest = np.zeros((3, max(len(table), len(items.skills))), np.int32)
        rows[0] = 0
        _lay_out(
            (done_ends, done["at"].copy(), completed),
            (tried_ends, tried["at"].copy(), attempted),
            (tried["value"].astype(np.float64), tried["passed"].copy()),
            (table, items.skill_of_slot),
            views,
            most_links,
            latest,
            (firsts, steps, amounts, links, rows),
        )
        self.first_steps, self.first_rows = firsts[0], firsts[1]
        count = self.first_steps[-1]
        self.steps, self.amounts = steps[:count], amounts[:count]
        # For each step, and then for their end.
        self.first_links = steps[: count + 1, FIRST_LINK]
        self.links, self.rows = links[: self.first_links[-1]], rows[: self.first_rows[-1]]

    def arrays(self, values: ItemValues, start: int, end: int) -> tuple[Floats, Floats]:
        """What the filter reads of these steps, under one model."""
        own, own_links = self.steps[start:end], self.links[slice(*self.first_links[[start, end]])]
        steps = values.steps.take(own[:, ITEM], axis=0)
        steps[:, f.WHEN], steps[:, f.AMOUNT] = own[:, AT] / DAY, self.amounts[start:end, _AMOUNT]
        links = values.links.take(own_links[:, _SLOT], axis=0)
        links[:, f.ROW] = own_links[:, ROW]
        return steps, links


def _joined(packed: list[bytes], kind: np.dtype[np.void]) -> tuple[np.ndarray, Ints]:
    """All the records, and where each learner's end."""
    ends = np.fromiter(map(len, packed), np.int64, len(packed)).cumsum() // kind.itemsize
    return np.frombuffer(b"".join(packed), kind), ends


@inner
def _lay_out(
    completions: tuple[Ints, Ints, Ints],
    attempts: tuple[Ints, Ints, Ints],
    results: tuple[Floats, Flags],
    items: tuple[Ints, Ints],
    views: bool,
    most_links: int,
    latest: Ints,
    out: tuple[Ints, Ints, Floats, Ints, Ints],
) -> None:
    """`latest` has the step after each training's and each question's last, and each skill's row.

    Those only rise, so what an earlier learner left there is told by its size.
    """
    done_ends, done_at, done_items = completions
    tried_ends, tried_at, tried_items = attempts
    values, passes = results
    table, skill_of_slot = items
    firsts, steps, amounts, links, rows = out
    done = tried = step = link = 0
    row_count = 1
    for learner in range(len(done_ends)):
        first_step, first_link, general = step, link, row_count
        firsts[0, learner], firsts[1, learner], latest[2, 0] = step, general, general
        rows[general, SKILL] = rows[general, FAILED_LINK] = 0
        row_count += 1
        while done < done_ends[learner] or tried < tried_ends[learner]:
            is_completion = done < done_ends[learner]
            if is_completion and tried < tried_ends[learner]:
                # Within one instant views come first, then completions, then answers.
                is_answer = table[tried_items[tried], QUESTION] != 0
                is_completion = done_at[done] < tried_at[tried] + is_answer
            if is_completion:
                at, item, reached, is_open = done_at[done], done_items[done], 1.0, False
                done += 1
            else:
                at, item, reached = tried_at[tried], tried_items[tried], values[tried]
                is_open = not (table[item, QUESTION] and passes[tried])
                tried += 1
            question, amount = table[item, QUESTION], reached
            if link - first_link >= most_links or not (views or question):
                continue
            kind, key = (1, question) if question else (0, item)
            if latest[kind, key] > first_step:
                last = latest[kind, key] - 1
                # Players report progress again and again, so only what is new teaches.
                amount -= 0.0 if question else amounts[last, REACHED]
                if question or is_completion or amount > 0:
                    steps[last, IS_OPEN] = 0
            if amount <= 0 and not question:
                continue
            steps[step, ITEM], steps[step, AT], steps[step, FIRST_LINK] = item, at, link
            steps[step, IS_OPEN] = is_open
            amounts[step, _AMOUNT], amounts[step, REACHED] = amount, reached
            step += 1
            latest[kind, key] = step
            for place in range(table[item, SLOTS]):
                slot = table[item, FIRST_SLOT] + place
                skill = skill_of_slot[slot]
                if latest[2, skill] < general:
                    latest[2, skill] = row_count
                    rows[row_count, SKILL], rows[row_count, FAILED_LINK] = skill, 0
                    row_count += 1
                row = latest[2, skill]
                links[link, ROW], links[link, _SLOT] = row, slot
                if place and question and is_open:
                    rows[row, FAILED_LINK], rows[row, FAILED_AT] = link, at
                elif reached == 1 and place <= table[item, TAUGHT]:
                    rows[row, FAILED_LINK] = 0
                link += 1
    firsts[0, len(done_ends)], firsts[1, len(done_ends)] = step, row_count
    steps[step, FIRST_LINK] = link
