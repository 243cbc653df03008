"""What in the catalogue keeps the rules from working as their authors meant."""

from collections.abc import Iterable

from trainrec_state.audience import format_audience
from trainrec_state.counts.definitions import POPULARITY
from trainrec_state.rules.audiences import bits_of
from trainrec_state.rules.catalog_rules import Rules
from trainrec_state.store.state import State


def catalog_problems(state: State, rules: Rules, unmatched: int) -> list[str]:
    """`unmatched` has a bit for each rule whose audience nobody is in."""
    catalog, terms, ids = state.catalog, rules.terms, rules.ids
    problems = [
        f"the prerequisites of {_some(ids[member] for member in cycle)} form a cycle; "
        "they are offered in any order until it is broken"
        for cycle in rules.cycles
    ]
    problems += [
        f"{ids[training]} needs {ids[needed]}, which is retired; "
        "it is offered only to those who have that already"
        for training, prerequisites in rules.prerequisites.items()
        for needed in prerequisites
        if needed in rules.retired and training not in rules.retired
    ]
    problems += [
        f"the rule {terms.ids[place]} matches nobody: no active learner has "
        + (format_audience(terms.rules[place].audience) or "been imported yet")
        for place in bits_of(unmatched)
    ]
    naming = [
        (f"the rule {name}", one.training_ids, one.effect) for name, one in catalog.rules.items()
    ]
    naming += [
        (f"the project {name}", one.mandatory, "require") for name, one in catalog.projects.items()
    ]
    for who, names, effect in naming:
        keys = [catalog.course_of(name) for name in names]
        if unknown := [key for key in keys if is_unknown(state, key)]:
            problems.append(
                f"{who} names {_some(unknown)}, unknown to the catalogue and taken by nobody"
            )
        if effect == "require" and (
            retired := [one for one in keys if catalog.training(one).retired]
        ):
            problems.append(
                f"{who} requires {_some(retired)}, which is retired; nobody is asked for it"
            )
    return sorted(problems)


def is_unknown(state: State, key: str) -> bool:
    """Whether a course is not in the catalogue and taken by nobody, as a mistyped one is."""
    if key in state.catalog.trainings:
        return False
    return not state.counts[POPULARITY].get(state.vocabulary.trainings.find([key])).any()


def _some(names: Iterable[str], most: int = 8) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - most} more" if len(ordered) > most else ""
    return ", ".join(ordered[:most]) + more
