"""The rules of docs/notifier.md, checked from events and nudges as JSON, with none of our code."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

OWN_DOING = {"training.completed", "training.started", "training.dismissed", "goal.set"}
OWN_DOING |= {"resource.viewed", "assessment.result"}


def time_of(record: dict, field: str = "at") -> datetime:
    return datetime.fromisoformat(record[field])


def held(nudge: dict) -> list[str]:
    return [entry["training_id"] for entry in nudge["trainings"]]


def breaches(events: Iterable[dict], nudges: Iterable[dict], days: float = 7) -> Counter[str]:
    """How often each rule was broken. Every event must have arrived by the time that it bears."""
    lives, sent, ids = defaultdict(list), defaultdict(list), Counter[str]()
    for event in sorted(events, key=time_of):
        lives[event.get("learner_id")].append(event)
    found = Counter[str]()
    for nudge in nudges:
        learner, now = nudge["learner_id"], time_of(nudge)
        past = [event for event in lives[learner] if time_of(event) <= now]
        found.update(_broken(nudge, sent[learner], past, timedelta(days)))
        sent[learner].append(nudge)
        ids[nudge["id"]] += 1
    found["an id sent twice"] = ids.total() - len(ids)
    return +found


def _broken(nudge: dict, before: list[dict], past: list[dict], period: timedelta) -> Iterator[str]:
    now, lead = time_of(nudge), nudge["trainings"][0]
    if not past or past[-1]["type"] == "learner.erased":
        yield "to nobody"
        return
    acted = [time_of(event) for event in past if event["type"] in OWN_DOING]
    silent_since = acted[-1] if acted else time_of(past[0])
    falls_due = lead["due_at"] and -period < time_of(lead, "due_at") - now <= timedelta(30)
    unanswered = [one for one in before if time_of(one) >= silent_since]
    moves = [e["type"] for e in past if e["type"] == "learner.deactivated" or e.get("project_id")]
    profiles = [event.get("attributes", {}) for event in past if event["type"].endswith("upserted")]
    done = {event["training_id"] for event in past if event["type"] == "training.completed"}
    chosen = [one for one in nudge["trainings"] if not one["mandatory"]]
    times = Counter(name for one in before[-10:] for name in held(one))
    rules = {
        "too soon after the last": before and now - time_of(before[-1]) < period,
        "within 12 hours of activity": now - silent_since < timedelta(hours=12),
        "leads with nothing new": before and held(nudge)[0] in held(before[-1]) and not falls_due,
        "after three unanswered": len(unanswered) >= 3 and not falls_due,
        "after a year of silence": now - silent_since >= timedelta(365) and not falls_due,
        "to a leaver": moves[-1:] == ["learner.deactivated"],
        "opted out": profiles and profiles[-1].get("nudges") == "off",
        "offers what is done": any(
            one["training_id"] in done and one["basis"]["kind"] != "renewal" for one in chosen
        ),
        "never gives way": any(times[one["training_id"]] >= 3 for one in chosen),
        "too long, or with a repeat": not len(set(held(nudge))) == len(held(nudge)) <= 3,
    }
    yield from (name for name, is_broken in rules.items() if is_broken)
