"""Everything that a state holds on one learner."""

import msgspec

from trainrec_state.errors import UnknownLearner
from trainrec_state.facts.effect import UNDOING, effective, respelled, without_resends
from trainrec_state.facts.fact import Fact, Kind, learner_key, to_datetime, to_event
from trainrec_state.facts.learner import Learner
from trainrec_state.messages import LEARNER_TOPICS, NUDGES
from trainrec_state.store.sent import sent_values
from trainrec_state.store.shown_reasons import noted_reasons
from trainrec_state.store.state import State
from trainrec_state.store.verdicts import hit_rate_of


def export_learner(state: State, learner_id: str) -> dict[str, object]:
    """Each event is as an LMS would send it, with a `status` added, so it can be read back in."""
    learner = state.find(learner_id)
    learner_id = learner.id if learner else learner_id
    key = learner_key(learner_id)
    erased_until = state.erased_until.get(key)
    if learner is None and erased_until is None:
        raise UnknownLearner(f"nothing is held on learner {learner_id!r}")
    stored = state.learners.stored(key, learner or Learner(""))
    facts = stored.facts
    first_sent = set(without_resends(facts))
    in_effect = set(effective(facts, state.retracted_ids))

    about = state.letters.about({key, learner_key(learner.email if learner else "")})

    def status(fact: Fact) -> str:
        if fact not in first_sent:
            return "resent"
        # A retraction is not among the effective facts, though it has its effect.
        undoes = fact.kind in UNDOING and fact.event_id not in state.retracted_ids
        return "in_effect" if undoes or fact in in_effect else "retracted"

    hit_rate = hit_rate_of(stored.verdicts)
    seldom = {
        "hit_rate": hit_rate.completions and msgspec.to_builtins(hit_rate),
        "shown_reasons": [
            {"at": to_datetime(at), "reasons": reasons}
            for at, reasons in noted_reasons(state.database, key).items()
        ],
        "dead_letters": [one.letter.model_dump(exclude_none=True) for one in about],
    }
    return {
        "learner_id": learner_id,
        "profile": learner and msgspec.to_builtins(learner.profile),
        "events": [_fields(fact) | {"status": status(respelled(fact))} for fact in facts],
        "last_sent": {
            topic: value and msgspec.json.decode(value)
            for topic in LEARNER_TOPICS
            for value in sent_values(state.database, topic, [key])
            if value or topic != NUDGES
        },
        "erased_until": erased_until and to_datetime(erased_until),
    } | {name: held for name, held in seldom.items() if held}


def _fields(fact: Fact) -> dict[str, object]:
    given = to_event(fact).model_dump(mode="json", exclude_none=True)
    return given | {"project_id": None} if fact.kind == Kind.LEFT else given
