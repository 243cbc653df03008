"""The sample company's rules. They begin in the last weeks of the log, and shape no history."""

from random import Random

import msgspec

from streams.simulation.organisation.catalog import Catalog
from trainrec_state.audience import Audience
from trainrec_state.events import Effect

RULES_BEGIN = "2025-12-01T00:00:00Z"


class Rule(msgspec.Struct, omit_defaults=True):
    rule_id: str
    effect: Effect
    training_ids: list[str]
    audience: Audience
    due_at: str | None = None
    due_days: int | None = None
    renew_days: int | None = None


def company_rules(catalog: Catalog, rng: Random) -> list[Rule]:
    security, privacy = ([one.id] for one in catalog.compliance[:2])
    needed = {one.prerequisite for one in catalog.trainings}
    free = [one for one in catalog.trainings if one not in needed and not one.valid_for_days]
    promoted = rng.choice([one for one in free if not one.prerequisite])
    restricted, hidden = rng.sample([one for one in free if one is not promoted], 2)
    leads = ["Architect", "Project Manager"]
    return [
        Rule("security", "require", security, {"role": ["Tester"]}, due_days=45, renew_days=60),
        Rule("privacy", "require", privacy, {"country": ["DE"]}, due_at="2026-03-31T00:00:00Z"),
        Rule("campaign", "promote", [promoted.id], {"country": ["IN"], "role": ["Developer"]}),
        Rule("leads-only", "restrict", [restricted.id], {"role": leads}),
        Rule("not-in-japan", "hide", [hidden.id], {"language": ["ja"]}),
    ]
