"""What people did with what they were shown, by kind of reason and by promotion."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import Field

from trainrec_state.facts.catalog import Catalog
from trainrec_state.facts.details import Rule, Shown
from trainrec_state.facts.fact import NEVER, Fact, Kind
from trainrec_state.facts.learner import Learner
from trainrec_state.lists.phrases import PHRASES
from trainrec_state.messages import Message
from trainrec_state.reports.slices import Sliced, reusable
from trainrec_state.reports.sources import Sources
from trainrec_state.rules.audiences import allowed_by, member_since
from trainrec_state.store.shown_reasons import noted_reasons
from trainrec_state.store.state import State

_PASSED_AT_ONCE = 200
_UNKNOWN, _PROMOTION = "unknown", "promotion"


class Response(Message):
    """Each count is of pairs of a learner and a course."""

    id: str = Field(description="The kind of reason, or the rule's id.")
    label: str
    shown: int
    started: int = Field(description="Started, viewed or completed after it was shown.")
    completed: int


class Responses(Message):
    caveat: str = (
        "These counts show association, not cause: people may have taken these courses anyway."
    )
    reasons: list[Response]
    promotions: list[Response]


class _Promotion(NamedTuple):
    rule_id: str
    rule: Rule
    start: int
    end: int


def response_counts(sources: Sources) -> Sliced[Responses]:
    return (yield from reusable(_count, sources.state))


def _count(state: State) -> Sliced[Responses]:
    catalog, promotions = state.catalog, defaultdict[str, list[_Promotion]](list)
    titles = defaultdict[str, dict[str, None]](dict)
    for promotion in _promotions(catalog):
        for name in promotion.rule.training_ids:
            promotions[catalog.course_of(name)].append(promotion)
            titles[promotion.rule_id][catalog.title(name)] = None
    shown, started, completed = (Counter[tuple[bool, str]]() for _ in range(3))
    for place, (key, learner) in enumerate(state.learners.scan()):
        if learner.showings or not place % _PASSED_AT_ONCE:
            yield None
        if not learner.showings:
            continue
        facts, noted = state.facts(learner), noted_reasons(state.database, key)
        # For each course, the reasons (False) and promotions (True) that it has been shown under.
        seen, begun, done = (defaultdict[str, set[tuple[bool, str]]](set) for _ in range(3))
        for fact in facts:
            if fact.kind is Kind.SHOWN:
                for name, kind in _entries(fact, noted.get(fact.at, {})):
                    course = catalog.course_of(name)
                    seen[course].update(_causes(learner, fact.at, kind, promotions.get(course, [])))
            elif fact.kind in (Kind.STARTED, Kind.VIEWED, Kind.COMPLETED):
                course = catalog.course_of(fact.object_id)
                if course in seen and (fact.value or fact.kind is not Kind.VIEWED):
                    begun[course] |= seen[course]
                    done[course] |= seen[course] if fact.kind is Kind.COMPLETED else set()
        for total, own in ((shown, seen), (started, begun), (completed, done)):
            total.update(cause for causes in own.values() for cause in causes)

    def rows(is_rule: bool, labels: dict[str, str]) -> list[Response]:
        return [
            Response(
                id=key[1],
                label=labels[key[1]],
                shown=shown[key],
                started=started[key],
                completed=completed[key],
            )
            for key in sorted(
                ((is_rule, name) for name in labels), key=lambda key: (-shown[key], key)
            )
        ]

    return Responses(
        reasons=rows(False, {kind: _label(kind) for is_rule, kind in shown if not is_rule}),
        promotions=rows(True, {rule_id: ", ".join(own) for rule_id, own in titles.items()}),
    )


def _promotions(catalog: Catalog) -> Iterator[_Promotion]:
    """Ended ones too."""
    for rule_id in catalog.rules:
        until = NEVER
        for fact in catalog.facts_of(Kind.RULE, rule_id):
            if (rule := fact.read(Rule)).effect == "promote":
                end = min(until, rule.ends_at or NEVER)
                yield _Promotion(rule_id, rule, rule.starts_at or fact.at, end)
            until = fact.at


def _entries(fact: Fact, noted: dict[str, str]) -> Iterator[tuple[str, str]]:
    shown = fact.read(Shown)
    given = noted | dict(zip(shown.training_ids, shown.reasons, strict=False))
    for name in shown.training_ids:
        yield name, kind if (kind := given.get(name, "")) in PHRASES else _UNKNOWN


def _causes(
    learner: Learner, at: int, kind: str, promotions: list[_Promotion]
) -> list[tuple[bool, str]]:
    rules = [
        (True, one.rule_id)
        for one in promotions
        if kind in (_PROMOTION, _UNKNOWN)
        and one.start <= at < one.end
        and member_since(allowed_by(one.rule.audience), learner) is not None
    ]
    return [(False, _PROMOTION if rules else kind), *rules]


def _label(kind: str) -> str:
    return (
        PHRASES.get(kind, "The reason was not recorded")
        .replace(":,}", "}")
        .format_map(defaultdict(lambda: "…", figure="N"))
    )
