"""What an ability planner returns: `steps[line, place]` holds the fields below, or zeros."""

from enum import IntEnum

# A step has a COURSE or a QUESTION. ABOUT is a skill, or the course that a prerequisite leads to.
# Questions and skills are numbered by the `question_ids` and `skills` of the planner's items.
COURSE, QUESTION, REASON, ABOUT, STEP_FIELDS = range(5)


class StepReason(IntEnum):
    """In lower case, each name is a key of the reasons' phrases."""

    GAP = 1
    GOAL = 2
    STEP_BACK = 3
    PREREQUISITE = 4
    PEER_PATH = 5
    CHECK = 6
