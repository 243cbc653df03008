"""Working out again from the facts all that is stored beside them, and naming what differs."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import msgspec

from trainrec_state.counts.definitions import STORED, Definition
from trainrec_state.facts.effect import effective
from trainrec_state.facts.fact import KEY_BYTES, Fact
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.named_skills import Naming, namings
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.store.database import FACTS, LEARNERS
from trainrec_state.store.state import State

_LEARNERS_AT_ONCE = 2000
# These say how the facts came to be stored, which the facts cannot tell.
_BOOKKEEPING = ("chunks", "rewrites")
_KEY = slice(1, 1 + KEY_BYTES)


class Difference(NamedTuple):
    where: str
    problem: str


def verify(
    state: State, on_progress: Callable[[int, int], None] = lambda done, total: None
) -> Iterator[Difference]:
    """Give it a read-only state: if ids are missing from its vocabulary, this adds them."""
    database = state.database
    keys = {key[_KEY] for prefix in (FACTS, LEARNERS) for key, _ in database.scan(prefix)}
    # The tables take about as long as the learners.
    total = 2 * len(keys)
    known = {kind: len(names) for kind, names in state.vocabulary.by_kind.items()}
    rebuilt, done = [], len(keys)
    surplus = state.catalog.named_skills.counts()
    for place, key in enumerate(sorted(keys)):
        rebuilt.append((yield from _check_learner(state, key, surplus)))
        if place % _LEARNERS_AT_ONCE == 0:
            on_progress(place, total)
    for question_id in sorted({naming[0] for naming, count in surplus.items() if count}):
        yield Difference(f"question {question_id}", "has skills that differ from a recount")
    for kind, names in state.vocabulary.by_kind.items():
        for name in names.ids[known[kind] :]:
            yield Difference(f"{kind} {name}", "is in the facts but not in the vocabulary")
    state.columns.update()
    histories = Histories.of(rebuilt)
    for place, definition in enumerate(STORED, 1):
        yield from _check_table(state, definition, histories)
        on_progress(done + done * place // len(STORED), total)


def _check_learner(
    state: State, key: bytes, surplus: Counter[Naming]
) -> Generator[Difference, None, Learner]:
    """Returns the learner as their facts make them, and takes their answers off `surplus`."""
    try:
        (stored,) = state.learners.get_many([key])
        chunks = state.learners.chunks(key)
    except msgspec.DecodeError as error:
        yield Difference(f"learner key {key.hex()}", f"has a record that cannot be read: {error}")
        return Learner("")
    facts = [fact for chunk in chunks.values() for fact in chunk]
    if not facts:
        yield Difference(f"learner {stored.id if stored else key.hex()}", "has no facts")
        return Learner("")
    rebuilt = Learner(canonical_learner(facts[0].learner_id), latest=facts[-1])
    in_effect = effective(facts, state.retracted_ids)
    rebuilt.advance(in_effect, state.vocabulary)
    surplus.subtract(namings(in_effect))
    problems = _fact_problems(state, key, facts)
    if stored is None:
        problems.append("has facts but no summary")
    else:
        if list(chunks) != list(range(stored.chunks)):
            problems.append(
                f"has the chunks {list(chunks)} of facts, and should have {stored.chunks}"
            )
        problems += [
            f"has a summary whose `{field}` does not follow from the facts"
            for field in Learner.__struct_fields__
            if field not in _BOOKKEEPING and getattr(stored, field) != getattr(rebuilt, field)
        ]
    for problem in problems:
        yield Difference(f"learner {rebuilt.id}", problem)
    return rebuilt


def _fact_problems(state: State, key: bytes, facts: list[Fact]) -> list[str]:
    problems = []
    if facts != sorted(set(facts)):
        problems.append("has facts that are repeated or out of order")
    if facts[0].at <= state.erased_until.get(key, 0):
        problems.append("has facts that an erasure covers")
    problems += [
        f"has the event id {fact.event_id}, which the index lacks"
        for fact in facts
        if fact.event_id and not state.learners.has_event(key, fact.event_id)
    ]
    return problems


def _check_table(
    state: State, definition: Definition, histories: Histories
) -> Iterator[Difference]:
    try:
        surplus = state.count_log.load(definition) or state.counts.recount(definition)
    except ValueError as error:
        yield Difference(f"table {definition.name}", f"has a record that cannot be read: {error}")
        return
    for _, cells in state.counts.whole(histories, [definition], sign=-1):
        surplus.add(cells)
    ids = {kind: names.ids for kind, names in state.vocabulary.by_kind.items()}
    for cells in surplus.export():
        for cell in cells.tolist():
            parts = [
                ids[kind][number] if 0 <= number < len(ids.get(kind, ())) else str(number)
                for kind, number in zip(definition.keys, cell, strict=False)
                if number
            ]
            excess = ", ".join(f"{count:+}" for count in cell[3:])
            where = f"table {definition.name} at ({', '.join(parts)})"
            yield Difference(where, f"differs from a recount by {excess}")
