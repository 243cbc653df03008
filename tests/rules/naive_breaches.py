"""Holds lists, paths and the compliance report to the naive rules, and words each breach.

Where the rules leave a choice, as between two requirements due on one day, any choice passes.
"""

from typing import NamedTuple

from tests.rules.naive_facts import NEVER

PROMOTIONS, CARRY_ONS, LAPSED = 3, 2, 2


class Entry(NamedTuple):
    name: str
    mandatory: bool = False
    due: float = NEVER
    says_promoted: bool = False


def entries(message):
    """The trainings of a list or a path. None, for a message never sent, has none."""
    if hasattr(message, "trainings"):
        return [
            Entry(e.training_id, e.mandatory, _due(e), e.basis.kind == "promotion")
            for e in message.trainings
        ]
    steps = message.steps if message else []
    return [Entry(s.id, s.mandatory, _due(s)) for s in steps if s.kind == "training"]


def list_breaches(standing, listed, length, *, is_fresh=True):
    """A list that was sent a while ago need not have grown with the catalogue, nor been sent
    again for a change of reason alone."""
    courses = [standing.courses.of(entry.name) for entry in listed]
    found = list(_entry_breaches(standing, listed, is_path=False))
    head = _leading(courses, standing.needed)
    for course, due in standing.required.items():
        if not standing.first_steps(course) & set(head) and _had_room(standing, head, length, due):
            found.append(f"{course} is required, and not at the top")
    tiers = [
        ("promoted", standing.promoted, PROMOTIONS),
        ("under way", standing.under_way, CARRY_ONS),
        ("lapsed", standing.lapsed, LAPSED),
    ]
    found += _tier_breaches(standing, courses, len(head), length, tiers)
    if is_fresh:
        found += [f"{name} is not promoted" for name in falsely_promoted(standing, listed)]
    if len(listed) < length and (is_fresh or not listed):
        left = (one for one in standing.courses if one not in courses and not standing.missing(one))
        found += [f"the list has room for {one}" for one in left if standing.is_open(one)]
    return found + _order_breaches(standing, head)


def falsely_promoted(standing, listed):
    said = (entry.name for entry in listed if entry.says_promoted)
    return [name for name in said if standing.courses.of(name) not in standing.promoted]


def path_breaches(standing, steps, length):
    courses = [standing.courses.of(step.name) for step in steps]
    found = list(_entry_breaches(standing, steps, is_path=True))
    head = _leading(courses, standing.needed)
    for course, due in standing.required.items():
        if course not in head and _had_room(standing, head, length, due):
            found.append(f"{course} is required, and not at the top")
    lapsed = standing.lapsed - set(head)
    opening = _leading(courses, set(head).union(*map(standing.with_missing, lapsed)))
    if len(opening) < length and len(lapsed & set(opening)) < min(LAPSED, len(lapsed)):
        found.append(f"{sorted(lapsed)} are lapsed, and not next")
    return found + _order_breaches(standing, head)


def compliance_breaches(rules, rows):
    reported = [
        ((row.learner_id, rules.courses.of(row.training_id)), (row.status, _due(row)))
        for row in rows
    ]
    got, expected = dict(reported), rules.compliance()
    found = ["a row is repeated"] * (len(reported) - len(got))
    return found + [
        f"{key} is {got.get(key)} and should be {expected.get(key)}"
        for key in sorted(got | expected)
        if got.get(key) != expected.get(key)
    ]


def _due(one):
    return one.due_at.timestamp() if one.due_at else NEVER


def _leading(courses, among):
    return courses[: next((n for n, one in enumerate(courses) if one not in among), len(courses))]


def _had_room(standing, head, length, due):
    return len(head) < length or any(due < min(standing.needed[one]) for one in head)


def _entry_breaches(standing, offered, is_path):
    earlier = set()
    for name, mandatory, due, _ in offered:
        course = standing.courses.of(name)
        is_needed = course in standing.needed
        if course in earlier:
            yield f"{name} is a second training of its course"
        if (reason := standing.unusable(name, is_needed)) or (
            not is_needed and (reason := standing.barred(course))
        ):
            yield f"{name} is {reason}"
        elif name != (best := standing.best(course, is_needed)):
            yield f"{name} stands where {best} should"
        if lacking := standing.missing(course) - (earlier if is_path else set()):
            yield f"{name} comes without {sorted(lacking)}"
        if mandatory != is_needed:
            yield f"{name} has mandatory={mandatory}"
        if due not in standing.needed.get(course, {NEVER}):
            yield f"{name} has the wrong due date"
        earlier.add(course)


def _order_breaches(standing, head):
    dues = [min(standing.needed[course]) for course in head]
    return [] if dues == sorted(dues) else [f"{head} are not in order of due date"]


def _tier_breaches(standing, courses, start, length, tiers):
    """An entry may serve two tiers, so each way of sharing the places out is tried."""
    if not tiers or start >= length:
        return []
    (label, wanted, most), *later = tiers
    steps = [standing.first_steps(course) for course in wanted]
    fitting = len(_leading(courses[start : start + most], set().union(*steps)))
    found = [f"{sorted(wanted)} are {label}, and not next"]
    for end in range(start, start + fitting + 1):
        if end in (start + most, length) or all(one & set(courses[:end]) for one in steps):
            found = _tier_breaches(standing, courses, end, length, later)
            if not found:
                break
    return found
