"""Tells whether a column of scores or percentages runs to 1 or to 100."""

from collections.abc import Callable, Iterable

from streams.readers.cells import is_number, read_fraction

# Marks out of 5, 10 and 20 are all common.
HIGHEST_SMALL_SCALE = 20


def bare_numbers(first: Iterable[str], whole: Callable[[], Iterable[str]]) -> list[float]:
    """Enough of a column's numbers to show its scale. One with a percent sign shows nothing."""
    numbers = _numbers(first)
    # In a file sorted by this column, the first rows are only the lowest.
    if numbers and numbers == sorted(numbers) and numbers[-1] <= HIGHEST_SMALL_SCALE:
        return _numbers(whole())
    return numbers


def exceeds_one(numbers: list[float]) -> bool:
    """A stray 85 among fractions is a mistake, and must not make hundredths of the rest."""
    above = sum(number > 1 for number in numbers)
    fractions = sum(0 < number < 1 for number in numbers)
    return above > fractions and 10 * above >= numbers.count(1)


def _numbers(cells: Iterable[str]) -> list[float]:
    return [read_fraction(cell) for cell in cells if not cell.endswith("%") and is_number(cell)]
