"""Working out again from the facts all that is stored beside them, and naming what differs."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import msgspec

from trainrec_state.counts.definitions import STORED, Definition
from trainrec_state.facts.effect import effective
from trainrec_state.facts.fact import KEY_BYTES, Fact
from trainrec_state.facts.histories import Histories
from trainrec_state.facts.learner import BOOKKEEPING, Latest, Learner
from trainrec_state.facts.named_skills import Naming, namings
from trainrec_state.facts.spelling import canonical_learner
from trainrec_state.store.chunks import decode_page, joined, page_key
from trainrec_state.store.database import FACTS, LEARNERS
from trainrec_state.store.learners import decode_learner
from trainrec_state.store.state import State

_LEARNERS_AT_ONCE = 2000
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
        (summary,) = state.database.get_many([LEARNERS + key])
        stored = None if summary is None else decode_learner(summary)
        pages = dict(state.database.scan(FACTS + key))
        chunks = [chunk for page in pages.values() for chunk in decode_page(page)]
        chunks += stored.tail if stored else ()
        facts = joined(chunks).facts
    except msgspec.DecodeError as error:
        yield Difference(f"learner key {key.hex()}", f"has a record that cannot be read: {error}")
        return Learner("")
    if not facts:
        yield Difference(f"learner {stored.id if stored else key.hex()}", "has no facts")
        return Learner("")
    rebuilt = Learner(canonical_learner(facts[0].learner_id), latest=Latest.of(facts[-1]))
    in_effect = effective(facts, state.retracted_ids)
    rebuilt.advance(in_effect, state.vocabulary)
    surplus.subtract(namings(in_effect))
    problems = _fact_problems(state, key, stored, facts)
    if stored is None:
        problems.append("has facts but no summary")
    else:
        expected = [page_key(key, number) for number in range(stored.pages)]
        if list(pages) != expected or len(chunks) != stored.chunks:
            problems.append(
                f"has {len(chunks)} chunks of facts in {len(pages)} pages, "
                f"and should have {stored.chunks} in {stored.pages}"
            )
        problems += [
            f"has a summary whose `{field}` does not follow from the facts"
            for field in Learner.__struct_fields__
            if field not in BOOKKEEPING and getattr(stored, field) != getattr(rebuilt, field)
        ]
    for problem in problems:
        yield Difference(f"learner {rebuilt.id}", problem)
    return rebuilt


def _fact_problems(
    state: State, key: bytes, stored: Learner | None, facts: list[Fact]
) -> list[str]:
    problems = []
    if facts != sorted(set(facts)):
        problems.append("has facts that are repeated or out of order")
    if facts[0].at <= state.erased_until.get(key, 0):
        problems.append("has facts that an erasure covers")
    problems += [
        f"has the event id {fact.event_id}, which the index lacks"
        for fact in facts
        if stored and fact.event_id and not state.learners.has_event(key, stored, fact.event_id)
    ]
    return problems


def _check_table(
    state: State, definition: Definition, histories: Histories
) -> Iterator[Difference]:
    try:
        surplus = state.count_log.load(definition) or state.counts.recount(definition)
        surplus.arrays()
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
