"""The order of a path's trainings."""

from collections.abc import Collection

from trainrec_state.paths.ability.teaching import Teaching


def in_level_order(
    teaching: Teaching, courses: Collection[str], aims: Collection[str]
) -> list[str]:
    """Rearrange courses that are in a workable order, so that no skill's levels run down.

    A lower level moves ahead of the first course that it should precede, with its prerequisites.
    Where a prerequisite is itself of a higher level, the catalogue has its way.
    """
    catalog = teaching.catalog
    stages = {course: catalog.stage(course) for course in courses}
    if (levelled := list(filter(None, stages.values()))) == sorted(levelled):
        return list(courses)
    skills = {course: teaching.skills(course, aims) for course in courses}
    needs: dict[str, set[str]] = {}
    for course in courses:
        direct = needs.keys() & catalog.training(course).prerequisites
        needs[course] = direct.union(*(needs[one] for one in direct))
    ordered: dict[str, None] = {}

    def place(course: str, waiting: set[str]) -> None:
        for other in courses:
            is_lower = 0 < stages[other] < stages[course] and skills[other] & skills[course]
            if other not in ordered and (
                other in needs[course] or (is_lower and waiting.isdisjoint({other, *needs[other]}))
            ):
                place(other, waiting | {other})
        ordered[course] = None

    for course in courses:
        if course not in ordered:
            place(course, {course})
    return list(ordered)
