"""Work on many learners at once, in which one who fails costs nobody else."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from trainrec_state.store.database import StoreError

Item = TypeVar("Item")
Result = TypeVar("Result")


def isolated(
    work: Callable[[Sequence[Item]], Result], items: Sequence[Item]
) -> list[Result | Exception]:
    """The results of the parts that succeed, found by halving, and each failing item's error."""
    try:
        return [work(items)] if items else []
    except (StoreError, MemoryError):  # These are no learner's fault, and a restart may cure them.
        raise
    except Exception as error:
        if len(items) == 1:
            return [error]
    middle = len(items) // 2
    return isolated(work, items[:middle]) + isolated(work, items[middle:])
