"""Who should take a training: the people whom the rules allow, by the ranker's chance of it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import cast

import numpy as np
from more_itertools import chunked
from pydantic import Field

from trainrec_state.audience import Audience
from trainrec_state.counts import definitions as tables
from trainrec_state.facts.fact import NEVER
from trainrec_state.facts.profile import circle_of, traits
from trainrec_state.facts.spelling import canonical_id, caseless, languages_of
from trainrec_state.lists.outlines import ITEM, POINTS, REASON
from trainrec_state.messages import Message
from trainrec_state.methods.ranker.method import Ranker
from trainrec_state.numeric.arrays import Floats
from trainrec_state.reports.people import Named, Who, chosen
from trainrec_state.reports.roster import Person, Roster
from trainrec_state.reports.slices import Sliced, in_slices
from trainrec_state.reports.sources import Sources
from trainrec_state.rules.audiences import bits_of
from trainrec_state.rules.entries import (
    BASIS,
    FIELDS,
    MANDATORY,
    SCORE,
    SCORE_UNITS,
    SOURCE,
    TRAINING,
    Candidates,
    make_entries,
    no_entries,
)

# For the best k, scoring stops at this many eligible people, or at this many times k.
_LEAST_SCORED, _SCORED_PER_PLACE = 1000, 5
# Traits count for so many people, those with the most telling ones.
_MOST_BY_TRAIT = 20_000
_BARRED = -np.inf
_AT_ONCE = 250
_FADING = 0.7 ** np.arange(6)
_WEIGHT_OF_A_SHARE, _WEIGHT_OF_A_GROUP = 0.5, 0.2


class Prospect(Named):
    training_id: str = Field(description="The version that this person would be offered.")
    score: float = Field(description="The chance that it is their next; 1 if it is required.")
    reason: str = Field(description="As the learner would read it.")


class Prospects(Message):
    total: int = Field(description="The eligible people who were scored.")
    is_whole: bool = Field(description="False if there are more, less likely ones.")
    learners: list[Prospect]


def prospects(
    sources: Sources,
    training_id: str,
    k: int | None = None,
    audience: Audience | None = None,
    now: datetime | None = None,
) -> Sliced[Prospects]:
    """The best `k`, or all. A training that is yet to open is judged as of its first day."""
    course = sources.training_number(training_id)
    version = sources.state.catalog.versions.get(canonical_id(training_id))
    time = max(sources.time(now), version.available_from if version else 0)
    languages = {*languages_of(version.language)} if version else set()
    people = yield from chosen(sources, Who(audience=audience), now, by_name=False)
    enough = len(people) if k is None else max(_LEAST_SCORED, _SCORED_PER_PLACE * k)
    order = list(range(len(people)))
    if len(people) > enough:
        rough = yield from _rough_scores(sources, people, course, time)
        keys = np.frombuffer(b"".join([one.key[:8] for one in people]), np.int64)
        order = np.lexsort((keys, -rough))[: np.count_nonzero(rough > _BARRED)].tolist()
    found, is_whole = list[tuple[float, Prospect]](), True
    for some in chunked(map(people.__getitem__, order), _AT_ONCE):
        if not (is_whole := len(found) < enough):
            break
        found += _scored(sources, some, course, languages, time)
        yield None
    found.sort(key=lambda one: (-one[0], one[1].learner_id))
    return Prospects(total=len(found), is_whole=is_whole, learners=[one for _, one in found[:k]])


def _ranker(sources: Sources) -> Ranker:
    return cast(Ranker, sources.recommender.method("ranker", may_fit=False))


def _scored(
    sources: Sources, people: Sequence[Person], course: int, languages: set[str], now: int
) -> list[tuple[float, Prospect]]:
    state, recommender = sources.state, sources.recommender
    stored = state.learners.get_many(one.key for one in people)
    present = [(one, state.as_of(own, now)) for one, own in zip(people, stored, strict=True) if own]
    eligibility = recommender.eligibility([learner for _, learner in present], now)
    offered = make_entries(np.full((len(present), 1), course))
    owners, duties = eligibility.obligations.duties.flat()
    is_owed = duties[:, TRAINING] == course
    offered[owners[is_owed], 0] = duties[is_owed, :FIELDS]
    entries = no_entries(len(present), 1)
    eligibility.extend(entries, Candidates.of_lines(offered), is_path=False)
    lines = np.flatnonzero(entries[:, 0, TRAINING] == course)
    if not len(lines):
        return []
    eligibility, entries = eligibility.select(lines), entries[lines]
    ranking = _ranker(sources).rank_for(eligibility.histories, course)
    is_free = entries[..., MANDATORY] == 0
    entries[is_free, BASIS] = ranking.evidence[is_free]
    entries[is_free, SOURCE] = ranking.sources[is_free]
    entries[..., SCORE] = np.where(is_free, np.rint(ranking.scores * SCORE_UNITS), SCORE_UNITS)
    precedence = (ranking.scores + ~is_free)[:, 0].tolist()
    found = []
    worded = recommender.display(eligibility).word(entries, eligibility)[:, 0].tolist()
    for line, order, words in zip(lines.tolist(), precedence, worded, strict=True):
        name = recommender.texts.ids[words[ITEM] >> 1]
        spoken = languages_of(state.catalog.version(name).language)
        if not (languages and spoken and languages.isdisjoint(spoken)):
            person, reason = present[line][0], recommender.encoder.words(words[REASON])
            named = {"learner_id": person.id, "name": person.name, "email": person.email}
            shown = {"score": words[POINTS] / SCORE_UNITS, "reason": reason, "training_id": name}
            found.append((order, Prospect.model_validate(named | shown)))
    return found


def _rough_scores(sources: Sources, people: list[Person], course: int, now: int) -> Sliced[Floats]:
    """From the roster alone, to choose whom to read from disk. Some are plainly barred."""
    state, leads = sources.state, _ranker(sources).leads_to(course)
    by_trait, rules = _shares_by_person(sources, sources.roster, course), sources.recommender.rules
    offsets, needs = rules.arrays.prerequisites
    needed = needs[offsets[course] : offsets[course + 1]].tolist()
    scores, may_be_offered = [], _gate(sources, course, now)
    for some in in_slices(people):
        lengths = np.array([len(one.completed) for one in some]) // 4
        taken = np.frombuffer(b"".join([*(one.completed for one in some), bytes(4)]), np.int32)
        back = np.arange(len(_FADING))
        recent = taken[
            np.where(back < lengths[:, None], np.cumsum(lengths)[:, None] - 1 - back, -1)
        ]
        score = leads.take(recent, mode="clip") @ _FADING
        score += [by_trait.get(one.key, 0) for one in some]
        owners = np.repeat(np.arange(len(some)), lengths)
        score[owners[taken[:-1] == course]] = -1 if course in rules.validity else _BARRED
        held = np.bincount(owners[np.isin(taken[:-1], needed)], minlength=len(some))
        score[(held < len(needed)) | ~state.columns.available[course]] = _BARRED
        score[[not may_be_offered(one) for one in some]] = _BARRED
        score[[course in one.required and bool(one.owed) for one in some]] += 100
        scores.append(score)
        yield None
    return np.concatenate(scores)


def _gate(sources: Sources, course: int, now: int) -> Callable[[Person], bool]:
    """False for those whom rules, dates or languages keep from every version of the course."""
    state, terms = sources.state, sources.recommender.rules.terms
    about = [place for place in bits_of(terms.in_force(now)) if course in terms.courses[place]]
    restricting, hiding = (
        sum(1 << place for place in about if terms.rules[place].effect == effect)
        for effect in ("restrict", "hide")
    )
    key = state.vocabulary.trainings.ids[course]
    offered = [
        one
        for one in map(state.catalog.version, state.catalog.members.get(key) or [key])
        if not one.retired and one.available_from <= now < (one.available_until or NEVER)
    ]
    spoken = {trait for one in offered for trait in traits("language", one.language)}
    foreign = set[str]()
    if all(languages_of(one.language) for one in offered):
        foreign = {one for one in sources.roster.holders if one.startswith("language=")} - spoken

    def may_be_offered(person: Person) -> bool:
        own = terms.audiences.of(person) if restricting or hiding else 0
        if not offered or (restricting and not own & restricting):
            return False
        is_foreign = not foreign.isdisjoint(person.traits) and spoken.isdisjoint(person.traits)
        return course in person.required or not (own & hiding or is_foreign)

    return may_be_offered


def _shares_by_person(sources: Sources, roster: Roster, course: int) -> dict[bytes, float]:
    shares, found = _shares_by_trait(sources, roster, course), dict[bytes, float]()
    for trait in sorted(filter(shares.get, shares), key=lambda one: (-shares[one], one)):
        if len(found) < _MOST_BY_TRAIT:
            for key in roster.holders.get(trait, ()):
                found.setdefault(key, shares[trait])
    return found


def _shares_by_trait(sources: Sources, roster: Roster, course: int) -> defaultdict[str, float]:
    state, held = sources.state, list(roster.holders)
    circles = np.array([circle_of(trait) for trait in held], np.int32)
    taken = state.counts[tables.CIRCLE].get(np.full(len(held), course), circles)[:, 0]
    shares = defaultdict(float, zip(held, taken.tolist(), strict=True))
    group, projects = (
        state.catalog.training(state.vocabulary.trainings.ids[course]).group,
        state.vocabulary.projects,
    )
    team = state.counts[tables.TEAM].get(np.full(len(projects), course), np.arange(len(projects)))
    for name, count in zip(projects.ids, team[:, 0].tolist(), strict=True):
        shares[f"project={caseless(name)}"] = count
    for trait in held:
        shares[trait] *= _WEIGHT_OF_A_SHARE / (
            len(roster.holders.get(trait, ())) + tables.MIN_CROWD
        )
    for name, project in state.catalog.projects.items():
        shares[f"project={caseless(name)}"] += _WEIGHT_OF_A_GROUP * (group in project.groups)
    return shares
