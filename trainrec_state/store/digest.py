"""One hash of the facts and counts, the same for the same events in any order or batching.

It covers what is in effect. Event ids, resends, retracted and erased facts, the times of catalogue
records and of undated rows, models and sent messages are no part of it.
"""

from hashlib import blake2b

import msgspec
import numpy as np
from numpy.typing import NDArray

from trainrec_state.counts.definitions import STORED, Definition
from trainrec_state.counts.table import Table
from trainrec_state.facts.fact import Fact, Kind, as_details
from trainrec_state.facts.journal_format import to_record
from trainrec_state.facts.learner import Learner
from trainrec_state.facts.vocabulary import Vocabulary
from trainrec_state.store.state import State

Hashes = dict[str, NDArray[np.uint64]]


def digest(state: State) -> str:
    content = blake2b(digest_size=32)
    for facts in state.all_facts():
        content.update(msgspec.json.encode(list(map(to_record, _canonical(facts)))))
    for key, record in state.catalog.contents():
        content.update(msgspec.json.encode((key, [record])))
    hashes = name_hashes(state.vocabulary)
    for definition in STORED:
        content.update(table_digest(definition, state.counts[definition], hashes).to_bytes(8))
    return content.hexdigest()


def name_hashes(vocabulary: Vocabulary) -> Hashes:
    return {
        kind: np.frombuffer(
            b"".join(blake2b(name.encode(), digest_size=8).digest() for name in names.ids), "<u8"
        )
        for kind, names in vocabulary.by_kind.items()
    }


def table_digest(definition: Definition, table: Table, hashes: Hashes) -> int:
    """A sum over cells, which depends neither on their order nor on how ids were numbered."""
    total = 0
    for cells in table.export():
        mixed = np.zeros(len(cells), np.uint64)
        for column, kind in enumerate(definition.keys + ("",) * definition.width):
            mixed ^= hashes[kind][cells[:, column]] if kind else cells[:, column].astype(np.uint64)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        total += int(mixed.sum())
    return total % 2**64


def _canonical(facts: list[Fact]) -> list[Fact]:
    plain = [msgspec.structs.replace(f, event_id="") if f.event_id else f for f in facts]
    if any(fact.undated or fact.kind is Kind.PROFILE for fact in facts):
        # These are dated when they are read, so what counts is how they leave the learner.
        learner = Learner(facts[0].learner_id)
        learner.advance(facts, vocabulary := Vocabulary())
        courses = [
            vocabulary.trainings.ids[one] for one in (*learner.trainings(), 0, *learner.started)
        ]
        summary = {
            "profile": learner.profile,
            "traits": sorted(learner.traits),
            "left": not learner.active,
            "courses": sorted(courses),
        }
        plain = [fact for fact in plain if not fact.undated and fact.kind is not Kind.PROFILE]
        plain.append(Fact(0, Kind.PROFILE, "", learner.id, details=as_details(summary)))
    # Two equal answers or views under different ids are two; any other equal facts are one.
    repeatable = (Kind.ANSWERED, Kind.VIEWED)
    once = {fact for fact in plain if fact.kind not in repeatable}
    return sorted([*once, *(fact for fact in plain if fact.kind in repeatable)])
